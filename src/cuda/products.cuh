/* The routines of kernels/products.h for a crew. Each starts and ends with a meeting. */
#ifndef ECTL_CUDA_PRODUCTS_CUH
#define ECTL_CUDA_PRODUCTS_CUH

#include "cuda/scans.cuh"

#include "kernels/pairs.h"

struct panel_room {
    ectl_panel_room usual;
    int32_t runs[CREW][4][ECTL_RUN_ROOM];
};

INLINE int32_t (*own_runs(ectl_panel_room *room))
    [ECTL_RUN_ROOM] { return ((panel_room *)room)->runs[place_in_crew()]; }

/* Whatever writes the panel's values finds their peak on the way. */
__shared__ ectl_key peaks_of_warps[CREW_THREADS / WARP];

INLINE void note_peak(ectl_key own) {
    own = warp_max(own);
    if (threadIdx.x % WARP == 0)
        peaks_of_warps[threadIdx.x / WARP] = own;
    crew_meets();
}

INLINE ectl_key panel_peak(const ectl_panel_job *, const ectl_panel_room *) {
    ectl_key peak = 0;
    for (const ectl_key each : peaks_of_warps)
        peak = max(peak, each);
    return peak;
}

INLINE int32_t low_of(int32_t pair) {
    return (int16_t)pair;
}

INLINE int32_t high_of(int32_t pair) {
    return pair >> 16;
}

/* A thread takes one sum at a time, in order. */
template <class Number, class Item, class Term, class Finish>
INLINE void sum_each(const ectl_product job, unsigned width, Term term, Finish finish) {
    constexpr int AT_ONCE = 8;
    const unsigned inner = (unsigned)job.inner;
    for (unsigned i = threadIdx.x; i < (unsigned)job.rows * width; i += CREW_THREADS) {
        const Item *left = (const Item *)job.left + i / width * job.left_stride;
        const Item *right = (const Item *)job.right + i % width;
        Number sum = 0;
        const auto add_next = [&] {
            sum += term(*left, *right);
            left += job.left_step;
            right += job.right_stride;
        };
        unsigned k = 0;
        for (; k + AT_ONCE <= inner; k += AT_ONCE)
            EACH (j, AT_ONCE)
                add_next();
        for (; k < inner; k++)
            add_next();
        finish(((float *)job.target)[i / width * job.target_stride + i % width], sum);
    }
}

INLINE float float_term(float one, float other) {
    return one * other;
}

CALLED void multiply(const ectl_product *job) {
    crew_meets();
    sum_each<float, float>(*job, (unsigned)ectl_padded(job->width), float_term,
                           [](float &target, float sum) { target = vf_flush(sum)[0]; });
    crew_meets();
}

CALLED void add_product(const ectl_product *job) {
    const float factor = job->factor;
    ectl_key peak = 0;
    crew_meets();
    sum_each<float, float>(*job, (unsigned)job->width, float_term, [&](float &target, float sum) {
        target = taken_in(target, factor, sum)[0];
        peak = max(peak, ectl_key_of(target));
    });
    note_peak(peak);
}

/* The lines of a matrix of pairs: its rows if it is on the left, and else its columns. */
struct lines {
    const int32_t *data;
    unsigned count;
    unsigned apart;
    unsigned step; /* within one */
    unsigned apart_in_target;
};

constexpr unsigned FEW_LINES = 16;
constexpr unsigned STAGED_PAIRS = 128;
constexpr unsigned PAIRS_AT_ONCE = 8;

struct alignas(16) four_words {
    int32_t word[4];
};

/* Rows are padded to whole sectors. */
INLINE void load_pairs(const lines &from, unsigned line, unsigned first, unsigned inner,
                       int32_t (&pairs)[PAIRS_AT_ONCE]) {
    const int32_t *place = from.data + (line * from.apart + first * from.step);
    if (from.step > 1) {
        EACH (k, PAIRS_AT_ONCE)
            pairs[k] = first + k < inner ? place[(size_t)k * from.step] : 0;
        return;
    }
    EACH (k, PAIRS_AT_ONCE / 4) {
        const four_words four = first < inner ? ((const four_words *)place)[k] : four_words{};
        EACH (j, 4)
            pairs[4 * k + j] = four.word[j];
    }
}

/* A thread has one of the many lines, and all read a few of the others from shared memory. */
INLINE void multiply_lines(const lines many, const lines few, unsigned inner, float *target) {
    alignas(16) __shared__ int32_t staged[STAGED_PAIRS][2][FEW_LINES];
    const unsigned turns = (many.count + CREW_THREADS - 1) / CREW_THREADS;
    for (unsigned turn = 0; turn < turns * ((few.count + FEW_LINES - 1) / FEW_LINES); turn++) {
        const unsigned own = turn % turns * CREW_THREADS + threadIdx.x;
        const unsigned first = turn / turns * FEW_LINES;
        const unsigned own_inner = own < many.count ? inner : 0;
        int32_t sums[FEW_LINES] = {};
        int32_t next[PAIRS_AT_ONCE];
        load_pairs(many, own, 0, own_inner, next);
        for (unsigned begin = 0; begin < inner; begin += STAGED_PAIRS) {
            crew_meets();
            EACH (i, STAGED_PAIRS / CREW) {
                const unsigned k = i * CREW + threadIdx.x / FEW_LINES;
                const unsigned line = first + threadIdx.x % FEW_LINES;
                const int32_t pair = begin + k < inner && line < few.count
                                         ? few.data[line * few.apart + (begin + k) * few.step]
                                         : 0;
                staged[k][0][line - first] = low_of(pair);
                staged[k][1][line - first] = high_of(pair);
            }
            crew_meets();
            for (unsigned k = 0; k < STAGED_PAIRS && begin + k < own_inner; k += PAIRS_AT_ONCE) {
                int32_t pairs[PAIRS_AT_ONCE];
                EACH (i, PAIRS_AT_ONCE)
                    pairs[i] = next[i];
                load_pairs(many, own, begin + k + PAIRS_AT_ONCE, inner, next);
                EACH (i, PAIRS_AT_ONCE)
                    EACH (j, FEW_LINES)
                        sums[j] += low_of(pairs[i]) * staged[k + i][0][j] +
                                   high_of(pairs[i]) * staged[k + i][1][j];
            }
        }
        EACH (j, FEW_LINES)
            if (own < many.count && first + j < few.count)
                target[own * many.apart_in_target + (first + j) * few.apart_in_target] =
                    (float)sums[j];
    }
}

CALLED void multiply_pairs(const ectl_product *job) {
    const lines rows = {(const int32_t *)job->left, (unsigned)job->rows, (unsigned)job->left_stride,
                        (unsigned)job->left_step, (unsigned)job->target_stride};
    const lines columns = {(const int32_t *)job->right, (unsigned)ectl_padded(job->width), 1,
                           (unsigned)job->right_stride, 1};
    const bool tall = rows.count > columns.count;
    crew_meets();
    if (max(rows.count, columns.count) > WARP)
        multiply_lines(tall ? rows : columns, tall ? columns : rows, (unsigned)job->inner,
                       (float *)job->target);
    else
        sum_each<int32_t, int32_t>(
            *job, columns.count,
            [](int32_t a, int32_t b) { return low_of(a) * low_of(b) + high_of(a) * high_of(b); },
            [](float &target, int32_t sum) { target = (float)sum; });
    crew_meets();
}

/* A thread takes squares of two rows and two columns. */
INLINE void round_panel(const ectl_panel_job *job, ectl_panel_room *room, float factor) {
    constexpr int AT_ONCE = 4;
    const unsigned rows = (unsigned)job->rows;
    const unsigned columns = (unsigned)job->columns;
    const unsigned across = (unsigned)ectl_padded(columns) / 2;
    const unsigned stride = (unsigned)column_wise_stride(columns);
    uint32_t *of_rows = (uint32_t *)room->row_wise;
    uint32_t *of_columns = (uint32_t *)room->column_wise;
    for (unsigned first = threadIdx.x; first < (rows + 1) / 2 * across;
         first += AT_ONCE * CREW_THREADS) {
        uint32_t square[AT_ONCE][2][2];
        EACH (k, AT_ONCE)
            EACH (j, 4) {
                const unsigned row = (first + k * CREW_THREADS) / across * 2 + j / 2;
                const unsigned column = (first + k * CREW_THREADS) % across * 2 + j % 2;
                const unsigned at = row * columns + column;
                const float value = row < rows && column < columns ? room->values[at] : 0;
                square[k][j / 2][j % 2] = (uint32_t)nearest_16(factor * value)[0];
            }
        EACH (k, AT_ONCE) {
            const unsigned down = (first + k * CREW_THREADS) / across;
            const unsigned along = (first + k * CREW_THREADS) % across;
            EACH (j, 2) {
                const unsigned in_row = (2 * down + j) * across + along;
                const unsigned in_column = down * stride + 2 * along + j;
                if (2 * down >= rows)
                    continue;
                of_rows[in_row] = square[k][j][0] | square[k][j][1] << 16;
                of_columns[in_column] = square[k][0][j] | square[k][1][j] << 16;
            }
        }
    }
    crew_meets();
}

CALLED void transpose(const float *source, size_t source_stride, size_t rows, size_t columns,
                      float *target, size_t target_stride) {
    constexpr int AT_ONCE = 4;
    const unsigned down = (unsigned)rows;
    const unsigned count = down * (unsigned)columns;
    crew_meets();
    for (unsigned first = threadIdx.x; first < count; first += AT_ONCE * CREW_THREADS) {
        int32_t items[AT_ONCE];
        unsigned places[AT_ONCE];
        EACH (k, AT_ONCE) {
            const unsigned i = min(first + k * CREW_THREADS, count - 1);
            const unsigned place = i % down * (unsigned)source_stride + i / down;
            items[k] = ((const any_word *)source)[place];
            places[k] = i / down * (unsigned)target_stride + i % down;
        }
        EACH (k, AT_ONCE)
            if (first + k * CREW_THREADS < count)
                ((any_word *)target)[places[k]] = items[k];
    }
    crew_meets();
}

INLINE void copy_layer(const uint8_t *bytes, size_t used, uint8_t *target, size_t size) {
    crew_meets();
    for (size_t i = threadIdx.x; i < size; i += CREW_THREADS)
        target[i] = i < used ? bytes[i] : 0;
    crew_meets();
}

#endif
