/* A layer of a low-rank panel: half a warp reads its levels, and a block then adds their products.
 */
#ifndef ECTL_CUDA_LAYERS_CUH
#define ECTL_CUDA_LAYERS_CUH

#include "cuda/arrays.cuh"

#include "kernels/factor_reader.h"

ECTL_INLINE unsigned in_whole_words(size_t levels) {
    return (unsigned)ectl_ceil_div(levels, 4) * 4;
}

/* The levels follow it: a left factor, its right one, the next left one and so on. */
struct alignas(16) open_layer {
    ectl_panel panel;
    unsigned rank;
    float factor;
    float weights[ECTL_LAYER_RANK];
};

ECTL_INLINE size_t open_layer_size(size_t rows, size_t columns) {
    const size_t levels = ectl_min(ectl_min(rows, columns), ECTL_LAYER_RANK) *
                          (in_whole_words(rows) + in_whole_words(columns));
    return sizeof(open_layer) + ectl_ceil_div(levels, alignof(open_layer)) * alignof(open_layer);
}

/* For the first vector of a block. `bytes` is NULL for a layer that the panel lacks. */
INLINE void read_levels(const ectl_panel &panel, const uint8_t *bytes, float factor,
                        open_layer *target) {
    __shared__ int32_t runs[3][ECTL_RUN_ROOM];
    const unsigned rank = bytes ? *bytes : 0;
    if (is_first_lane()) {
        target->panel = panel;
        target->rank = rank;
        target->factor = factor;
    }
    for (unsigned i = own_lane(); i < rank; i += LANES)
        target->weights[i] = ectl_weight_of(bytes, i);
    const unsigned left = in_whole_words(panel.rows);
    const unsigned pair = left + in_whole_words(panel.columns);
    layer_reader in = {bytes, panel.layering.size, 8 * ectl_layer_codes_at(rank)};
    for (unsigned i = 0; i < 2 * rank; i++) {
        const unsigned count = (unsigned)(i < rank ? panel.rows : panel.columns);
        int8_t *levels = (int8_t *)(target + 1) + (i < rank ? i * pair : (i - rank) * pair + left);
        read_factor(&in, count, 1, runs, (float *)runs[0]);
        for (unsigned at = 4 * own_lane(); at < count; at += 4 * LANES) {
            uint32_t word = 0;
            EACH (k, 4)
                word |= (uint32_t)(uint8_t)(int32_t)((const float *)runs[0])[at + k] << 8 * k;
            *(any_word *)(levels + at) = (int32_t)word;
        }
        lanes_meet();
    }
}

/* A block has a patch of the panel, a warp some of its rows, and a thread a stripe of each. */
constexpr unsigned PATCH_THREADS = 256;
constexpr unsigned OWN_ROWS = 8;
constexpr unsigned OWN_COLUMNS = 4;
constexpr unsigned PATCH_ROWS = PATCH_THREADS / WARP * OWN_ROWS;
constexpr unsigned PATCH_COLUMNS = WARP * OWN_COLUMNS;

typedef float own_entries[OWN_ROWS][OWN_COLUMNS];

struct patch {
    unsigned rows; /* of the panel, as are the next */
    unsigned columns;
    unsigned row;
    unsigned column;

    __device__ patch(const ectl_panel &panel, unsigned number)
        : rows((unsigned)panel.rows), columns((unsigned)panel.columns) {
        const unsigned across = (columns + PATCH_COLUMNS - 1) / PATCH_COLUMNS;
        row = number / across * PATCH_ROWS;
        column = number % across * PATCH_COLUMNS;
    }

    __device__ bool exists() const {
        return row < rows;
    }

    __device__ unsigned own_row(unsigned i) const {
        return row + threadIdx.x / WARP * OWN_ROWS + i;
    }

    /* In a vector that has the panel's first entry there, and its rows that far apart. */
    __device__ stripe<OWN_COLUMNS> stripe_of(unsigned i, uint64_t first, uint64_t stride) const {
        const uint64_t begin = first + own_row(i) * stride;
        return {begin + column, own_row(i) < rows ? begin + columns : 0};
    }
};

template <unsigned WIDTH> struct alignas(16) staged_factors {
    static constexpr unsigned WORDS = WIDTH / 4;
    static constexpr unsigned TURNS = ECTL_LAYER_RANK * WORDS / PATCH_THREADS;
    float values[ECTL_LAYER_RANK][WIDTH];

    static __device__ unsigned product(unsigned turn) {
        return (turn * PATCH_THREADS + threadIdx.x) / WORDS;
    }

    /* The levels from `begin` of the factors that start at `first`, `pair` apart. */
    static __device__ void fetch(const int8_t *first, unsigned pair, unsigned rank, unsigned begin,
                                 unsigned count, int32_t (&words)[TURNS]) {
        const unsigned i = begin + threadIdx.x % WORDS * 4;
        EACH (turn, TURNS)
            words[turn] = product(turn) < rank && i < count
                              ? *(const any_word *)(first + (product(turn) * pair + i))
                              : 0;
    }

    __device__ void put(const int32_t (&words)[TURNS], unsigned rank, const float *weights) {
        EACH (turn, TURNS) {
            if (product(turn) >= rank)
                continue;
            const float weight = weights ? weights[product(turn)] : 1;
            EACH (i, 4)
                values[product(turn)][threadIdx.x % WORDS * 4 + i] =
                    weight * (float)(int8_t)(words[turn] >> 8 * i);
        }
    }
};

/* A weight and two levels have 22 bits, so their product is exact, and fusing changes no sum. */
INLINE void add_layer(const open_layer *layer, patch at, float factor, own_entries &m) {
    __shared__ staged_factors<PATCH_ROWS> left;
    __shared__ staged_factors<PATCH_COLUMNS> right;
    const unsigned rank = layer->rank;
    if (rank == 0)
        return;
    factor *= layer->factor;
    const int8_t *levels = (const int8_t *)(layer + 1);
    const unsigned pair = in_whole_words(at.rows) + in_whole_words(at.columns);
    int32_t left_words[staged_factors<PATCH_ROWS>::TURNS];
    int32_t right_words[staged_factors<PATCH_COLUMNS>::TURNS];
    left.fetch(levels, pair, rank, at.row, at.rows, left_words);
    right.fetch(levels + in_whole_words(at.rows), pair, rank, at.column, at.columns, right_words);
    __syncthreads();
    left.put(left_words, rank, layer->weights);
    right.put(right_words, rank, nullptr);
    __syncthreads();
    if (at.own_row(0) >= at.rows)
        return;
    own_entries sums = {};
    for (unsigned k = 0; k < rank; k++)
        EACH (i, OWN_ROWS)
            EACH (j, OWN_COLUMNS)
                sums[i][j] = fmaf(left.values[k][threadIdx.x / WARP * OWN_ROWS + i],
                                  right.values[k][j * WARP + threadIdx.x % WARP], sums[i][j]);
    EACH (i, OWN_ROWS)
        EACH (j, OWN_COLUMNS)
            m[i][j] = taken_in(m[i][j], factor, sums[i][j])[0];
}

#endif
