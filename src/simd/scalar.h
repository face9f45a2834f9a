/*
 * Any CPU: four lanes in the compiler's own vectors, which become SSE2, VSX or plain arithmetic.
 * A few operations that it does not find in SSE2 are spelled out. types.h describes them all.
 */
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LANES 4
#include "simd/pack_order.h"
#include "simd/types.h"

typedef uint16_t four_halves __attribute__((vector_size(2 * LANES)));

INLINE vi vi_lane_numbers() {
    return (vi){0, 1, 2, 3};
}

INLINE vi vi_max(vi a, vi b) {
    return b ^ ((a ^ b) & (a > b));
}

INLINE vi vi_min(vi a, vi b) {
    return a ^ ((a ^ b) & (a > b));
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    const vi bit = {1, 2, 4, 8};
    return a | (b & ((bit & (int32_t)mask) == bit));
}

INLINE int32_t vi_largest(vi x) {
    x = vi_max(x, (vi){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

INLINE float vf_sum(vf x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}

#ifdef __SSE2__
INLINE lanemask vi_greater(vi a, vi b) {
    return (lanemask)_mm_movemask_ps((vf)(a > b));
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    const __m128i factors = (__m128i)((vu){} + factor);
    const vf first = (vf)_mm_mul_epu32((__m128i)(vu){x[0], x[0], x[1], x[1]}, factors);
    const vf second = (vf)_mm_mul_epu32((__m128i)(vu){x[2], x[2], x[3], x[3]}, factors);
    *high = (vu)_mm_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1));
    return (vu)_mm_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0));
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    return sum + (vi)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

INLINE vi vi_load_16(const void *source) {
    return (vi)_mm_unpacklo_epi16(_mm_loadl_epi64(source), _mm_setzero_si128());
}

INLINE vi vi_masked_lanes(lanemask mask) {
    const __m128i zero = _mm_setzero_si128();
    const __m128i bytes = _mm_loadl_epi64((const void *)&pack_order[mask]);
    return (vi)_mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, zero), zero);
}
#else
INLINE lanemask vi_greater(vi a, vi b) {
    const vi bits = (a > b) & (vi){1, 2, 4, 8};
    return (lanemask)(bits[0] | bits[1] | bits[2] | bits[3]);
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    vu top = {};
    for (int lane = 0; lane < LANES; lane++)
        top[lane] = (uint32_t)((uint64_t)x[lane] * factor >> 32);
    *high = top;
    return x * factor;
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    return sum + ((vi)((vu)a << 16) >> 16) * ((vi)((vu)b << 16) >> 16) + (a >> 16) * (b >> 16);
}

INLINE vi vi_load_16(const void *source) {
    four_halves narrow;
    memcpy(&narrow, source, sizeof narrow);
    return __builtin_convertvector(narrow, vi);
}

INLINE vi vi_masked_lanes(lanemask mask) {
    return vi_left_pack(vi_lane_numbers(), mask);
}
#endif

INLINE void vi_store_16(void *target, vi x) {
    const four_halves narrow = __builtin_convertvector(x, four_halves);
    memcpy(target, &narrow, sizeof narrow);
}

INLINE vf vf_add_exact_product(vf sum, vf a, vf b) {
    return sum + a * b;
}

INLINE vf vf_lookup(const float *table, int32_t, vi index) {
    return (vf){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

INLINE vi vi_left_pack(vi x, lanemask mask) {
    const uint8_t *order = (const uint8_t *)&pack_order[mask];
    return (vi){x[order[0]], x[order[1]], x[order[2]], x[3]};
}

INLINE uint64_t vi_bit_set(vi positions) {
    const uint64_t one = 1;
    return one << positions[0] | one << positions[1] | one << positions[2] | one << positions[3];
}

#include "simd/common.h"
#include "simd/fp16.h"
