/* AVX2 with F16C and FMA. types.h describes the operations. */
#include <immintrin.h>

#define LANES 8
#include "simd/pack_order.h"
#include "simd/types.h"

INLINE vi vi_lane_numbers() {
    return (vi){0, 1, 2, 3, 4, 5, 6, 7};
}

INLINE vi vi_max(vi a, vi b) {
    return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE vi vi_min(vi a, vi b) {
    return (vi)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

INLINE lanemask vi_greater(vi a, vi b) {
    return (lanemask)_mm256_movemask_ps((vf)(a > b));
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    vi bit = {1, 2, 4, 8, 16, 32, 64, 128};
    return a | (b & ((bit & (int32_t)mask) == bit));
}

INLINE int32_t vi_largest(vi x) {
    x = vi_max(x, (vi)_mm256_permute4x64_epi64((__m256i)x, _MM_SHUFFLE(1, 0, 3, 2)));
    x = vi_max(x, (vi)_mm256_shuffle_epi32((__m256i)x, _MM_SHUFFLE(1, 0, 3, 2)));
    return vi_max(x, (vi)_mm256_shuffle_epi32((__m256i)x, _MM_SHUFFLE(2, 3, 0, 1)))[0];
}

INLINE float vf_sum(vf x) {
    __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    return (four[0] + four[2]) + (four[1] + four[3]);
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    __m256i factors = (__m256i)((vu){} + factor);
    __m256i even = _mm256_mul_epu32((__m256i)x, factors);
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)x, 32), factors);
    *high = (vu)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);
    return x * factor;
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    return sum + (vi)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

INLINE vf vf_add_exact_product(vf sum, vf a, vf b) {
    return _mm256_fmadd_ps(a, b, sum);
}

INLINE vf lookup_in_8(const float *table, vi index) {
    return _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)index);
}

INLINE vf lookup_in_16(const float *table, vi index) {
    return _mm256_blendv_ps(lookup_in_8(table, index), lookup_in_8(table + 8, index),
                            (vf)((vu)index << 28));
}

INLINE vf vf_lookup(const float *table, int32_t count, vi index) {
    if (count > 32)
        return _mm256_i32gather_ps(table, (__m256i)index, 4);
    return _mm256_blendv_ps(lookup_in_16(table, index), lookup_in_16(table + 16, index),
                            (vf)((vu)index << 27));
}

INLINE vi vi_masked_lanes(lanemask mask) {
    return (vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&pack_order[mask]));
}

INLINE vi vi_left_pack(vi x, lanemask mask) {
    return (vi)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)vi_masked_lanes(mask));
}

INLINE uint64_t vi_bit_set(vi positions) {
    __m256i one = _mm256_set1_epi64x(1);
    __m256i even = _mm256_and_si256((__m256i)positions, _mm256_set1_epi64x(63));
    __m256i odd = _mm256_srli_epi64((__m256i)positions, 32);
    __m256i four = _mm256_or_si256(_mm256_sllv_epi64(one, even), _mm256_sllv_epi64(one, odd));
    __m128i two = _mm_or_si128(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
    return (uint64_t)(two[0] | two[1]);
}

INLINE __m128i narrow(vi x) {
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                            _mm256_extracti128_si256((__m256i)x, 1));
}

INLINE vi vi_load_16(const void *source) {
    return (vi)_mm256_cvtepu16_epi32(_mm_loadu_si128(source));
}

INLINE void vi_store_16(void *target, vi x) {
    _mm_storeu_si128(target, narrow(x));
}

INLINE vf vf_from_fp16(vi bits) {
    return _mm256_cvtph_ps(narrow(bits));
}

INLINE vi vf_to_fp16(vf x) {
    return (vi)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#include "simd/common.h"
