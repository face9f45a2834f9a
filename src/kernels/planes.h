/*
 * Small integers as bit planes. A group of 16 codes is stored as bit 0 of each, then bit 1 of
 * each, and so on: one comparison gives a plane, whatever the width. A last, shorter group has
 * shorter planes. For unpacking, `codes` has room for whole groups.
 */
#ifndef ECTL_KERNELS_PLANES_H
#define ECTL_KERNELS_PLANES_H

#include "kernels/kernels.h"

constexpr int GROUP = 16;
constexpr int VECTORS_PER_GROUP = GROUP / LANES;
constexpr int GROUPS_AT_ONCE = (LANES + 1) / 2;

typedef loose_u16 plane;

/* Several groups at once fill the registers, and spread the cost of the loop over the width. */
INLINE void pack_groups(const int32_t *codes, size_t groups, size_t width, plane *planes) {
    vi held[GROUPS_AT_ONCE * VECTORS_PER_GROUP];
    for (size_t i = 0; i < groups * VECTORS_PER_GROUP; i++)
        held[i] = vi_load(codes + i * LANES, LANES);
    vi weight = vi_all(1);
    for (size_t bit = 0; bit < width; bit++, weight += weight) {
        for (size_t group = 0; group < groups; group++) {
            lanemask bits = 0;
            for (size_t i = 0; i < VECTORS_PER_GROUP; i++)
                bits |= vi_overlap(held[group * VECTORS_PER_GROUP + i], weight) << i * LANES;
            planes[group * width + bit] = (uint16_t)bits;
        }
    }
}

#if LANES < 16
/* Without mask registers, lanes of 16 bits take a third of the instructions. */
INLINE void unpack_narrow_groups(const plane *planes, size_t groups, size_t width, int32_t *codes) {
    constexpr int PIECES = VECTORS_PER_GROUP / 2;
    typedef uint16_t narrow __attribute__((vector_size(sizeof(vi))));
    static const union {
        uint16_t each[GROUP];
        narrow piece[PIECES];
    } places = {{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768}};
    narrow held[GROUPS_AT_ONCE * PIECES] = {};
    for (size_t bit = width; bit-- > 0;) {
        for (size_t i = 0; i < groups * PIECES; i++) {
            const narrow place = places.piece[i % PIECES];
            held[i] += held[i] - (narrow)((place & planes[i / PIECES * width + bit]) == place);
        }
    }
    for (size_t i = 0; i < groups * PIECES; i++) {
        const narrow piece = held[i];
        vi_store(codes + 2 * i * LANES, vi_load_16(&piece), LANES);
        vi_store(codes + (2 * i + 1) * LANES, vi_load_16((const plane *)&piece + LANES), LANES);
    }
}
#endif

INLINE void unpack_groups(const plane *planes, size_t groups, size_t width, int32_t *codes) {
#if LANES < 16
    if (width <= 16) {
        unpack_narrow_groups(planes, groups, width, codes);
        return;
    }
#endif
    vi held[GROUPS_AT_ONCE * VECTORS_PER_GROUP] = {};
    vi weight = vi_all(1);
    for (size_t bit = 0; bit < width; bit++, weight += weight) {
        for (size_t i = 0; i < groups * VECTORS_PER_GROUP; i++) {
            lanemask bits = planes[i / VECTORS_PER_GROUP * width + bit];
            held[i] = vi_or_masked(held[i], weight, bits >> i % VECTORS_PER_GROUP * LANES);
        }
    }
    for (size_t i = 0; i < groups * VECTORS_PER_GROUP; i++)
        vi_store(codes + i * LANES, held[i], LANES);
}

ROUTINE void pack_short_group(const int32_t *codes, size_t count, size_t width, uint8_t *target) {
    SCRATCH(int32_t, padded, GROUP);
    for (size_t i = 0; i < GROUP; i += LANES)
        vi_store(padded + i, vi_load(codes + i, count > i ? count - i : 0), LANES);
    plane planes[ECTL_MAX_LOW_BITS];
    pack_groups(padded, 1, width, planes);
    uint32_t waiting = 0;
    size_t waiting_bits = 0;
    for (size_t bit = 0; bit < width; bit++) {
        waiting |= (uint32_t)planes[bit] << waiting_bits;
        for (waiting_bits += count; waiting_bits >= 8; waiting_bits -= 8, waiting >>= 8)
            *target++ = (uint8_t)waiting;
    }
    if (waiting_bits > 0)
        *target = (uint8_t)waiting;
}

INLINE void read_short_planes(const uint8_t *source, size_t count, size_t width, plane *planes) {
    uint32_t waiting = 0;
    size_t waiting_bits = 0;
    for (size_t bit = 0; bit < width; bit++, waiting >>= count, waiting_bits -= count) {
        for (; waiting_bits < count; waiting_bits += 8)
            waiting |= (uint32_t)*source++ << waiting_bits;
        planes[bit] = (uint16_t)(waiting & first_lanes(count));
    }
}

ROUTINE void unpack_short_group(const uint8_t *source, size_t count, size_t width, int32_t *codes) {
    plane planes[ECTL_MAX_LOW_BITS];
    read_short_planes(source, count, width, planes);
    unpack_groups(planes, 1, width, codes);
}

INLINE void pack_planes(const int32_t *codes, size_t count, size_t width, uint8_t *target) {
    size_t group = 0;
    for (; group + GROUPS_AT_ONCE <= count / GROUP; group += GROUPS_AT_ONCE)
        pack_groups(codes + group * GROUP, GROUPS_AT_ONCE, width, (plane *)target + group * width);
    for (; group < count / GROUP; group++)
        pack_groups(codes + group * GROUP, 1, width, (plane *)target + group * width);
    if (count % GROUP)
        pack_short_group(codes + group * GROUP, count % GROUP, width, target + 2 * group * width);
}

INLINE void unpack_planes(const uint8_t *source, size_t count, size_t width, int32_t *codes) {
    const plane *planes = (const plane *)source;
    size_t group = 0;
    for (; group + GROUPS_AT_ONCE <= count / GROUP; group += GROUPS_AT_ONCE)
        unpack_groups(planes + group * width, GROUPS_AT_ONCE, width, codes + group * GROUP);
    for (; group < count / GROUP; group++)
        unpack_groups(planes + group * width, 1, width, codes + group * GROUP);
    if (count % GROUP)
        unpack_short_group(source + 2 * group * width, count % GROUP, width, codes + group * GROUP);
}

#endif
