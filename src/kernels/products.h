/*
 * The work on a whole panel, for a CPU. Each lane adds up its own sum, in order, so no width
 * changes a result. A GPU has these routines a second time, for a block of threads.
 */
#ifndef ECTL_KERNELS_PRODUCTS_H
#define ECTL_KERNELS_PRODUCTS_H

#include "kernels/pairs.h"
#include "kernels/peak.h"

typedef enum { OF_FLOATS, OF_PAIRS, OF_LEVELS } product_kind;

constexpr int SUMS_AT_ONCE = 8; /* enough to hide the delay of an addition */

INLINE void store_sum(product_kind kind, const ectl_product *job, char *target, vf sum,
                      size_t lanes) {
    if (kind == OF_LEVELS) {
        prefetch(target, job->target_stride * sizeof(float) * 2 * SUMS_AT_ONCE);
        vf_store(target, vf_flush(vf_load(target, lanes) + job->factor * sum), lanes);
    } else {
        vf_store(target, kind == OF_PAIRS ? sum : vf_flush(sum), LANES);
    }
}

/* That many vectors of as many rows as there are sums for. The last row stands in for more. */
INLINE void multiply_block(product_kind kind, const ectl_product *job, size_t row, size_t column,
                           size_t vectors, size_t lanes) {
    const size_t rows = SUMS_AT_ONCE / vectors;
    const float *lefts[SUMS_AT_ONCE];
    for (size_t i = 0; i < rows; i++)
        lefts[i] = job->left + ectl_min(row + i, job->rows - 1) * job->left_stride;
    vf sums[SUMS_AT_ONCE] = {};
    vi whole_sums[SUMS_AT_ONCE] = {};
    const float *right = job->right + column;
    for (size_t k = job->inner, at = 0; k > 0;
         k--, at += job->left_step, right += job->right_stride) {
        UNROLL(8)
        for (size_t i = 0; i < SUMS_AT_ONCE; i++) {
            int32_t left;
            memcpy(&left, lefts[i / vectors] + at, sizeof left);
            const vi one = vi_all(left);
            const vi other = vi_load(right + i % vectors * LANES, LANES);
            if (kind == OF_PAIRS)
                whole_sums[i] = vi_add_pair_products(whole_sums[i], one, other);
            else if (kind == OF_LEVELS)
                sums[i] = vf_add_exact_product(sums[i], (vf)one, (vf)other);
            else
                sums[i] += (vf)one * (vf)other;
        }
    }
    UNROLL(8)
    for (size_t i = 0; i < SUMS_AT_ONCE; i++) {
        const size_t at = (row + i / vectors) * job->target_stride + column + i % vectors * LANES;
        const vf sum = kind == OF_PAIRS ? __builtin_convertvector(whole_sums[i], vf) : sums[i];
        if (row + i / vectors < job->rows)
            store_sum(kind, job, (char *)job->target + at * sizeof(float), sum, lanes);
    }
}

INLINE void multiply_as(product_kind kind, const ectl_product job) {
    const size_t width = kind == OF_LEVELS ? job.width : ectl_ceil_div(job.width, LANES) * LANES;
    for (size_t row = 0; row < job.rows; row += SUMS_AT_ONCE) {
        size_t column = 0;
        for (; column + 2 * (size_t)LANES <= width; column += 2 * (size_t)LANES)
            for (size_t i = row; i < ectl_min(row + SUMS_AT_ONCE, job.rows); i += SUMS_AT_ONCE / 2)
                multiply_block(kind, &job, i, column, 2, LANES);
        for (; column < width; column += LANES)
            multiply_block(kind, &job, row, column, 1, ectl_min(width - column, LANES));
    }
}

/* target = left right, in whole vectors, with subnormal results flushed. */
static void multiply(const ectl_product *job) {
    multiply_as(OF_FLOATS, *job);
}

/* The same where each item is a pair. The sums are exact until they become floats. */
static void multiply_pairs(const ectl_product *job) {
    multiply_as(OF_PAIRS, *job);
}

/* For a layer that has been read. A weight times two levels has 22 bits, and so is exact. */
static void add_product(const ectl_product *job) {
    multiply_as(OF_LEVELS, *job);
}

/* Working room for one vector of the crew. */
INLINE int32_t (*own_runs(ectl_panel_room *room)) [ECTL_RUN_ROOM] { return room->decoded.runs; }

static ectl_key panel_peak(const ectl_panel_job *job, const ectl_panel_room *room) {
    return peak(room->values, ECTL_FP32, job->rows * job->columns);
}

INLINE void round_rows(const ectl_panel_job *job, ectl_panel_room *room, float factor, size_t row,
                       bool has_next) {
    const size_t columns = job->columns;
    const size_t padded = ectl_padded(columns);
    const float *values = room->values + row * columns;
    uint16_t *row_wise = (uint16_t *)room->row_wise + row * padded;
    float *column_wise = room->column_wise + row / 2 * column_wise_stride(columns);
    EACH_VECTOR(columns, {
        const vi upper = nearest_16(factor * vf_load(values + i, lanes));
        const vi lower =
            has_next ? nearest_16(factor * vf_load(values + columns + i, lanes)) : vi_all(0);
        vi_store_16(row_wise + i, upper);
        vi_store_16(row_wise + padded + i, lower);
        vi_store(column_wise + i, upper | (vi)((vu)lower << 16), LANES);
    });
}

/* Fills `row_wise` and `column_wise` with the values times the factor. */
static void round_panel(const ectl_panel_job *job, ectl_panel_room *room, float factor) {
    size_t row = 0;
    for (; row + 1 < job->rows; row += 2)
        round_rows(job, room, factor, row, true);
    if (row < job->rows)
        round_rows(job, room, factor, row, false);
}

INLINE void transpose_rows(const float *restrict source, size_t source_stride, size_t rows,
                           size_t columns, float *restrict target, size_t target_stride) {
    typedef int32_t __attribute__((vector_size(16), aligned(4), may_alias)) four;
    size_t j = 0;
    for (; rows == 4 && j + 4 <= columns; j += 4) {
        four in[4];
        for (size_t i = 0; i < 4; i++)
            in[i] = *(const four *)(source + i * source_stride + j);
        for (size_t turn = 0; turn < 2; turn++) {
            const four a = in[0];
            const four b = in[1];
            const four c = in[2];
            const four d = in[3];
            in[0] = (four){a[0], c[0], a[1], c[1]};
            in[1] = (four){a[2], c[2], a[3], c[3]};
            in[2] = (four){b[0], d[0], b[1], d[1]};
            in[3] = (four){b[2], d[2], b[3], d[3]};
        }
        for (size_t i = 0; i < 4; i++)
            *(four *)(target + (j + i) * target_stride) = in[i];
    }
    for (; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            memcpy(target + j * target_stride + i, source + i * source_stride + j, sizeof(float));
}

/* target[j][i] = source[i][j], for items of 32 bits. */
static void transpose(const float *source, size_t source_stride, size_t rows, size_t columns,
                      float *target, size_t target_stride) {
    for (size_t i = 0; i < rows; i += 4)
        transpose_rows(source + i * source_stride, source_stride, ectl_min(rows - i, 4), columns,
                       target + i, target_stride);
}

/* Zeros follow the bytes that are used. */
static void copy_layer(const uint8_t *bytes, size_t used, uint8_t *target, size_t size) {
    memcpy(target, bytes, used);
    memset(target + used, 0, size - used);
}

#endif
