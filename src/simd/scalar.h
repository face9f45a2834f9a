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

enum {
    FP16_SIGN = 0x8000,
    FP16_INFINITY = 0x7c00,
    FP16_SMALLEST_NORMAL = 0x0400,
    FP16_DROPPED_BITS = 13,
    FP16_EXPONENT_GAP = (127 - 15) << 23,
};

INLINE vf vf_from_fp16(vi bits) {
    int32_t magnitude = bits[0] & ~FP16_SIGN;
    ectl_key key = magnitude << FP16_DROPPED_BITS;
    if (magnitude < FP16_SMALLEST_NORMAL)
        key = ectl_key_of((float)magnitude * 0x1p-24F);
    else if (magnitude < FP16_INFINITY)
        key += FP16_EXPONENT_GAP;
    else
        key |= ECTL_KEY_INFINITY;
    return (vf)((vu)(bits & FP16_SIGN) << 16 | (uint32_t)key);
}

/* For finite floats. */
INLINE vi vf_to_fp16(vf x) {
    ectl_key key = ectl_key_of(x[0]);
    int32_t magnitude = FP16_INFINITY;
    if (key < ECTL_KEY_OF_POWER(-14)) {
        /* Floats next to 0.5 are spaced as subnormal halves are, so the addition rounds for us. */
        magnitude = ectl_key_of(ectl_magnitude_of(key) + 0.5F) - ECTL_KEY_OF_POWER(-1);
    } else if (key < ECTL_KEY_OF_POWER(16)) {
        int32_t odd = (key >> FP16_DROPPED_BITS) & 1;
        magnitude = (key - FP16_EXPONENT_GAP + 0xfff + odd) >> FP16_DROPPED_BITS;
    }
    return (vi)((vu)x >> 16 & FP16_SIGN) | magnitude;
}

#include "simd/common.h"
