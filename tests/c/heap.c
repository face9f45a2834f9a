/* The linker sends the calls here. */
#include "heap.h"

#include <errno.h>
#include <pthread.h>

heap_use heap;

void start_counting(size_t failing_call) {
    heap.calls = heap.bytes = 0;
    heap.failing_call = failing_call;
    heap.denied_a_thread = false;
}

static bool grants(size_t bytes) {
    heap.bytes += bytes;
    return ++heap.calls != heap.failing_call;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef void *routine(void *);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *how, routine *body,
                          void *context);

void *__wrap_calloc(size_t count, size_t size) {
    return grants(count * size) ? __real_calloc(count, size) : nullptr;
}

void *__wrap_realloc(void *block, size_t size) {
    return grants(size) ? __real_realloc(block, size) : nullptr;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, routine *body,
                          void *context) {
    if (grants(0))
        return __real_pthread_create(thread, how, body, context);
    heap.denied_a_thread = true;
    return EAGAIN;
}
/* NOLINTEND(bugprone-reserved-identifier) */
