/* The inner loops. Each is written once over the vector layer and compiled per instruction set. */
#ifndef ECTL_KERNELS_KERNELS_H
#define ECTL_KERNELS_KERNELS_H

#include "base/numbers.h"
#include "econtrol.h"
#include "kernels/layers.h"
#include "wire/payload.h"

/* Kernels that left-pack store whole vectors, so their targets need this many spare items. */
constexpr int ECTL_SLACK = 16;

/* A stretch of the vector for the client's rule. A state vector that is not kept is NULL. */
typedef struct {
    size_t count;
    const void *g;
    ectl_dtype dtype;
    bool screened; /* g is known to be within its limit */
    const float *e;
    const float *h;
    float *new_e;
    void *v; /* what the compressor is given */
    float eta;
} ectl_stretch;

constexpr int ECTL_GRADIENT_TOO_LARGE = 1;
constexpr int ECTL_STATE_TOO_LARGE = 2;
constexpr int ECTL_VALUE_TOO_LARGE = 4;

/* Separates the entries to keep: all above `key`, and the first `ties` that equal it. */
typedef struct {
    ectl_key key;
    size_t ties;
} ectl_cut;

typedef struct {
    size_t above;
    size_t equal;
} ectl_tally;

/* Values with their offsets from the start of a span. */
typedef struct {
    float *values;
    uint16_t *offsets;
} ectl_entries;

/* Memory for a kernel to prefetch while it works on something else. */
typedef struct {
    const void *data;
    size_t item_size;
} ectl_upcoming;

/* Philox's key, and the upper half of its counter. */
typedef struct {
    uint64_t key;
    uint64_t branch;
} ectl_stream;

/* Random numbers come in blocks of this many, or of that many independent 64-bit ones. */
constexpr int ECTL_DRAWN = 128;
constexpr int ECTL_DRAWN_WIDE = 32;

ECTL_INLINE uint64_t ectl_wide_number(const uint32_t *blocks, size_t i) {
    uint64_t number;
    memcpy(&number, blocks + i / ECTL_DRAWN_WIDE * ECTL_DRAWN + i % ECTL_DRAWN_WIDE * 2, 8);
    return number;
}

ECTL_INLINE uint64_t ectl_below(uint64_t wide_number, uint64_t limit) {
    return (uint64_t)((unsigned __int128)wide_number * limit >> 64);
}

constexpr int ECTL_LEAVES_AT_ONCE = 16;

/* The entries of neighbouring leaves of one length: entry j has j + free_before[j] places before
 * it. */
typedef struct {
    alignas(64) int32_t free_before[ECTL_BATCH][ECTL_LEAVES_AT_ONCE];
    ectl_range leaves;
} ectl_subsets;

/* How values are put on a ladder. Steps need only the first field. */
typedef struct {
    ectl_ladder ladder;
    int32_t top; /* the highest level */
    double levels_per_binade;
    double lowest_binade;
    bool random;
    ectl_stream stream;
} ectl_rounding;

/* Up to a tile of values to round. `codes` has room for whole vectors. */
typedef struct {
    const float *values;
    size_t count;
    uint64_t first; /* their place in the random numbers: a multiple of ECTL_DRAWN */
    int32_t *codes;
    ectl_upcoming upcoming;
} ectl_piece;

typedef ectl_shape ectl_rounder(const ectl_rounding *how, ectl_rungs *table,
                                const ectl_piece *piece);

typedef struct {
    const char *name;

    /* peak.h and dense.h */
    ectl_key (*peak)(const void *data, ectl_dtype dtype, size_t count);
    bool (*exceeds)(const float *values, size_t count, ectl_key key);
    void (*add_scaled)(void *target, const void *source, float factor, size_t count);
    void (*add_to_output)(void *target, ectl_dtype dtype, const float *source, float factor,
                          size_t count);
    void (*clear)(float *values, size_t count);
    size_t (*add_entries)(const ectl_batch *batch, size_t entry, ectl_range range, float factor,
                          float *target);
    void (*scale)(float *values, float factor, size_t count);
    uint32_t (*checksum)(const void *data, size_t size, size_t first_word, void *copy);

    /* rule_loops.h */
    void (*filter)(const void *g, ectl_dtype dtype, const float *old, float weight, float *filtered,
                   size_t count);
    unsigned (*advance)(const ectl_stretch *stretch);
    size_t (*take_in)(const ectl_batch *m, size_t entry, ectl_range range, void *e, void *h,
                      float beta);
    void (*replay)(const ectl_stretch *stretch);
    void (*combine)(float *mean_m, float *h, float beta, void *direction, ectl_dtype dtype,
                    size_t count);
    void (*combine_past_cache)(float *mean_m, float *h, float beta, float *direction, size_t count);

    /* select.h */
    ectl_tally (*tally)(const float *values, size_t count, ectl_key key);
    ectl_cut (*find_cut)(const float *values, size_t count, size_t keep, float *scratch);
    size_t (*collect)(const float *values, size_t count, ectl_key floor, size_t first_offset,
                      ectl_entries found, ectl_upcoming upcoming);
    size_t (*keep)(ectl_entries from, size_t count, ectl_cut *cut, ectl_entries to);

    /* indices.h and index_check.h */
    void (*append)(ectl_batch *batch, uint64_t span_begin, ectl_entries entries, size_t count);
    void (*pack_indices)(const ectl_payload *payload, const ectl_batch *batch, uint8_t *lows,
                         uint64_t *highs);
    void (*unpack_indices)(const ectl_payload *payload, ectl_cursor *cursor, ectl_batch *batch);
    void (*skip_indices)(const ectl_payload *payload, ectl_cursor *cursor, uint64_t index);
    bool (*indices_are_sound)(const ectl_payload *payload);

    /* values.h */
    void (*pack_values)(const ectl_payload *payload, const ectl_rounding *how, ectl_rungs *table,
                        size_t first, size_t count, const float *values, uint8_t *target);
    void (*unpack_values)(const ectl_payload *payload, ectl_rungs *table, size_t first,
                          size_t count, float *values);
    ectl_key (*peak_of_values)(const ectl_payload *payload);

    /* random.h and subsets.h */
    void (*draw)(ectl_stream stream, uint64_t first_block, size_t blocks, uint32_t *numbers);
    void (*draw_subsets)(ectl_stream stream, uint32_t length, const int32_t *counts,
                         ectl_subsets *subsets);

    /* norms.h */
    double (*norm)(const float *values, size_t count, double p);

    /* rounding.h */
    ectl_rounder *round_to_powers;
    ectl_rounder *round_to_steps;
    ectl_rounder *round_to_signs;

    /* tiles.h */
    void (*pack_tile)(ectl_value_format format, ectl_shape shape, int32_t *codes, size_t count,
                      uint8_t *target);
    void (*unpack_tile)(ectl_value_format format, ectl_shape shape, const uint8_t *source,
                        size_t count, ectl_rungs *table, float *values, bool past_cache);

    /* factor_reader.h, products.h and panel_encoder.h */
    ectl_product (*read_layer)(const uint8_t *layer, size_t size, size_t rows, size_t columns,
                               ectl_decoded_layer *room);
    void (*add_product)(const ectl_product *job);
    void (*encode_panel)(const ectl_panel_job *job, ectl_panel_room *room, uint8_t *target);
} ectl_kernels;

/* NULL picks the fastest. Returns NULL for a set that this CPU does not run. */
const ectl_kernels *ectl_kernels_named(const char *isa);

/* Moves a pointer into a list of inputs or outputs, and its first index, to the index's array. */
#define ECTL_MOVE_TO(array, begin, index)                                                          \
    do {                                                                                           \
        while ((index) < (begin))                                                                  \
            (begin) -= (--(array))->length;                                                        \
        while ((index) >= (begin) + (array)->length)                                               \
            (begin) += (array)++->length;                                                          \
    } while (0)

ECTL_INLINE size_t ectl_dtype_size(ectl_dtype dtype) {
    return dtype == ECTL_FP32 ? 4 : 2;
}

#endif
