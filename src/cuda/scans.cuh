/* Sums and maxima over a warp, a block or a grid. Every thread of it must make the call. */
#ifndef ECTL_CUDA_SCANS_CUH
#define ECTL_CUDA_SCANS_CUH

#include "cuda/core.cuh"

template <class Number> INLINE Number warp_sum(Number x) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        x += __shfl_xor_sync(WHOLE_WARP, x, distance);
    return x;
}

template <class Number> INLINE Number warp_max(Number x) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const Number other = __shfl_xor_sync(WHOLE_WARP, x, distance);
        x = other > x ? other : x;
    }
    return x;
}

/* The sum over this lane and those before it. */
template <class Number> INLINE Number warp_scan(Number x) {
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const Number earlier = __shfl_up_sync(WHOLE_WARP, x, distance);
        x += threadIdx.x % WARP >= distance ? earlier : 0;
    }
    return x;
}

/* The sum over the warps before this one, of a number that the last lane of each gives. */
template <class Number> INLINE Number sum_of_earlier_warps(Number x, Number *total) {
    __shared__ Number of_warp[WARP];
    __syncthreads();
    if (threadIdx.x % WARP == WARP - 1)
        of_warp[threadIdx.x / WARP] = x;
    __syncthreads();
    Number before = *total = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++) {
        before += warp < threadIdx.x / WARP ? of_warp[warp] : 0;
        *total += of_warp[warp];
    }
    return before;
}

template <class Number> INLINE Number sum_of_earlier_threads(Number x, Number *total) {
    const Number in_warp = warp_scan(x);
    return sum_of_earlier_warps(in_warp, total) + in_warp - x;
}

/* One block replaces each number by the sum of those before it. Returns the sum of all. */
INLINE u64 scan_in_place(u64 *numbers, size_t count) {
    constexpr int AT_ONCE = 8;
    const size_t share = ectl_ceil_div(count, blockDim.x) * WARP;
    const size_t begin = threadIdx.x / WARP * share;
    const size_t end = ectl_min(begin + share, count);
    const size_t lane = threadIdx.x % WARP;
    u64 own = 0;
    for (size_t at = begin + lane; at < end; at += (size_t)AT_ONCE * WARP)
        EACH (k, AT_ONCE)
            own += at + (size_t)k * WARP < end ? numbers[at + (size_t)k * WARP] : 0;
    u64 total;
    u64 before = sum_of_earlier_warps(warp_sum(own), &total);
    for (size_t at = begin; at < end; at += (size_t)AT_ONCE * WARP) {
        u64 held[AT_ONCE];
        EACH (k, AT_ONCE)
            held[k] =
                at + (size_t)k * WARP + lane < end ? numbers[at + (size_t)k * WARP + lane] : 0;
        EACH (k, AT_ONCE) {
            const u64 through = warp_scan(held[k]);
            if (at + (size_t)k * WARP + lane < end)
                numbers[at + (size_t)k * WARP + lane] = before + through - held[k];
            before += __shfl_sync(WHOLE_WARP, through, WARP - 1);
        }
    }
    return total;
}

/* True in the last of that many blocks to get here, which then sees what all have written. */
INLINE bool is_last_block(unsigned *arrived, unsigned blocks) {
    __shared__ bool last;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        last = atomicAdd(arrived, 1) == blocks - 1;
        if (last)
            *arrived = 0;
        __threadfence();
    }
    __syncthreads();
    return last;
}

#endif
