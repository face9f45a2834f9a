/* Counts what our own code asks of the system, memory and threads, and denies one request. */
#ifndef TESTS_HEAP_H
#define TESTS_HEAP_H

#include <stddef.h>

typedef struct {
    _Atomic size_t calls;
    _Atomic size_t bytes;
    size_t failing_call; /* counted from 1; 0 for none */
    bool denied_a_thread;
} heap_use;

extern heap_use heap;

void start_counting(size_t failing_call);

#endif
