/* These tests need libc alone, since a machine with a GPU may have little else. */
#ifndef TESTS_CUDA_CHECKS_H
#define TESTS_CUDA_CHECKS_H

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "econtrol.h"
#include "vectors.h"

extern char context[400]; /* what is being tried */
extern ectl_error last_error;

[[noreturn]] void fail(const char *file, int line, const char *what);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_REFUSED(call, status, words)                                                         \
    CHECK((call) == (status) && strstr(last_error.message, words))
#define CHECK_SAME(a, b, size) check_same(a, b, size, __FILE__, __LINE__)
void check_same(const void *a, const void *b, size_t size, const char *file, int line);

void *on_host(size_t size);
void *pinned(size_t size);
void *on_gpu(size_t size);

/* Between the host and the GPU, once the stream has got there. */
void transfer(void *target, const void *source, size_t size, cudaStream_t stream);

#endif
