#include "checks.h"

char context[400];
ectl_error last_error;

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n  in: %s\n  last error: %s\n", file, line, what, context,
            last_error.message);
    _Exit(1);
}

void check_same(const void *a, const void *b, size_t size, const char *file, int line) {
    if (memcmp(a, b, size) == 0)
        return;
    size_t at = 0;
    while (((const char *)a)[at] == ((const char *)b)[at])
        at++;
    char what[80];
    snprintf(what, sizeof what, "byte %zu of %zu differs", at, size);
    fail(file, line, what);
}

void *on_host(size_t size) {
    void *block = calloc(size, 1);
    CHECK(block);
    return block;
}

void *pinned(size_t size) {
    void *block = nullptr;
    CHECK(cudaMallocHost(&block, size) == cudaSuccess);
    return block;
}

void *on_gpu(size_t size) {
    void *block = nullptr;
    CHECK(cudaMalloc(&block, size) == cudaSuccess);
    return block;
}

void transfer(void *target, const void *source, size_t size, cudaStream_t stream) {
    CHECK(cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, stream) == cudaSuccess);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}
