/* Rounds a factor to small whole numbers, and writes those in Rice codes. */
#ifndef ECTL_KERNELS_FACTOR_WRITER_H
#define ECTL_KERNELS_FACTOR_WRITER_H

#include "kernels/layers.h"

typedef struct {
    unsigned shift;
    unsigned gaps; /* 0: every code is sent; else runs of zeros are, with the shift `gaps - 1` */
    uint32_t bits; /* the most that it takes */
} factor_coding;

/* About the best for numbers that fall off evenly from 0. */
INLINE unsigned shift_for(uint32_t total, uint32_t count) {
    unsigned shift = 0;
    while (shift < ECTL_LARGEST_SHIFT - 1 && 10 * total > count * ((24U << shift) - 5))
        shift++;
    return shift;
}

/* The bits of a run of the codes that are `less` or more, with that taken off. */
INLINE uint32_t run_bits(const int32_t *codes, size_t length, int32_t less, uint32_t count,
                         uint32_t total, unsigned shift) {
    if (shift == 0)
        return count + total;
    vi quotients = vi_all(0);
    for (size_t i = 0; i < length; i += LANES)
        quotients += vi_max(vi_load(codes + i, LANES) - less, vi_all(0)) >> (int32_t)shift;
    return count * (shift + 1) + vu_sum((vu)quotients);
}

INLINE factor_coding shorter_coding(const int32_t *codes, uint32_t count, uint32_t nonzero,
                                    uint32_t total) {
    factor_coding dense = {shift_for(total, count), 0, 0};
    dense.bits = dense.shift + 2 + run_bits(codes, count, 0, count, total, dense.shift);
    const uint32_t zeros = count - nonzero;
    if (3 * zeros < count)
        return dense;
    factor_coding sparse = {shift_for(total - nonzero, nonzero), shift_for(zeros, nonzero + 1) + 1,
                            0};
    sparse.bits = sparse.shift + sparse.gaps + 2 + ectl_count_bits(count) + nonzero * sparse.gaps +
                  (zeros >> (sparse.gaps - 1)) +
                  run_bits(codes, count, 1, nonzero, total - nonzero, sparse.shift);
    return sparse.bits < dense.bits ? sparse : dense;
}

/*
 * The values are padded with zeros, and none is more than the largest level's steps from 0. A
 * magnitude rounds up from somewhere between 0.5 and 0.625, which its place decides. That spares
 * bits, and equal magnitudes do not all vanish at the same step.
 */
CALLED factor_coding round_factor(const float *values, size_t count, float per_step,
                                  int32_t *codes) {
    const uint32_t golden = 0x9E3779B1U;
    vu hash = (vu)vi_lane_numbers() * golden;
    vi nonzero = vi_all(0);
    vi total = vi_all(0);
    for (size_t i = 0; i < count; i += LANES, hash += LANES * golden) {
        const vi bits = vi_load(values + i, LANES);
        const vi steps = __builtin_convertvector((vf)vf_keys((vf)bits) * (per_step * 0x1p19F), vi);
        const vi level = (steps + (vi)(hash >> 16 | 3 << 16)) >> 19;
        const vi code = vi_max(level + level + ~(bits >> 31), vi_all(0));
        nonzero = vi_count_greater(nonzero, level, vi_all(0));
        total += code;
        vi_store(codes + i, code, LANES);
    }
    /* One sum serves both: a factor has at most 2^10 codes, each below 2^8. */
    const uint32_t sums = vu_sum((vu)(nonzero << 20 | total));
    return shorter_coding(codes, (uint32_t)count, sums >> 20, sums & 0xfffff);
}

/* `word` has the `held` bits from the byte at `place` on. It writes up to 8 bytes past the last. */
typedef struct {
    uint8_t *place;
    uint64_t word;
    unsigned held;
} layer_writer;

constexpr int MOST_BITS_PUT = 56;

INLINE void put_bits(layer_writer *out, uint64_t bits, unsigned count) {
    out->word |= bits << out->held;
    out->held += count;
    memcpy(out->place, &out->word, sizeof out->word);
    out->place += out->held / 8;
    out->word >>= out->held & ~7U;
    out->held %= 8;
}

INLINE void put_unary(layer_writer *out, unsigned zeros) {
    ROLLED
    for (; zeros >= MOST_BITS_PUT; zeros -= MOST_BITS_PUT)
        put_bits(out, 0, MOST_BITS_PUT);
    put_bits(out, UINT64_C(1) << zeros, zeros + 1);
}

INLINE void put_quotients(layer_writer *out, const int32_t *numbers, size_t count, unsigned shift) {
    constexpr int AT_ONCE = 8; /* whose quotients nearly always fit in one word */
    size_t i = 0;
    for (; i + AT_ONCE <= count; i += AT_ONCE) {
        uint64_t word = 0;
        unsigned length = 0;
        UNROLL(8)
        for (size_t j = i; j < i + AT_ONCE; j++) {
            length += (unsigned)(numbers[j] >> shift) + 1;
            word |= UINT64_C(1) << length % 64;
        }
        if (__builtin_expect(length <= MOST_BITS_PUT, 1)) {
            put_bits(out, word >> 1, length);
            continue;
        }
        ROLLED
        for (size_t j = i; j < i + AT_ONCE; j++)
            put_unary(out, (unsigned)numbers[j] >> shift);
    }
    ROLLED
    for (; i < count; i++)
        put_unary(out, (unsigned)numbers[i] >> shift);
}

CALLED void write_run(layer_writer *to, const int32_t *numbers, size_t count, unsigned shift) {
    constexpr int BITS_AT_ONCE = 32;
    layer_writer out = *to;
    for (unsigned low = 0; low < shift; low++) {
        for (size_t i = 0; i < count; i += BITS_AT_ONCE) {
            uint64_t word = 0;
            for (unsigned bit = 0; bit < BITS_AT_ONCE; bit += LANES)
                word |= (uint64_t)vi_overlap(vi_load(numbers + i + bit, LANES), vi_all(1 << low))
                        << bit;
            const unsigned length = (unsigned)ectl_min(count - i, BITS_AT_ONCE);
            put_bits(&out, word & ((UINT64_C(1) << length) - 1), length);
        }
    }
    put_quotients(&out, numbers, count, shift);
    *to = out;
    lanes_meet();
}

/* The codes are in `runs[0]`, and stay. */
ROUTINE void put_factor(layer_writer *out, factor_coding how, size_t count,
                        int32_t (*runs)[ECTL_RUN_ROOM]) {
    const int32_t *codes = runs[0];
    int32_t *places = runs[1] + 1;
    int32_t *numbers = runs[2];
    lanes_meet();
    put_unary(out, how.shift);
    put_unary(out, how.gaps);
    if (how.gaps == 0) {
        write_run(out, codes, count, how.shift);
        return;
    }
    size_t sent = 0;
    if (is_first_lane())
        places[-1] = -1;
    for (size_t i = 0; i < count; i += LANES) {
        const vi code = vi_load(codes + i, LANES);
        const lanemask nonzero = vi_greater(code, vi_all(0));
        vi_store_chosen(places + sent, vi_lane_numbers() + (int32_t)i, nonzero);
        sent += vi_store_chosen(numbers + sent, code - 1, nonzero);
    }
    lanes_meet();
    int32_t *gaps = runs[3];
    for (size_t i = 0; i < sent; i += LANES)
        vi_store(gaps + i,
                 (vi)((vu)vi_load(places + i, LANES) - (vu)vi_load(places + i - 1, LANES) - 1),
                 LANES);
    lanes_meet();
    put_bits(out, sent, ectl_count_bits(count));
    write_run(out, gaps, sent, how.gaps - 1);
    write_run(out, numbers, sent, how.shift);
}

/* Factors are written side by side, each as a piece of its own. Returns its bits. */
INLINE uint32_t write_piece(int32_t *piece, factor_coding how, size_t count,
                            int32_t (*runs)[ECTL_RUN_ROOM]) {
    layer_writer out = {(uint8_t *)piece, 0, 0};
    put_factor(&out, how, count, runs);
    put_bits(&out, 0, 0); /* which fills the last word with zeros */
    lanes_meet();
    return 8 * (uint32_t)(out.place - (uint8_t *)piece) + out.held;
}

/* Moves it to the bit `at` of a layer, which has zeros there. */
INLINE void place_piece(const int32_t *piece, uint32_t bits, uint8_t *layer, size_t at) {
    const uint32_t shift = at % 32;
    uint8_t *target = layer + at / 32 * 4;
    EACH_VECTOR(ectl_ceil_div(bits, 32), {
        const vu words = (vu)vi_load(piece + i, lanes);
        vi_or_into(target + 4 * i, (vi)(words << shift), lanes);
        vi_or_into(target + 4 * i + 4, (vi)(words >> 1 >> (31 - shift)), lanes);
    });
}

#endif
