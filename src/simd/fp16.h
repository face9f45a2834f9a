/* fp16 conversion of one lane, without an instruction for it. */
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
