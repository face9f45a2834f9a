/* Any CPU, as the case of one lane. types.h describes the operations. */
#define LANES 1
#include "simd/types.h"

INLINE vi vi_lane_numbers(void) {
    return (vi){0};
}

INLINE vi vi_max(vi a, vi b) {
    return (vi){a[0] > b[0] ? a[0] : b[0]};
}

INLINE vi vi_min(vi a, vi b) {
    return (vi){a[0] < b[0] ? a[0] : b[0]};
}

INLINE lanemask vi_greater(vi a, vi b) {
    return a[0] > b[0];
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    return a | (b & -(int32_t)(mask & 1));
}

INLINE int32_t vi_largest(vi x) {
    return x[0];
}

INLINE float vf_sum(vf x) {
    return x[0];
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    uint64_t product = (uint64_t)x[0] * factor;
    *high = (vu){(uint32_t)(product >> 32)};
    return (vu){(uint32_t)product};
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    return sum + (int16_t)a[0] * (int16_t)b[0] + (a >> 16) * (b >> 16);
}

INLINE vf vf_add_exact_product(vf sum, vf a, vf b) {
    return sum + a * b;
}

INLINE vf vf_lookup(const float *table, int32_t count, vi index) {
    (void)count;
    return (vf){table[index[0]]};
}

INLINE vi vi_left_pack(vi x, lanemask mask) {
    (void)mask;
    return x;
}

INLINE uint64_t vi_bit_set(vi positions) {
    return UINT64_C(1) << positions[0];
}

INLINE vi vi_load_16(const void *source) {
    uint16_t narrow;
    memcpy(&narrow, source, sizeof narrow);
    return (vi){narrow};
}

INLINE void vi_store_16(void *target, vi x) {
    uint16_t narrow = (uint16_t)x[0];
    memcpy(target, &narrow, sizeof narrow);
}

#include "simd/common.h"
#include "simd/fp16.h"
