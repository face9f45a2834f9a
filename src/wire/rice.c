#include "wire/rice.h"

enum { LARGEST_SHIFT = 10, WORD_BITS = 56 };

/* About the best for numbers that fall off evenly from 0. */
static unsigned shift_for(size_t total, size_t count) {
    unsigned shift = 0;
    while (shift < LARGEST_SHIFT && 10 * total > count * ((24U << shift) - 5))
        shift++;
    return shift;
}

static size_t heading_bits(ectl_rice how) {
    return how.value_shift + how.gaps + 2;
}

ectl_rice ectl_rice_choose(const ectl_kernels *kernels, const int32_t *codes, size_t count,
                           ectl_code_sums sums) {
    ectl_rice dense = {.value_shift = shift_for(sums.total, count)};
    dense.bits = heading_bits(dense) + count * (dense.value_shift + 1) +
                 kernels->sum_quotients(codes, count, 0, dense.value_shift);
    const size_t zeros = count - sums.nonzero;
    if (3 * zeros < count)
        return dense;
    ectl_rice sparse = {.value_shift = shift_for(sums.total - sums.nonzero, sums.nonzero),
                        .gaps = shift_for(zeros, sums.nonzero + 1) + 1};
    sparse.bits = heading_bits(sparse) + (size_t)sums.nonzero * (sparse.value_shift + 1) +
                  kernels->sum_quotients(codes, count, 1, sparse.value_shift) +
                  ((size_t)sums.nonzero + 1) * sparse.gaps + (zeros >> (sparse.gaps - 1));
    return sparse.bits < dense.bits ? sparse : dense;
}

/* `word` has the bits from the byte at `place` on. */
typedef struct {
    uint8_t *place;
    uint64_t word;
    unsigned held;
} bit_writer;

static inline void put(bit_writer *out, uint32_t number, unsigned shift) {
    out->held += number >> shift;
    if (__builtin_expect(out->held + shift >= WORD_BITS, 0)) {
        const unsigned bytes = out->held / 8;
        memcpy(out->place, &out->word, sizeof out->word);
        out->word = bytes < sizeof out->word ? out->word >> 8 * bytes : 0;
        out->place += bytes;
        out->held %= 8;
    }
    out->word |= (uint64_t)((number & ((1U << shift) - 1)) << 1 | 1) << out->held;
    out->held += shift + 1;
}

size_t ectl_rice_write(ectl_rice how, const int32_t *codes, size_t count, uint8_t *bytes,
                       size_t at) {
    bit_writer out = {bytes + at / 8, bytes[at / 8], at % 8};
    put(&out, how.value_shift, 0);
    put(&out, how.gaps, 0);
    for (size_t i = 0; i < count; i++) {
        if (how.gaps > 0) {
            const size_t first = i;
            while (i < count && codes[i] == 0)
                i++;
            put(&out, (uint32_t)(i - first), how.gaps - 1);
        }
        if (i < count)
            put(&out, (uint32_t)codes[i] - (how.gaps > 0), how.value_shift);
    }
    memcpy(out.place, &out.word, sizeof out.word);
    return 8 * (size_t)(out.place - bytes) + out.held;
}

/* `word` has the `held` bits before `end`, and zeros above them. */
typedef struct {
    ectl_bytes bytes;
    size_t end;
    uint64_t word;
    unsigned held;
} bit_reader;

static inline uint64_t bits_at(ectl_bytes bytes, size_t at) {
    uint64_t word = UINT64_MAX;
    if (at / 8 + sizeof word <= bytes.size) {
        memcpy(&word, (const uint8_t *)bytes.data + at / 8, sizeof word);
    } else {
        for (size_t i = bytes.size; i > at / 8; i--)
            word = word << 8 | ((const uint8_t *)bytes.data)[i - 1];
    }
    return word >> at % 8 & ((UINT64_C(1) << WORD_BITS) - 1);
}

static inline unsigned zeros_before_one(uint64_t word) {
    return (unsigned)__builtin_ctzll(word | UINT64_C(1) << WORD_BITS);
}

static inline size_t take(bit_reader *in, unsigned shift) {
    size_t skipped = 0;
    unsigned zeros = zeros_before_one(in->word);
    while (__builtin_expect(zeros + shift >= in->held, 0)) {
        zeros = (unsigned)ectl_min(zeros, in->held);
        skipped += zeros;
        in->word = bits_at(in->bytes, in->end - in->held + zeros);
        in->end += WORD_BITS - in->held + zeros;
        in->held = WORD_BITS;
        zeros = zeros_before_one(in->word);
    }
    const size_t low = in->word >> (zeros + 1) & ((1U << shift) - 1);
    in->word >>= zeros + 1 + shift;
    in->held -= zeros + 1 + shift;
    return (skipped + zeros) << shift | low;
}

static inline float value_of(size_t code, float weight) {
    return weight * (float)ectl_level_of((int32_t)ectl_min(code, 2 * (size_t)ECTL_LARGEST_LEVEL));
}

size_t ectl_rice_read(ectl_bytes bytes, size_t at, float weight, float *values, size_t count) {
    bit_reader in = {.bytes = bytes, .end = at};
    const unsigned shift = (unsigned)ectl_min(take(&in, 0), LARGEST_SHIFT);
    const unsigned gaps = (unsigned)ectl_min(take(&in, 0), LARGEST_SHIFT + 1);
    if (gaps == 0) {
        for (size_t i = 0; i < count; i++)
            values[i] = value_of(take(&in, shift), weight);
        return in.end - in.held;
    }
    memset(values, 0, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        i += take(&in, gaps - 1);
        if (i < count)
            values[i] = value_of(take(&in, shift) + 1, weight);
    }
    return in.end - in.held;
}
