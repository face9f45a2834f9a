/* Reads Rice codes one at a time, on a CPU or a GPU. */
#ifndef ECTL_WIRE_RICE_READER_H
#define ECTL_WIRE_RICE_READER_H

#include "wire/rice.h"

enum { ECTL_LARGEST_SHIFT = 10, ECTL_WORD_BITS = 56 };

/* `word` has the `held` bits before `end`, and zeros above them. */
typedef struct {
    ectl_bytes bytes;
    size_t end;
    uint64_t word;
    unsigned held;
} ectl_bit_reader;

ECTL_INLINE uint64_t ectl_word_at(const uint8_t *place) {
#ifdef __CUDA_ARCH__ /* which would copy byte by byte. Its payloads are padded to whole words. */
    const unsigned skipped = (unsigned)((uintptr_t)place % 8);
    const uint64_t *words = (const uint64_t *)(place - skipped);
    return skipped ? words[0] >> 8 * skipped | words[1] << (64 - 8 * skipped) : words[0];
#else
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
#endif
}

/* Bits past the end count as ones. */
ECTL_INLINE ectl_bit_reader ectl_bits_from(ectl_bytes bytes, size_t at) {
    const uint8_t *data = (const uint8_t *)bytes.data;
    uint64_t word = UINT64_MAX;
    if (at / 8 + sizeof word <= bytes.size) {
        word = ectl_word_at(data + at / 8);
    } else {
        for (size_t i = bytes.size; i > at / 8; i--)
            word = word << 8 | data[i - 1];
    }
    word = word >> at % 8 & ((UINT64_C(1) << ECTL_WORD_BITS) - 1);
    return (ectl_bit_reader){bytes, at + ECTL_WORD_BITS, word, ECTL_WORD_BITS};
}

ECTL_INLINE size_t ectl_next_bit(const ectl_bit_reader *in) {
    return in->end - in->held;
}

ECTL_INLINE unsigned ectl_zeros_before_one(uint64_t word) {
    word |= UINT64_C(1) << ECTL_WORD_BITS;
#ifdef __CUDA_ARCH__
    return (unsigned)__ffsll((long long)word) - 1;
#else
    return (unsigned)__builtin_ctzll(word);
#endif
}

ECTL_INLINE size_t ectl_take(ectl_bit_reader *in, unsigned shift) {
    size_t skipped = 0;
    unsigned zeros = ectl_zeros_before_one(in->word);
    while (__builtin_expect(zeros + shift >= in->held, 0)) {
        zeros = (unsigned)ectl_min(zeros, in->held);
        skipped += zeros;
        *in = ectl_bits_from(in->bytes, ectl_next_bit(in) + zeros);
        zeros = ectl_zeros_before_one(in->word);
    }
    const size_t low = in->word >> (zeros + 1) & ((1U << shift) - 1);
    in->word >>= zeros + 1 + shift;
    in->held -= zeros + 1 + shift;
    return (skipped + zeros) << shift | low;
}

/* With which a factor starts. */
ECTL_INLINE ectl_rice ectl_take_heading(ectl_bit_reader *in) {
    const unsigned value_shift = (unsigned)ectl_min(ectl_take(in, 0), ECTL_LARGEST_SHIFT);
    const unsigned gaps = (unsigned)ectl_min(ectl_take(in, 0), ECTL_LARGEST_SHIFT + 1);
    return (ectl_rice){value_shift, gaps, 0};
}

ECTL_INLINE int32_t ectl_level_read(size_t code) {
    return ectl_level_of((int32_t)ectl_min(code, 2 * (size_t)ECTL_LARGEST_LEVEL));
}

#endif
