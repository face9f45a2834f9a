/* The limits of a low-rank panel and its layers, and what the kernels for them work on. */
#ifndef ECTL_KERNELS_LAYERS_H
#define ECTL_KERNELS_LAYERS_H

#include "base/numbers.h"

constexpr int ECTL_PANEL_SHORT_SIDE = 256;
constexpr int ECTL_PANEL_LONG_SIDE = 1024;
constexpr int ECTL_PANEL_ENTRIES = 1 << 16;
constexpr int ECTL_PANEL_LAYERS = 64;
constexpr int ECTL_LAYER_RANK = 32;
constexpr int ECTL_LAYER_BYTES = 1 << 16;
/* So that no sum of products passes 2^120. */
constexpr int ECTL_KEY_WEIGHT_LIMIT = ECTL_KEY_OF_POWER(95);
constexpr int ECTL_LARGEST_LEVEL = 127; /* in a factor */
constexpr int ECTL_LARGEST_SHIFT = 10;  /* of a Rice code */

/* A layer starts with its rank, and a bf16 weight for each product. The codes follow. */
ECTL_INLINE size_t ectl_layer_codes_at(size_t rank) {
    return 1 + 2 * rank;
}

ECTL_INLINE float ectl_weight_of(const uint8_t *layer, size_t product) {
    uint16_t half;
    memcpy(&half, layer + ectl_layer_codes_at(product), sizeof half);
    const uint32_t bits = (uint32_t)half << 16;
    float weight;
    memcpy(&weight, &bits, sizeof weight);
    return weight;
}

/* The bits that a count of up to `most`, which is not 0, takes. */
ECTL_INLINE unsigned ectl_count_bits(size_t most) {
    unsigned bits = 1;
    while (most >> bits)
        bits++;
    return bits;
}

/* Rows of working arrays are padded to whole vectors of any width, so that loops have no tails. */
constexpr int ECTL_WIDEST_VECTOR = 16;

ECTL_INLINE size_t ectl_padded(size_t count) {
    return ectl_ceil_div(count, ECTL_WIDEST_VECTOR) * ECTL_WIDEST_VECTOR;
}

/*
 * left times right. Their items are 32 bits wide, and strides count items. The rows of `right` are
 * read in whole vectors.
 */
typedef struct {
    size_t rows;
    size_t inner;
    size_t width;
    const float *left;
    size_t left_stride; /* to its next row */
    size_t left_step;   /* to its next column */
    const float *right;
    size_t right_stride;
    void *target;
    size_t target_stride;
    float factor; /* for add_product(): target += factor left right */
} ectl_product;

constexpr int ECTL_FACTOR_ROOM = ECTL_LAYER_RANK * ECTL_PANEL_LONG_SIDE;
constexpr int ECTL_LONGEST_SIDES = ECTL_PANEL_LONG_SIDE + ECTL_PANEL_ENTRIES / ECTL_PANEL_LONG_SIDE;
constexpr int ECTL_RUN_ROOM = ECTL_PANEL_LONG_SIDE + 5 * ECTL_WIDEST_VECTOR;
/* A factor takes under 12 bits for each code. */
constexpr int ECTL_PIECE_WORDS = ECTL_PANEL_LONG_SIDE / 2;

typedef struct {
    /* The left ones, times their weights, and then the right ones. Each is a padded row. */
    alignas(64) float factors[ECTL_LAYER_RANK * (ECTL_LONGEST_SIDES + 2 * ECTL_WIDEST_VECTOR)];
    alignas(64) int32_t runs[4][ECTL_RUN_ROOM];
} ectl_decoded_layer;

typedef struct {
    size_t rows;
    size_t columns;
    size_t layers;
    size_t size; /* of a layer */
    uint32_t seed;
    double scale; /* the layers stand for the panel times this */
} ectl_panel_job;

ECTL_INLINE uint32_t ectl_panel_seed(uint64_t step_seed, size_t number) {
    return (uint32_t)((step_seed + number) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The encoder's working memory, of which a small panel touches little. */
typedef struct {
    /* The panel's rows, end to end. They do not last. */
    alignas(64) float values[ECTL_PANEL_ENTRIES];

    /* The same in 16 bits, with two neighbours in each item: of a row, and of a column. */
    alignas(64) float row_wise[(ECTL_PANEL_ENTRIES + 16 * ECTL_PANEL_LONG_SIDE) / 2];
    alignas(64) float column_wise[(ECTL_PANEL_ENTRIES + 34 * ECTL_PANEL_LONG_SIDE) / 2];

    alignas(64) float factors[3][ECTL_FACTOR_ROOM];
    alignas(64) float narrow[2][ECTL_FACTOR_ROOM / 2];
    alignas(64) float squares[4][ECTL_LAYER_RANK * ECTL_LAYER_RANK];
    alignas(64) float elimination[ECTL_LAYER_RANK][2 * ECTL_LAYER_RANK];
    ectl_decoded_layer decoded;
    alignas(64) int32_t pieces[ECTL_LAYER_RANK][ECTL_PIECE_WORDS]; /* each factor's bits */
    alignas(64) uint8_t bytes[ECTL_LAYER_BYTES + sizeof(uint64_t)];
} ectl_panel_room;

#endif
