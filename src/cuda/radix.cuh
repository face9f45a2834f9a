/* Radix selection: the key of a given rank, found digit by digit from counts. */
#ifndef ECTL_CUDA_RADIX_CUH
#define ECTL_CUDA_RADIX_CUH

#include "cuda/scans.cuh"

struct search {
    ectl_key bottom; /* the digits found so far */
    ectl_key known;  /* their bits */
    u64 rank;        /* from the top and from 1, among the keys that have them */
};

/* If too few keys were counted, the search has ended at 0, and all of them pass. */
INLINE ectl_cut cut_of(search found) {
    return {ectl_floor_at(found.bottom), found.bottom > ECTL_KEY_NEGLIGIBLE ? found.rank : 0};
}

/* Digits have `BITS` bits from `shift` up, and may overlap those before. */
template <int BITS> struct digit {
    static constexpr int VALUES = 1 << BITS;
    int shift;

    static __device__ digit number(int place) {
        return {max(31 - (place + 1) * BITS, 0)};
    }

    __device__ void count(unsigned *counts, search so_far, float value) const {
        const ectl_key key = ectl_key_of(value);
        if (key > ECTL_KEY_NEGLIGIBLE && (key & so_far.known) == so_far.bottom)
            atomicAdd(&counts[(key >> shift) % VALUES], 1);
    }

    /* For a whole block, whose threads divide the values. It leaves the counts at 0. */
    template <class Count> __device__ search choose(Count *counts, search so_far) const {
        __shared__ search chosen;
        const int each = VALUES / (int)blockDim.x;
        const int top = VALUES - 1 - (int)threadIdx.x * each;
        __syncthreads();
        Count own = 0;
        for (int value = top; value > top - each; value--)
            own += counts[value];
        Count total;
        u64 above = sum_of_earlier_threads(own, &total);
        const ectl_key known = so_far.known | (VALUES - 1) << shift;
        if (threadIdx.x == 0 && total < so_far.rank)
            chosen = search{so_far.bottom, known, so_far.rank};
        const bool holds = above < so_far.rank && so_far.rank <= above + own;
        for (int value = top; value > top - each; value--) {
            if (holds && above < so_far.rank) {
                chosen = search{so_far.bottom | value << shift, known, so_far.rank - above};
                above += counts[value];
            }
            counts[value] = 0;
        }
        __syncthreads();
        return chosen;
    }

    static __device__ void clear(unsigned *counts) {
        for (unsigned value = threadIdx.x; value < VALUES; value += blockDim.x)
            counts[value] = 0;
        __syncthreads();
    }
};

#endif
