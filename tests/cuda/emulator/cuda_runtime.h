/* CUDA C++ for a host compiler. Blocks run one after another, so what they share can be static. */
#ifndef EMULATOR_CUDA_RUNTIME_H
#define EMULATOR_CUDA_RUNTIME_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include "cuda_runtime_api.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __host__
#define __device__
#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
    unsigned x;
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

struct cudaLaunchConfig_t {
    unsigned gridDim;
    unsigned blockDim;
    cudaStream_t stream;
};

namespace emulator {
void enqueue(cudaStream_t stream, std::function<void()> work);
void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &kernel);

/* Waits for the lanes in the mask, and returns what each lane gave. */
const uint64_t *meet(unsigned mask, uint64_t value);

template <class To, class From> To same_bits(From from) {
    To to{};
    std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
    return to;
}
} // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *shape, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    emulator::enqueue(shape->stream, [=, blocks = shape->gridDim, threads = shape->blockDim] {
        emulator::run_grid(blocks, threads, [&] { kernel(arguments...); });
    });
    return cudaSuccess;
}

void __syncthreads();
unsigned __ballot_sync(unsigned mask, bool vote);

inline void __syncwarp(unsigned mask = ~0U) {
    emulator::meet(mask, 0);
}

template <class Number> Number __shfl_sync(unsigned mask, Number x, unsigned lane) {
    return emulator::same_bits<Number>(
        emulator::meet(mask, emulator::same_bits<uint64_t>(x))[lane]);
}

template <class Number> Number __shfl_xor_sync(unsigned mask, Number x, int distance) {
    return __shfl_sync(mask, x, threadIdx.x % 32 ^ (unsigned)distance);
}

template <class Number> Number __shfl_up_sync(unsigned mask, Number x, unsigned distance) {
    return __shfl_sync(mask, x, threadIdx.x % 32 - (threadIdx.x % 32 < distance ? 0 : distance));
}

inline void __threadfence() {
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline int __ffsll(long long bits) {
    return __builtin_ffsll(bits);
}

inline long long __double_as_longlong(double x) {
    return emulator::same_bits<long long>(x);
}

inline double __longlong_as_double(long long bits) {
    return emulator::same_bits<double>(bits);
}
/* NOLINTEND(bugprone-reserved-identifier) */

using std::max;
using std::min;

template <class Number, class Other> Number atomicAdd(Number *place, Other x) {
    return std::exchange(*place, *place + (Number)x);
}

template <class Number> void atomicMax(Number *place, Number x) {
    *place = max(*place, x);
}

inline unsigned atomicInc(unsigned *place, unsigned last) {
    return std::exchange(*place, *place >= last ? 0 : *place + 1);
}

inline void atomicOr(unsigned *place, unsigned bits) {
    *place |= bits;
}

#endif
