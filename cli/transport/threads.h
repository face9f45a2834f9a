/* Workers as threads of this process. They share memory, so a message travels by a meeting. */
#ifndef CLI_TRANSPORT_THREADS_H
#define CLI_TRANSPORT_THREADS_H

#include <stddef.h>

constexpr int MAX_WORKERS = 1024;

typedef struct {
    struct crew *crew;
    size_t number;
    size_t count;
} worker;

size_t usable_cpus();

/* Runs `body` on `count` workers, or on as many as the system allows. Number 0 is the caller. */
void run_workers(size_t count, void (*body)(void *context, const worker *self), void *context);

/* Returns when all workers have called it. What each wrote before, all can then read. */
void workers_meet(const worker *self);

#endif
