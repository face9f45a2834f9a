/* Operations that read the same on every instruction set. */
#ifndef ECTL_SIMD_COMMON_H
#define ECTL_SIMD_COMMON_H

#ifndef LANES_ARE_THREADS
#include "simd/registers.h"
#endif

INLINE vi vi_all(int32_t value) {
    const vi zero = {};
    return zero + value;
}

INLINE vu vu_all(uint32_t value) {
    return (vu)vi_all((int32_t)value);
}

INLINE vi vf_keys(vf x) {
    return (vi)x & ECTL_KEY_MASK;
}

/* `where` is the result of a comparison. */
INLINE vi vi_choose(vi where, vi then, vi otherwise) {
    return (then & where) | (otherwise & ~where);
}

INLINE int32_t vi_smallest(vi x) {
    return ~vi_largest(~x);
}

#ifndef HAS_MASK_REGISTERS
INLINE vi vi_count_greater(vi count, vi a, vi b) {
    return count - (a > b);
}

INLINE lanemask vi_overlap(vi a, vi b) {
    return vi_greater(a & b, vi_all(0));
}

INLINE vf vf_larger_magnitude(vf a, vf b) {
    return (vf)vi_max(vf_keys(a), vf_keys(b));
}

INLINE vf vf_flush(vf x) {
    return (vf)((vi)x & (vf_keys(x) > ECTL_KEY_NEGLIGIBLE));
}
#endif

INLINE vf vf_load(const void *source, size_t lanes) {
    return (vf)vi_load(source, lanes);
}

INLINE void vf_store(void *target, vf x, size_t lanes) {
    vi_store(target, (vi)x, lanes);
}

/* Runs the statement for each vector of `count` items, with `i` and `lanes` defined. */
#define EACH_VECTOR(count, ...)                                                                    \
    do {                                                                                           \
        const size_t each_count = (count);                                                         \
        size_t i = 0;                                                                              \
        for (; i + LANES <= each_count; i += LANES) {                                              \
            const size_t lanes = LANES;                                                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        if (i < each_count) {                                                                      \
            const size_t lanes = (each_count - i) % LANES;                                         \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* This vector's share of a crew's loop. */
#define EACH_DEALT(i, count) for (size_t i = place_in_crew(); (i) < (count); (i) += CREW)

/* For what one thread of a crew should do alone. */
INLINE bool leads_crew() {
    return place_in_crew() == 0 && is_first_lane();
}

INLINE lanemask first_lanes(size_t lanes) {
    return (1U << lanes) - 1;
}

constexpr int PREFETCH_BYTES = 4096;

INLINE vf vf_from_bf16(vi bits) {
    return (vf)((vu)bits << 16);
}

/* Rounds a finite float to nearest, ties to even. */
INLINE vi vf_to_bf16(vf x) {
    vu bits = (vu)x;
    return (vi)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

#endif
