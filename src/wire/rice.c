#include "wire/rice_reader.h"

/* About the best for numbers that fall off evenly from 0. */
static unsigned shift_for(size_t total, size_t count) {
    unsigned shift = 0;
    while (shift < ECTL_LARGEST_SHIFT && 10 * total > count * ((24U << shift) - 5))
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
    if (__builtin_expect(out->held + shift >= ECTL_WORD_BITS, 0)) {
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

static inline float value_of(size_t code, float weight) {
    return weight * (float)ectl_level_read(code);
}

size_t ectl_rice_read(ectl_bytes bytes, size_t at, float weight, float *values, size_t count) {
    ectl_bit_reader in = ectl_bits_from(bytes, at);
    const ectl_rice how = ectl_take_heading(&in);
    if (how.gaps == 0) {
        for (size_t i = 0; i < count; i++)
            values[i] = value_of(ectl_take(&in, how.value_shift), weight);
        return ectl_next_bit(&in);
    }
    memset(values, 0, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        i += ectl_take(&in, how.gaps - 1);
        if (i < count)
            values[i] = value_of(ectl_take(&in, how.value_shift) + 1, weight);
    }
    return ectl_next_bit(&in);
}
