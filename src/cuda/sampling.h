/* Where Top-K samples a vector on a GPU. It is plain C, so that a test can mislead it. */
#ifndef ECTL_CUDA_SAMPLING_H
#define ECTL_CUDA_SAMPLING_H

#include "base/numbers.h"

constexpr int SMALLEST_SAMPLE = 2048;
constexpr int LARGEST_SAMPLE = 65536;

/* One entry of each stratum, at a place that changes with the round. */
ECTL_INLINE uint64_t sampled_index(uint64_t dim, size_t size, size_t number, unsigned round) {
    const uint64_t begin = dim * number / size;
    uint64_t scattered = (number + round * size + 1) * UINT64_C(0x9e3779b97f4a7c15);
    scattered = (scattered ^ scattered >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return begin + ((dim * (number + 1) / size - begin) * scattered >> 32);
}

#endif
