/* Clients and a server on the CPU and on the GPU, which are given the same calls and must agree. */
#ifndef TESTS_CUDA_TWINS_H
#define TESTS_CUDA_TWINS_H

#include "checks.h"

constexpr int ARRAYS = 6;

/*
 * Each round has another kind of gradient, in arrays of awkward lengths and mixed types. With
 * `troubles`, anything else that the API allows happens now and then, as the seed has it. The
 * settings name no arrays, or that many and no `dim`.
 */
void run_twins(ectl_settings settings, size_t rounds, bool troubles, uint64_t seed);

#endif
