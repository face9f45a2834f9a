/*
 * Sorted indices in Elias-Fano form. Entry j has skipped s = index - j positions. The low bits of
 * s go to bit planes; for the rest, bit (s >> low_bits) + j of the `highs` is set.
 */
#include "kernels/planes.h"

static void append(ectl_batch *batch, uint64_t span_begin, ectl_entries entries, size_t count) {
    uint64_t *index = batch->index + batch->count;
    float *value = batch->value + batch->count;
    for (size_t i = 0; i < count; i++)
        index[i] = span_begin + entries.offsets[i];
    EACH_VECTOR(count, vf_store(value + i, vf_load(entries.values + i, lanes), lanes));
    batch->count += count;
}

INLINE void set_bits(uint64_t *words, uint32_t position, uint64_t bits) {
    words[position / 64] |= bits << position % 64;
    words[position / 64 + 1] |= bits >> 1 >> (63 - position % 64);
}

/* `lows` is where this batch's go. `highs` is all of them, zeroed, with a word to spare. */
static void pack_indices(const ectl_payload *payload, const ectl_batch *batch, uint8_t *lows,
                         uint64_t *highs) {
    const unsigned width = payload->low_bits;
    alignas(64) int32_t low[ECTL_BATCH];
    alignas(64) uint32_t position[ECTL_BATCH];
    for (size_t i = 0; i < ECTL_BATCH; i++) {
        low[i] = ectl_low_code(batch->first + i, batch->index[i]);
        position[i] = ectl_high_bit(width, batch->first + i, batch->index[i]);
    }
    pack_planes(low, batch->count, width, lows);

    for (size_t i = 0; i < batch->count; i += GROUP) {
        const uint32_t *group = position + i;
        size_t size = ectl_min(GROUP, batch->count - i);
        if (size == GROUP && group[GROUP - 1] - group[0] < 64) {
            uint64_t bits = 0;
            for (size_t lane = 0; lane < GROUP; lane += LANES)
                bits |= vi_bit_set((vi)((vu)vi_load(group + lane, LANES) - group[0]));
            set_bits(highs, group[0], bits);
        } else {
            for (size_t j = 0; j < size; j++)
                highs[group[j] / 64] |= UINT64_C(1) << group[j] % 64;
        }
    }
}

INLINE uint64_t high_word(const ectl_payload *payload, size_t word) {
    const uint8_t *source = payload->data + payload->highs_at + 8 * word;
    size_t left = payload->size - payload->highs_at - 8 * word;
    uint64_t bits = 0;
    if (left >= 8)
        memcpy(&bits, source, 8);
    else
        for (size_t i = 0; i < left; i++)
            bits |= (uint64_t)source[i] << 8 * i;
    return bits;
}

INLINE size_t high_words(const ectl_payload *payload) {
    return ectl_ceil_div(payload->size - payload->highs_at, 8);
}

INLINE size_t ones_in(uint64_t bits) {
    return (size_t)__builtin_popcountll(bits);
}

/* Appends the positions of a word's set bits, and returns the new end. */
INLINE uint32_t *list_bits(uint64_t bits, uint32_t first, uint32_t *list) {
    UNROLL(16)
    for (unsigned i = 0; i < 64; i += LANES) {
        lanemask set = (lanemask)(bits >> i) & first_lanes(LANES);
        vi_store(list, (vi)((vu)vi_masked_lanes(set) + (first + i)), LANES);
        list += lanes_in(set);
    }
    return list;
}

/* Decodes the batch at the cursor, and moves on. The highs must hold `count` ones. */
static void unpack_indices(const ectl_payload *payload, ectl_cursor *cursor, ectl_batch *batch) {
    const unsigned width = payload->low_bits;
    const size_t first = cursor->entry;
    const size_t count = ectl_min(ECTL_BATCH, payload->count - first);
    alignas(64) int32_t low[ECTL_BATCH];
    alignas(64) uint32_t position[ECTL_BATCH + 64 + ECTL_SLACK];

    size_t word = cursor->place / 64;
    uint64_t unread = ~UINT64_C(0) << cursor->place % 64;
    for (uint32_t *end = position; end < position + count; word++, unread = ~UINT64_C(0))
        end = list_bits(high_word(payload, word) & unread, (uint32_t)(64 * word), end);
    const uint8_t *lows = payload->data + ectl_lows_from(payload, first);
    unpack_planes(lows, count, width, low);
    prefetch(lows, 256);
    prefetch(payload->data + payload->highs_at, 8 * word + 128);

    for (size_t i = 0; i < count; i++)
        batch->index[i] = ectl_index_from(width, first + i, position[i], low[i]);
    batch->index[count] = UINT64_MAX;
    batch->first = first;
    batch->count = count;
    *cursor = (ectl_cursor){first + count, (size_t)position[count - 1] + 1};
}

/* Moves the cursor past whole batches that lie below `index`, by counting bits alone. */
static void skip_indices(const ectl_payload *payload, ectl_cursor *cursor, uint64_t index) {
    size_t word = cursor->place / 64;
    size_t ones = cursor->entry -
                  ones_in(high_word(payload, word) & ((UINT64_C(1) << cursor->place % 64) - 1));
    for (size_t last = high_words(payload) - 1; word < last; word++) {
        size_t more = ones + ones_in(high_word(payload, word));
        size_t zeros = 64 * (word + 1) - more;
        if (((zeros + 1) << payload->low_bits) + more > index)
            break;
        ones = more;
    }
    size_t entry = ectl_min(ones, payload->count - 1) / ECTL_BATCH * ECTL_BATCH;
    if (entry <= cursor->entry)
        return;
    while (ones > entry)
        ones -= ones_in(high_word(payload, --word));
    uint64_t bits = high_word(payload, word);
    size_t bit = 0;
    for (; ones < entry; ones++, bits &= bits - 1)
        bit = (size_t)__builtin_ctzll(bits) + 1;
    *cursor = (ectl_cursor){entry, 64 * word + bit};
}
