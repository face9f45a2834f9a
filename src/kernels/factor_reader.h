/* Decodes a layer's factors. Any bytes decode: those past the end count as all ones. */
#ifndef ECTL_KERNELS_FACTOR_READER_H
#define ECTL_KERNELS_FACTOR_READER_H

#include "kernels/layers.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    size_t at; /* in bits */
} layer_reader;

/* The lowest 56 are valid. */
INLINE uint64_t layer_bits(const layer_reader *in, size_t at) {
    uint64_t word = UINT64_MAX;
    if (__builtin_expect(at / 8 + sizeof word <= in->size, 1)) {
        word = word_at(in->bytes + at / 8);
    } else {
        ROLLED
        for (size_t i = in->size; i > at / 8; i--)
            word = word << 8 | in->bytes[i - 1];
    }
    return word >> at % 8;
}

/* The zeros before the next one, or `most` zeros that need no one after them. */
INLINE unsigned read_unary(layer_reader *in, unsigned most) {
    const uint64_t word = layer_bits(in, in->at);
    unsigned zeros = 0;
    while (zeros < most && !(word >> zeros & 1))
        zeros++;
    in->at += zeros + (zeros < most);
    return zeros;
}

/* The codes 0, 1, 2, 3... stand for the levels 0, 1, -1, 2... */
INLINE vi levels_of(vi codes) {
    const vi even = (codes & 1) - 1;
    return (((codes + 1) >> 1) ^ even) - even;
}

/* Writes whole vectors of numbers. `ones` is room for where the quotients end. */
INLINE void read_run(layer_reader *from, size_t count, unsigned shift, int32_t *ones,
                     int32_t *numbers) {
    constexpr int BITS_AT_ONCE = 48;
    const layer_reader in = *from;
    const size_t quotients = in.at + shift * count;
    if (is_first_lane())
        *ones = -1;
    ones++;
    vi places = vi_lane_numbers();
    for (size_t found = 0, at = quotients; found < count; at += BITS_AT_ONCE) {
        uint64_t word = layer_bits(&in, at);
        UNROLL(6)
        for (int bit = 0; bit < BITS_AT_ONCE; bit += LANES, word >>= LANES, places += LANES)
            found += vi_store_chosen(ones + found, places, (lanemask)word & first_lanes(LANES));
    }
    lanes_meet();
    from->at = quotients + (size_t)(ones[(ptrdiff_t)count - 1] + 1);
    for (size_t i = 0; i < count; i += LANES) {
        const vu quotient = (vu)vi_load(ones + i, LANES) - (vu)vi_load(ones + i - 1, LANES) - 1;
        vi number = (vi)(quotient << shift);
        for (unsigned low = 0; low < shift; low++)
            number = vi_or_masked(number, vi_all(1 << low),
                                  (lanemask)layer_bits(&in, in.at + low * count + i));
        vi_store(numbers + i, number, LANES);
    }
    lanes_meet();
}

/* `less` has been taken off the codes. Works in place. */
INLINE void weigh_codes(const int32_t *codes, size_t count, int32_t less, float weight,
                        void *values) {
    for (size_t i = 0; i < count; i += LANES) {
        const vi code = vi_max(vi_load(codes + i, LANES), vi_all(0));
        const vi level = levels_of(vi_min(code, vi_all(2 * ECTL_LARGEST_LEVEL - less)) + less);
        vf_store((float *)values + i, weight * __builtin_convertvector(level, vf), LANES);
    }
    lanes_meet();
}

/* It uses three runs. `values` may be the first. */
ROUTINE void read_factor(layer_reader *in, size_t count, float weight,
                         int32_t (*runs)[ECTL_RUN_ROOM], float *values) {
    const unsigned shift = read_unary(in, ECTL_LARGEST_SHIFT);
    const unsigned gaps = read_unary(in, ECTL_LARGEST_SHIFT + 1);
    if (gaps == 0) {
        read_run(in, count, shift, runs[0], runs[1]);
        weigh_codes(runs[1], count, 0, weight, values);
        return;
    }
    const unsigned count_bits = ectl_count_bits(count);
    const size_t sent = ectl_min(layer_bits(in, in->at) & ((1U << count_bits) - 1), count);
    in->at += count_bits;
    read_run(in, sent, gaps - 1, runs[0], runs[1]);
    read_run(in, sent, shift, runs[0], runs[2]);
    for (size_t i = 0; i < count; i += LANES)
        vi_store(values + i, vi_all(0), LANES);
    weigh_codes(runs[2], sent, 1, weight, runs[2]);
    if (is_first_lane())
        for (size_t i = 0, at = 0; i < sent && (at += (size_t)runs[1][i]) < count; i++, at++)
            memcpy(values + at, runs[2] + i, sizeof *values);
    lanes_meet();
}

/* Returns the layer as a product that has no target yet. */
ROUTINE ectl_product read_layer(const uint8_t *layer, size_t size, size_t rows, size_t columns,
                                ectl_decoded_layer *room) {
    const size_t rank = *layer;
    const size_t left_step = ectl_padded(rows);
    const size_t right_stride = ectl_padded(columns);
    float *left = room->factors;
    float *right = left + rank * left_step;
    layer_reader in = {layer, size, 8 * ectl_layer_codes_at(rank)};
    for (size_t i = 0; i < rank; i++)
        read_factor(&in, rows, ectl_weight_of(layer, i), room->runs, left + i * left_step);
    for (size_t i = 0; i < rank; i++)
        read_factor(&in, columns, 1, room->runs, right + i * right_stride);
    return (ectl_product){rows,  rank,         columns, left, 1, left_step,
                          right, right_stride, nullptr, 0,    0};
}

#endif
