/*
 * The vector layer. An instruction set's header defines LANES, includes this file, supplies the
 * operations declared here, and includes common.h, which has portable forms of some.
 * Arithmetic is GCC's vector extension.
 *
 * A `lanemask` has one bit per lane, lane 0 lowest.
 */
#ifndef ECTL_SIMD_TYPES_H
#define ECTL_SIMD_TYPES_H

#include "base/numbers.h"

#define INLINE static inline __attribute__((always_inline))

/* For a kernel that a GPU runs too, and for its working arrays; half_warp.h has the rules. */
#define ROUTINE static
#define CALLED static /* a ROUTINE that nvcc should not copy into each of its many callers */
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(times) PRAGMA(GCC unroll times)
#define ROLLED /* before a loop that seldom runs, of which nvcc would make many copies */
#define SCRATCH(type, name, count) alignas(64) type name[count]

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));
typedef unsigned lanemask;

INLINE vi vi_lane_numbers();
INLINE vi vi_max(vi a, vi b);
INLINE vi vi_min(vi a, vi b);
INLINE lanemask vi_greater(vi a, vi b);

/* count + 1 in the lanes where a > b. */
INLINE vi vi_count_greater(vi count, vi a, vi b);

/* The lanes in which a and b share a bit. b is not negative. */
INLINE lanemask vi_overlap(vi a, vi b);

/* a | b in the masked lanes, a in the others. Bits beyond the lanes are ignored. */
INLINE vi vi_or_masked(vi a, vi b, lanemask mask);

INLINE int32_t vi_largest(vi x);

/* Adds the upper half of the lanes to the lower, again and again. */
INLINE float vf_sum(vf x);

/* The low words of the 64-bit products. The high ones go to `high`. */
INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high);

/* A lane holds two signed 16-bit numbers. Adds the products of a's and b's, low with low. */
INLINE vi vi_add_pair_products(vi sum, vi a, vi b);

/* sum + a b, where a b is exact. So it makes no difference whether the set fuses the two. */
INLINE vf vf_add_exact_product(vf sum, vf a, vf b);

/* table[index]. It may read as far as the next multiple of 32 from `count`. */
INLINE vf vf_lookup(const float *table, int32_t count, vi index);

/* The larger of |a| and |b|, which are not NaN. */
INLINE vf vf_larger_magnitude(vf a, vf b);

/* Zeroes subnormal lanes. State that decays would end up there and stay, which is slow. */
INLINE vf vf_flush(vf x);

/* Moves the masked lanes to the front, in order. The other lanes hold anything. */
INLINE vi vi_left_pack(vi x, lanemask mask);

/* The same of the lanes' numbers. */
INLINE vi vi_masked_lanes(lanemask mask);

/* The word in which bit p is set for each lane's p, which is 0..63. */
INLINE uint64_t vi_bit_set(vi positions);

/* The first `size` bytes, which are fewer than a vector's and even. Loading zeroes the rest. */
INLINE vi vi_load_part(const void *source, size_t size);
INLINE void vi_store_part(void *target, vi x, size_t size);

/* Between lanes of 0..65535 and packed 16-bit integers. */
INLINE vi vi_load_16(const void *source);
INLINE void vi_store_16(void *target, vi x);

/* Between floats and lanes that hold fp16 bit patterns. Rounds to nearest, ties to even. */
INLINE vf vf_from_fp16(vi bits);
INLINE vi vf_to_fp16(vf x);

#endif
