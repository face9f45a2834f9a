/*
 * A GPU, in CUDA C++: 16 neighbouring threads are the lanes of a vector, and each holds its own.
 * types.h describes the operations. Those that work within lanes need no other thread.
 *
 * All 16 run a ROUTINE with the same scalars. None waits for another's stores, so an array that
 * vectors write must be read as vectors too, at multiples of LANES. nvcc takes no
 * compound literal of a vector.
 */
#ifndef ECTL_SIMD_HALF_WARP_H
#define ECTL_SIMD_HALF_WARP_H

#define LANES 16
#define LANES_ARE_THREADS
#define INLINE static __device__ __forceinline__
#define ROUTINE static __device__ inline
#define CALLED static __device__ __attribute__((noinline))
#define UNROLL(times) _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

/* A kernel that has a SCRATCH runs with this many threads to a block. */
constexpr int ROUTINE_THREADS = 64;
constexpr int VECTORS_PER_BLOCK = ROUTINE_THREADS / LANES;

/* The padding puts the two halves of a warp on different banks. */
#define SCRATCH(type, name, count)                                                                 \
    __shared__ type name##_rows[VECTORS_PER_BLOCK][(count) + LANES];                               \
    auto *const name = name##_rows[threadIdx.x / LANES]

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ARITHMETIC(sign)                                                                           \
    friend __device__ lane operator sign(lane a, lane b) {                                         \
        return a.value sign b.value;                                                               \
    }                                                                                              \
    __device__ lane &operator sign## = (lane b) {                                                  \
        return *this = *this sign b;                                                               \
    }
#define COMPARISON(sign)                                                                           \
    friend __device__ lane<int32_t> operator sign(lane a, lane b) {                                \
        return a.value sign b.value ? -1 : 0;                                                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* As in GCC's vector extension, a cast keeps the bits, and true is -1. */
template <class Number> struct lane {
    Number value;

    lane() = default;
    __device__ lane(Number number) : value(number) {
    }
    template <class Other> explicit __device__ lane(lane<Other> other) {
        memcpy(&value, &other.value, sizeof value);
    }
    __device__ Number operator[](int) const {
        return value;
    }
    __device__ lane operator~() const {
        return ~value;
    }
    ARITHMETIC(+)
    ARITHMETIC(-)
    ARITHMETIC(*)
    ARITHMETIC(/)
    ARITHMETIC(&)
    ARITHMETIC(|)
    ARITHMETIC(^)
    ARITHMETIC(<<) /* NOLINT(*-core.BitwiseShift): a tile's width has been checked */
    ARITHMETIC(>>)
    COMPARISON(<)
    COMPARISON(>)
    COMPARISON(>=)
    COMPARISON(!=)
};

typedef lane<float> vf;
typedef lane<int32_t> vi;
typedef lane<uint32_t> vu;
typedef unsigned lanemask;
typedef uint16_t loose_u16; /* payloads on a GPU are aligned */

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
#define __builtin_convertvector(x, type) type((decltype(type::value))(x).value)

INLINE unsigned own_lane() {
    return threadIdx.x % LANES;
}

/* This vector's threads within their warp. */
INLINE unsigned own_half() {
    return 0xffffU << (threadIdx.x & LANES);
}

template <class Number, class Join> INLINE Number across_lanes(Number x, Join join) {
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x = join(x, __shfl_xor_sync(own_half(), x, distance));
    return x;
}

INLINE vi vi_lane_numbers() {
    return (int32_t)own_lane();
}

INLINE vi vi_max(vi a, vi b) {
    return max(a.value, b.value);
}

INLINE vi vi_min(vi a, vi b) {
    return min(a.value, b.value);
}

INLINE lanemask vi_greater(vi a, vi b) {
    return (__ballot_sync(own_half(), a.value > b.value) & own_half()) >> (threadIdx.x & LANES);
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    return mask >> own_lane() & 1 ? a | b : a;
}

INLINE int32_t vi_largest(vi x) {
    return across_lanes(x.value, [](int32_t a, int32_t b) { return max(a, b); });
}

INLINE float vf_sum(vf x) {
    return across_lanes(x.value, [](float a, float b) { return a + b; });
}

INLINE uint32_t vu_sum(vu x) {
    return across_lanes(x.value, [](uint32_t a, uint32_t b) { return a + b; });
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    const uint64_t product = (uint64_t)x.value * factor;
    *high = (uint32_t)(product >> 32);
    return (uint32_t)product;
}

INLINE vf vf_lookup(const float *table, int32_t, vi index) {
    return table[index.value];
}

typedef int32_t __attribute__((may_alias)) any_word;

INLINE vi vi_load(const void *source, size_t lanes) {
    return own_lane() < lanes ? ((const any_word *)source)[own_lane()] : 0;
}

INLINE void vi_store(void *target, vi x, size_t lanes) {
    if (own_lane() < lanes)
        ((any_word *)target)[own_lane()] = x.value;
}

INLINE void vi_store_past_cache(void *target, vi x) {
    vi_store(target, x, LANES);
}

INLINE vi vi_load_narrow(const void *source, size_t lanes) {
    return own_lane() < lanes ? ((const uint16_t *)source)[own_lane()] : 0;
}

INLINE void vi_store_narrow(void *target, vi x, size_t lanes) {
    if (own_lane() < lanes)
        ((uint16_t *)target)[own_lane()] = (uint16_t)x.value;
}

INLINE size_t vi_store_chosen(int32_t *target, vi x, lanemask mask) {
    if (mask >> own_lane() & 1)
        target[__popc(mask & ((1U << own_lane()) - 1))] = x.value;
    return (size_t)__popc(mask);
}

INLINE void lanes_meet() {
    __syncwarp(own_half());
}

/* A crew is a block. */
constexpr int CREW = 16;
constexpr int CREW_THREADS = CREW * LANES;

#define COMMON __shared__

INLINE size_t place_in_crew() {
    return threadIdx.x / LANES;
}

INLINE void crew_meets() {
    __syncthreads();
}

INLINE vi crew_max(vi x) {
    __shared__ int32_t given[CREW][LANES];
    __syncthreads();
    given[place_in_crew()][own_lane()] = x.value;
    __syncthreads();
    for (const int32_t *other : given)
        x = vi_max(x, other[own_lane()]);
    return x;
}

INLINE bool is_first_lane() {
    return own_lane() == 0;
}

INLINE void vi_or_into(void *target, vi x, size_t lanes) {
    if (own_lane() < lanes)
        atomicOr((unsigned *)target + own_lane(), (unsigned)x.value);
}

/* It reads the aligned words that hold those bytes. */
INLINE uint64_t word_at(const uint8_t *place) {
    typedef uint64_t __attribute__((may_alias)) any_long_word;
    const unsigned skipped = (unsigned)((uintptr_t)place % 8);
    const any_long_word *words = (const any_long_word *)(place - skipped);
    return skipped ? words[0] >> 8 * skipped | words[1] << (64 - 8 * skipped) : words[0];
}

INLINE void prefetch(const void *, size_t) {
}

#include "simd/common.h"
#include "simd/fp16.h"

#endif
