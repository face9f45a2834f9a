#include "base/vectors.h"

#include <stdlib.h>

#include "base/basics.h"

WIDE static void add_multiple_wide(float *restrict target, float factor,
                                   const float *restrict source, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] += factor * source[i];
}

void add_multiple(float *target, float factor, const float *source, size_t count) {
    add_multiple_wide(target, factor, source, count);
}

void multiply(float *values, float factor, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= factor;
}

/* Several running sums, which the compiler may keep in vectors without changing the order. */
WIDE static double dot_product_wide(const float *a, const float *b, size_t count) {
    constexpr int SUMS = 16;
    double sums[SUMS] = {};
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t lane = 0; lane < SUMS; lane++)
            sums[lane] += (double)a[i + lane] * (double)b[i + lane];
    double sum = 0;
    for (; i < count; i++)
        sum += (double)a[i] * (double)b[i];
    for (size_t lane = 0; lane < SUMS; lane++)
        sum += sums[lane];
    return sum;
}

double dot_product(const float *a, const float *b, size_t count) {
    return dot_product_wide(a, b, count);
}

double squared_norm(const float *values, size_t count) {
    return dot_product(values, values, count);
}

static int rising(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_rising(double *values, size_t count) {
    qsort(values, count, sizeof *values, rising);
}

static inline void stream(const float *restrict g, float *restrict e, float *restrict h,
                          size_t count) {
#pragma GCC unroll 1
    for (size_t i = 0; i < count; i++) {
        float u = g[i] - h[i];
        e[i] += u;
        h[i] += 0.1F * u;
    }
}

/* With prefetching, as the codec has it: a lazier loop would flatter us. */
WIDE static void streaming_pass_wide(const float *restrict g, float *restrict e, float *restrict h,
                                     size_t count) {
    constexpr int LINE = 16;
    constexpr int AHEAD = 1024;
    size_t i = 0;
    for (; i + AHEAD < count; i += LINE) {
        __builtin_prefetch(g + i + AHEAD);
        __builtin_prefetch(e + i + AHEAD);
        __builtin_prefetch(h + i + AHEAD);
        stream(g + i, e + i, h + i, LINE);
    }
    stream(g + i, e + i, h + i, count - i);
}

void streaming_pass(const float *g, float *e, float *h, size_t count) {
    streaming_pass_wide(g, e, h, count);
}
