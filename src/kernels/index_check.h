/*
 * Checks Elias-Fano indices without decoding them. They rise unless an entry has the same high
 * part as the one before it, which shows as two ones in a row, and a lower low part.
 */
#include "kernels/indices.h"

/* The low bits of `bits`, moved in order to where the mask has ones. */
INLINE uint32_t deposited(uint32_t bits, uint32_t mask) {
#ifdef __BMI2__
    return _pdep_u32(bits, mask);
#else
    uint32_t moved = 0;
    for (; mask; mask &= mask - 1, bits >>= 1)
        moved |= mask & -mask & -(bits & 1);
    return moved;
#endif
}

/* Bit i is set if the group's code i is below the one before it. All 16 are compared at once. */
INLINE uint16_t falls_in(const plane *planes, const plane *group_before, size_t width) {
    unsigned falls = 0;
    for (size_t bit = 0; bit < width; bit++) {
        const unsigned before = (unsigned)(planes[bit] << 1 | group_before[bit] >> (GROUP - 1));
        falls ^= (falls ^ before) & (before ^ planes[bit]);
    }
    return (uint16_t)falls;
}

static void find_falls(const ectl_payload *payload, ectl_range groups, uint16_t *falls) {
    const size_t width = payload->low_bits;
    const size_t whole = ectl_min(groups.end, payload->count / GROUP);
    const plane *planes = (const plane *)(payload->data + payload->lows_at) + groups.begin * width;
    const plane *before = groups.begin > 0 ? planes - width : planes;
    for (size_t group = groups.begin; group < whole; group++, before = planes, planes += width)
        *falls++ = falls_in(planes, before, width);
    if (whole < groups.end) {
        plane last[ECTL_MAX_LOW_BITS];
        read_short_planes((const uint8_t *)planes, payload->count % GROUP, width, last);
        *falls = falls_in(last, whole > 0 ? before : last, width);
    }
}

/* Also whether the highs have a one for each entry. */
static bool indices_rise(const ectl_payload *payload) {
    constexpr int WORDS = 64;
    uint16_t falls[WORDS * 64 / GROUP + 5] = {};
    uint64_t carried = 0;
    uint32_t faults = 0;
    size_t entry = 0;
    for (size_t first = 0, words = high_words(payload); first < words; first += WORDS) {
        const size_t end = ectl_min(first + WORDS, words);
        size_t beyond = entry;
        for (size_t word = first; word < end; word++)
            beyond += ones_in(high_word(payload, word));
        if (beyond > payload->count)
            return false;
        find_falls(payload, (ectl_range){entry / GROUP, ectl_ceil_div(beyond, GROUP)}, falls);
        for (size_t word = first, at = entry % GROUP; word < end; word++) {
            const uint64_t ones = high_word(payload, word);
            const uint64_t repeated = ones & (ones << 1 | carried);
            carried = ones >> 63;
            for (unsigned half = 0; half < 64; half += 32) {
                uint64_t next;
                memcpy(&next, falls + at / GROUP, sizeof next);
                faults |= deposited((uint32_t)(next >> at % GROUP), (uint32_t)(ones >> half)) &
                          (uint32_t)(repeated >> half);
                at += ones_in((uint32_t)(ones >> half));
            }
        }
        entry = beyond;
    }
    return entry == payload->count && !faults;
}

static bool indices_are_sound(const ectl_payload *payload) {
    if (payload->count == 0)
        return true;
    if (!indices_rise(payload))
        return false;
    ectl_cursor cursor = {0, 0};
    ectl_batch batch;
    skip_indices(payload, &cursor, UINT64_MAX);
    do
        unpack_indices(payload, &cursor, &batch);
    while (cursor.entry < payload->count);
    return batch.index[batch.count - 1] < payload->dim;
}
