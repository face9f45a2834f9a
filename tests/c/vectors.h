/* Seeded test vectors, the same on every platform. */
#ifndef TESTS_VECTORS_H
#define TESTS_VECTORS_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    BELL,
    ZEROS,
    ALL_EQUAL,
    FEW_LEVELS,
    RISING,
    FALLING,
    HEAVY_TAILS,
    LAYERS,
    MOSTLY_ZERO,
    ONE_CLUSTER,
    NEAR_SUBNORMAL,
    PATTERNS
} pattern;

static inline uint64_t next_random(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed ^ *seed >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 16;
}

void fill_vector(float *values, size_t count, pattern shape, uint64_t seed);

#endif
