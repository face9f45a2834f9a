/* fp16 conversion without an instruction for it. */
constexpr int FP16_SIGN = 0x8000;
constexpr int FP16_INFINITY = 0x7c00;
constexpr int FP16_SMALLEST_NORMAL = 0x0400;
constexpr int FP16_DROPPED_BITS = 13;
constexpr int FP16_EXPONENT_GAP = (127 - 15) << 23;

INLINE vf vf_from_fp16(vi bits) {
    const vi magnitude = bits & (FP16_SIGN - 1);
    const vi subnormal = (vi)(__builtin_convertvector(magnitude, vf) * 0x1p-24F);
    const vi normal = ((magnitude << FP16_DROPPED_BITS) + FP16_EXPONENT_GAP) |
                      ((magnitude >= FP16_INFINITY) & ECTL_KEY_INFINITY);
    const vi key = vi_choose(magnitude < FP16_SMALLEST_NORMAL, subnormal, normal);
    return (vf)((vu)(bits & FP16_SIGN) << 16 | (vu)key);
}

/* For finite floats. */
INLINE vi vf_to_fp16(vf x) {
    const vi key = vi_min(vf_keys(x), vi_all(ECTL_KEY_OF_POWER(16)));
    /* Floats next to 0.5 are spaced as subnormal halves are, so the addition rounds for us. */
    const vi subnormal = (vi)((vf)key + 0.5F) - ECTL_KEY_OF_POWER(-1);
    const vi odd = (key >> FP16_DROPPED_BITS) & 1;
    const vi normal = (key - FP16_EXPONENT_GAP + 0xfff + odd) >> FP16_DROPPED_BITS;
    return (vi)((vu)x >> 16 & FP16_SIGN) |
           vi_choose(key < ECTL_KEY_OF_POWER(-14), subnormal, normal);
}
