/* AVX-512 F, BW, DQ and VL. types.h describes the operations. */
#include <immintrin.h>

#define LANES 16
#define HAS_MASK_REGISTERS
#include "simd/types.h"

INLINE vi vi_lane_numbers() {
    return (vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}

INLINE vi vi_max(vi a, vi b) {
    return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE vi vi_min(vi a, vi b) {
    return (vi)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

INLINE lanemask vi_greater(vi a, vi b) {
    return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
}

INLINE vi vi_count_greater(vi count, vi a, vi b) {
    return (vi)_mm512_mask_add_epi32((__m512i)count, (__mmask16)vi_greater(a, b), (__m512i)count,
                                     _mm512_set1_epi32(1));
}

INLINE lanemask vi_overlap(vi a, vi b) {
    return _mm512_test_epi32_mask((__m512i)a, (__m512i)b);
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    return (vi)_mm512_mask_or_epi32((__m512i)a, (__mmask16)mask, (__m512i)a, (__m512i)b);
}

INLINE int32_t vi_largest(vi x) {
    return _mm512_reduce_max_epi32((__m512i)x);
}

INLINE float vf_sum(vf x) {
    __m256 eight = _mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1);
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    return (four[0] + four[2]) + (four[1] + four[3]);
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    __m512i factors = (__m512i)((vu){} + factor);
    __m512i even = _mm512_mul_epu32((__m512i)x, factors);
    __m512i odd = _mm512_mul_epu32(_mm512_shuffle_epi32((__m512i)x, _MM_PERM_CDAB), factors);
    *high = (vu)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
    return (vu)_mm512_mask_shuffle_epi32(even, 0xaaaa, odd, _MM_PERM_CDAB);
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    return sum + (vi)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE vf vf_add_exact_product(vf sum, vf a, vf b) {
    return _mm512_fmadd_ps(a, b, sum);
}

INLINE vf lookup_in_32(const float *table, vi index) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)index,
                                  _mm512_loadu_ps(table + 16));
}

/* A gather takes as long as eight permutations. */
INLINE vf vf_lookup(const float *table, int32_t count, vi index) {
    if (count > 8 * 32)
        return _mm512_i32gather_ps((__m512i)index, table, 4);
    vf found = lookup_in_32(table, index);
    for (int32_t first = 32; first < count; first += 32)
        found = _mm512_mask_mov_ps(found, (__mmask16)vi_greater(index, (vi){} + (first - 1)),
                                   lookup_in_32(table + first, index));
    return found;
}

INLINE vf vf_larger_magnitude(vf a, vf b) {
    constexpr int LARGER_MAGNITUDE_WITHOUT_SIGN = 0xb;
    return _mm512_mask_range_ps(a, 0xffff, a, b, LARGER_MAGNITUDE_WITHOUT_SIGN);
}

INLINE vf vf_flush(vf x) {
    return _mm512_maskz_mov_ps((__mmask16)vi_overlap((vi)x, (vi){} + ECTL_KEY_INFINITY), x);
}

/* Merges into x: the zeroing form waits for its destination on Zen 4 and 5. */
INLINE vi vi_left_pack(vi x, lanemask mask) {
    return (vi)_mm512_mask_compress_epi32((__m512i)x, (__mmask16)mask, (__m512i)x);
}

INLINE vi vi_masked_lanes(lanemask mask) {
    return vi_left_pack(vi_lane_numbers(), mask);
}

INLINE uint64_t vi_bit_set(vi positions) {
    __m512i one = _mm512_set1_epi64(1);
    __m512i even = _mm512_and_si512((__m512i)positions, _mm512_set1_epi64(63));
    __m512i odd = _mm512_srli_epi64((__m512i)positions, 32);
    return (uint64_t)_mm512_reduce_or_epi64(
        _mm512_or_si512(_mm512_sllv_epi64(one, even), _mm512_sllv_epi64(one, odd)));
}

INLINE vi vi_load_part(const void *source, size_t size) {
    return (vi)_mm512_maskz_loadu_epi16((1U << size / 2) - 1, source);
}

INLINE void vi_store_part(void *target, vi x, size_t size) {
    _mm512_mask_storeu_epi16(target, (1U << size / 2) - 1, (__m512i)x);
}

INLINE vi vi_load_16(const void *source) {
    return (vi)_mm512_cvtepu16_epi32(_mm256_loadu_si256(source));
}

INLINE void vi_store_16(void *target, vi x) {
    _mm256_storeu_si256(target, _mm512_cvtepi32_epi16((__m512i)x));
}

INLINE vf vf_from_fp16(vi bits) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)bits));
}

INLINE vi vf_to_fp16(vf x) {
    return (vi)_mm512_cvtepu16_epi32(_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#include "simd/common.h"
