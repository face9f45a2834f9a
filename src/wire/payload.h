/* One vector in a message: where its parts lie. docs/message-format.md is the specification. */
#ifndef ECTL_WIRE_PAYLOAD_H
#define ECTL_WIRE_PAYLOAD_H

#include "wire/ladder.h"

/* The numbers in these two enums are on the wire. */
typedef enum {
    ECTL_DENSE,
    ECTL_SPARSE,
    ECTL_SEEDED, /* sparse, at indices that follow from a seed */
    ECTL_TILED,  /* every entry, as a sign and a level */
    ECTL_LOW_RANK,
    ECTL_ENCODINGS
} ectl_encoding;

ECTL_INLINE bool ectl_lists_entries(ectl_encoding encoding) {
    return encoding == ECTL_SPARSE || encoding == ECTL_SEEDED;
}

typedef enum {
    ECTL_VALUES_FP32,
    ECTL_VALUES_BF16,
    ECTL_VALUES_Q8,
    ECTL_VALUES_Q4,
    ECTL_VALUES_Q2,
    ECTL_VALUES_SIGN,
    ECTL_VALUES_POWERS, /* on the payload's ladder, as is the next */
    ECTL_VALUES_STEPS,
    ECTL_VALUE_FORMATS
} ectl_value_format;

constexpr int ECTL_BATCH = 128; /* sparse entries that are packed together, and share a scale */
constexpr int ECTL_MAX_LOW_BITS = 30;

/* Small enough that work on one tile ends before the prefetches for the next have arrived. */
constexpr int ECTL_TILE = 512;
constexpr int ECTL_STEP_BITS = 23; /* more steps than that are finer than a float */
constexpr int ECTL_RAW_WIDTH = 32;

typedef struct {
    const uint8_t *data;
    ectl_encoding encoding;
    ectl_value_format format;
    uint64_t dim;
    uint64_t count;
    unsigned width;    /* of a value, in bits; if tiled, the most that a tile may have */
    unsigned low_bits; /* of an index; if seeded, a leaf has 2^low_bits entries */
    ectl_ladder ladder;
    uint64_t seed;
    size_t directory_at; /* seeded: the leaves' counts; tiled: the tiles' shapes */
    size_t values_at;
    size_t lows_at;
    size_t highs_at;
    size_t size;
} ectl_payload;

/* Entries `first` to `first + count - 1` of a sparse or seeded payload. */
typedef struct {
    alignas(64) float value[ECTL_BATCH];
    uint64_t index[ECTL_BATCH + 1]; /* decoding puts UINT64_MAX after the last */
    size_t first;
    size_t count;
} ectl_batch;

/*
 * Where decoding goes on: the next entry, and its place. That is a bit of the highs with `entry`
 * ones before it, or the number of a leaf, or the offset of a tile.
 */
typedef struct {
    size_t entry;
    size_t place;
} ectl_cursor;

/* A tile's codes are a sign and `width - 1` bits of level, counted from ectl_bottom_of(). */
typedef struct {
    unsigned width;    /* 0: all zeros; ECTL_RAW_WIDTH: floats */
    unsigned has_zero; /* for which the bottom level then stands; a bool is slow to pass */
    int32_t top;       /* the highest level; only powers send it */
} ectl_shape;

ECTL_INLINE int32_t ectl_bottom_of(ectl_value_format format, ectl_shape shape) {
    if (format == ECTL_VALUES_STEPS)
        return !shape.has_zero;
    int32_t bottom = shape.top + 1 - (1 << shape.width) / 2;
    return bottom > 0 ? bottom : 0;
}

/* The bits of a sign and a level from 0 to `top`. */
ECTL_INLINE unsigned ectl_code_width(uint32_t top) {
    return 32 - (unsigned)__builtin_clz(top << 1 | 1);
}

ECTL_INLINE size_t ectl_tile_size(size_t count, unsigned width) {
    return ectl_ceil_div(count * width, 8);
}

/* For the formats that need no ladder. */
ECTL_INLINE unsigned ectl_value_bits(ectl_value_format format) {
    return 32U >> format;
}

/* The base and step that precede a batch's values. */
ECTL_INLINE size_t ectl_fit_size(ectl_value_format format) {
    if (format < ECTL_VALUES_Q8 || format > ECTL_VALUES_SIGN)
        return 0;
    return format == ECTL_VALUES_SIGN ? sizeof(float) : 2 * sizeof(float);
}

/* Where the batch after the first `count` values starts, or where those end. */
ECTL_INLINE size_t ectl_values_after(const ectl_payload *payload, size_t count) {
    return payload->values_at + ectl_ceil_div(count, ECTL_BATCH) * ectl_fit_size(payload->format) +
           ectl_ceil_div(count * payload->width, 8);
}

ECTL_INLINE size_t ectl_leaf_count(const ectl_payload *payload) {
    return ectl_ceil_div(payload->dim, (size_t)1 << payload->low_bits);
}

ECTL_INLINE ectl_range ectl_leaf_range(const ectl_payload *payload, size_t leaf) {
    return (ectl_range){leaf << payload->low_bits,
                        ectl_min((leaf + 1) << payload->low_bits, payload->dim)};
}

/* Completes a sparse payload whose values have been laid out. */
ECTL_INLINE ectl_payload ectl_with_indices(ectl_payload payload) {
    const uint64_t count = payload.count;
    if (count == 0)
        return payload;
    /* One more low bit costs `count` bits and halves the zeros in the highs. */
    uint64_t skipped = payload.dim - count;
    while (payload.low_bits < ECTL_MAX_LOW_BITS && skipped >> (payload.low_bits + 1) >= count)
        payload.low_bits++;
    payload.lows_at = ectl_values_after(&payload, count);
    payload.highs_at = payload.lows_at + ectl_ceil_div(count * payload.low_bits, 8);
    payload.size = payload.highs_at + ectl_ceil_div(count + (skipped >> payload.low_bits), 8);
    return payload;
}

/* The bit of the highs that is set for that entry of a sparse payload. */
ECTL_INLINE uint32_t ectl_high_bit(unsigned low_bits, uint64_t entry, uint64_t index) {
    return (uint32_t)(((index - entry) >> low_bits) + entry);
}

/* Only its low bits count. */
ECTL_INLINE int32_t ectl_low_code(uint64_t entry, uint64_t index) {
    return (int32_t)(uint32_t)(index - entry);
}

ECTL_INLINE uint64_t ectl_index_from(unsigned low_bits, uint64_t entry, uint32_t high_bit,
                                     int32_t low_code) {
    return ((high_bit - entry) << low_bits | (uint32_t)low_code) + entry;
}

/* Where the low bits of the batch that starts at this entry lie. */
ECTL_INLINE size_t ectl_lows_from(const ectl_payload *payload, size_t entry) {
    return payload->lows_at + entry / 8 * payload->low_bits;
}

/* These leave `data`, the ladder and the seed empty. A tiled one has the size of its widest. */
ECTL_INLINE ectl_payload ectl_sparse_payload(uint64_t dim, uint64_t count,
                                             ectl_value_format format) {
    return ectl_with_indices((ectl_payload){.encoding = ECTL_SPARSE,
                                            .format = format,
                                            .dim = dim,
                                            .count = count,
                                            .width = ectl_value_bits(format)});
}

ectl_payload ectl_dense_payload(uint64_t dim);
ectl_payload ectl_low_rank_payload(uint64_t dim); /* without its sizes */
ectl_payload ectl_rounded_sparse_payload(uint64_t dim, uint64_t count, unsigned width);
ectl_payload ectl_seeded_payload(uint64_t dim, uint64_t count);
ectl_payload ectl_tiled_payload(uint64_t dim, ectl_value_format format, unsigned width);

ECTL_INLINE ectl_payload ectl_empty_payload(uint64_t dim) {
    return ectl_sparse_payload(dim, 0, ECTL_VALUES_FP32);
}

/* The bytes that go to saying which entries these are. */
size_t ectl_index_size(const ectl_payload *payload);

/* Writes the ladder or the seed, with which the payload starts. */
void ectl_payload_write_preamble(const ectl_payload *payload, uint8_t *target);

/*
 * Completes a payload of which `data`, `encoding`, `format`, `dim` and `count` are set, reading at
 * most `available` bytes. If they are too few, its size exceeds them. Returns NULL, or what is
 * invalid.
 */
const char *ectl_payload_open(ectl_payload *payload, size_t available);

#endif
