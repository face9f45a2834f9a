/* The library's C headers as CUDA C++, with the formulas that need no other thread. */
#ifndef ECTL_CUDA_CORE_CUH
#define ECTL_CUDA_CORE_CUH

#include <cuda_runtime.h>
#include <math.h>

#define alignas alignas /* NOLINT(bugprone-reserved-identifier) */

extern "C" {
#include "base/memory.h"
#include "base/status.h"
#include "compress/norms.h"
#include "device/cuda.h"
#include "wire/tiles.h"
}

#include "simd/half_warp.h"

#include "kernels/dtypes.h"
#include "kernels/rule.h"

constexpr unsigned WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

/* The type that atomics take. */
typedef unsigned long long u64;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH(k, count)                                                                             \
    UNROLL(count)                                                                                  \
    for (unsigned k = 0; k < (unsigned)(count); k++)
/* NOLINTEND(bugprone-macro-parentheses) */

INLINE size_t thread_number() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

INLINE size_t thread_count() {
    return (size_t)gridDim.x * blockDim.x;
}

#endif
