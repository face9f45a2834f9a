/* AArch64 NEON. types.h describes the operations. */
#include <arm_neon.h>

#define LANES 4
#include "simd/pack_order.h"
#include "simd/types.h"

INLINE vi vi_lane_numbers() {
    return (vi){0, 1, 2, 3};
}

INLINE vi vi_max(vi a, vi b) {
    return (vi)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE vi vi_min(vi a, vi b) {
    return (vi)vminq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE lanemask vi_greater(vi a, vi b) {
    return vaddvq_u32((uint32x4_t)((a > b) & (vi){1, 2, 4, 8}));
}

INLINE vi vi_or_masked(vi a, vi b, lanemask mask) {
    return a | (b & (((vi){1, 2, 4, 8} & (int32_t)mask) != 0));
}

INLINE int32_t vi_largest(vi x) {
    return vmaxvq_s32((int32x4_t)x);
}

INLINE float vf_sum(vf x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}

INLINE vu vu_multiply_wide(vu x, uint32_t factor, vu *high) {
    uint32x4_t first = (uint32x4_t)vmull_n_u32(vget_low_u32((uint32x4_t)x), factor);
    uint32x4_t second = (uint32x4_t)vmull_high_n_u32((uint32x4_t)x, factor);
    *high = (vu)vuzp2q_u32(first, second);
    return (vu)vuzp1q_u32(first, second);
}

INLINE vi vi_add_pair_products(vi sum, vi a, vi b) {
    int32x4_t first = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return sum + (vi)vpaddq_s32(first, vmull_high_s16((int16x8_t)a, (int16x8_t)b));
}

INLINE vf vf_add_exact_product(vf sum, vf a, vf b) {
    return (vf)vfmaq_f32((float32x4_t)sum, (float32x4_t)a, (float32x4_t)b);
}

INLINE vf vf_lookup(const float *table, int32_t, vi index) {
    return (vf){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

INLINE vi vi_masked_lanes(lanemask mask) {
    return (vi)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(pack_order[mask]))));
}

INLINE vi vi_left_pack(vi x, lanemask mask) {
    vu order = (vu)vi_masked_lanes(mask);
    return (vi)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(order * 0x04040404 + 0x03020100));
}

INLINE uint64_t vi_bit_set(vi positions) {
    uint64x2_t one = vdupq_n_u64(1);
    uint64x2_t two = vorrq_u64(vshlq_u64(one, vmovl_s32(vget_low_s32((int32x4_t)positions))),
                               vshlq_u64(one, vmovl_high_s32((int32x4_t)positions)));
    return two[0] | two[1];
}

INLINE vi vi_load_16(const void *source) {
    return (vi)vmovl_u16((uint16x4_t)vld1_u8(source));
}

INLINE void vi_store_16(void *target, vi x) {
    vst1_u8(target, (uint8x8_t)vmovn_u32((uint32x4_t)x));
}

INLINE vf vf_from_fp16(vi bits) {
    return (vf)vcvt_f32_f16((float16x4_t)vmovn_u32((uint32x4_t)bits));
}

INLINE vi vf_to_fp16(vf x) {
    return (vi)vmovl_u16((uint16x4_t)vcvt_f16_f32((float32x4_t)x));
}

#include "simd/common.h"
