/* The main directions of a rounded panel, by subspace iteration. */
#ifndef ECTL_KERNELS_SUBSPACE_H
#define ECTL_KERNELS_SUBSPACE_H

#include <math.h>

#include "kernels/checksum.h"
#include "kernels/pairs.h"
#include "kernels/peak.h"

/* A matrix in padded rows. If it has pairs, it counts those as items. */
typedef struct {
    float *data;
    size_t rows;
    size_t columns;
    size_t stride;
} grid;

INLINE grid grid_at(float *data, size_t rows, size_t columns) {
    return (grid){data, rows, columns, ectl_padded(columns)};
}

constexpr int AS_IT_IS = 0;
constexpr int LEFT_TRANSPOSED = 1;
constexpr int IN_PAIRS = 2;

ROUTINE grid product_of(unsigned how, grid left, grid right, float *target) {
    const bool turned = how & LEFT_TRANSPOSED;
    const grid result = grid_at(target, turned ? left.columns : left.rows, right.columns);
    const ectl_product job = {result.rows,
                              right.rows,
                              right.columns,
                              left.data,
                              turned ? 1 : left.stride,
                              turned ? left.stride : 1,
                              right.data,
                              right.stride,
                              target,
                              result.stride,
                              1};
    if (how & IN_PAIRS)
        multiply_pairs(&job);
    else
        multiply(&job);
    return result;
}

/* Its padding is zeros. */
ROUTINE grid transposed(grid source, float *target) {
    const grid result = grid_at(target, source.columns, source.rows);
    crew_meets();
    EACH_DEALT (row, result.rows)
        for (size_t i = LANES; i <= ECTL_WIDEST_VECTOR; i += LANES)
            vi_store(target + (row + 1) * result.stride - i, vi_all(0), LANES);
    transpose(source.data, source.stride, source.rows, source.columns, target, result.stride);
    return result;
}

INLINE grid row_wise(const ectl_panel_job *job, ectl_panel_room *room) {
    return (grid){room->row_wise, job->rows, (job->columns + 1) / 2, ectl_padded(job->columns) / 2};
}

INLINE grid column_wise(const ectl_panel_job *job, ectl_panel_room *room) {
    return (grid){room->column_wise, (job->rows + 1) / 2, job->columns,
                  column_wise_stride(job->columns)};
}

/* Of rows that are padded with zeros, in one order on any vector width. */
ROUTINE float dot_product(const float *one, const float *other, size_t count) {
    constexpr int VECTORS = ECTL_WIDEST_VECTOR / LANES;
    vf sums[VECTORS] = {};
    for (size_t at = 0; at < count; at += ECTL_WIDEST_VECTOR)
        for (size_t i = 0; i < VECTORS; i++)
            if (at + i * LANES < count)
                sums[i] +=
                    vf_load(one + at + i * LANES, LANES) * vf_load(other + at + i * LANES, LANES);
    for (size_t half = VECTORS / 2; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            sums[i] += sums[i + half];
    return vf_sum(sums[0]);
}

/*
 * For the Gram matrix of some vectors, the lower triangle that combines them into orthonormal ones.
 * The `ridge` is added to each square as a share of it, so a vector that repeats others shrinks.
 * Elimination turns [gram, I] into [R, inverse of R'], where gram = R' R.
 */
CALLED grid whitener_of(grid gram, float ridge, ectl_panel_room *room) {
    float (*rows)[2 * ECTL_LAYER_RANK] = room->elimination;
    for (size_t i = 0; i < gram.rows && place_in_crew() == 0; i++) {
        const float *squares = gram.data + i * gram.stride;
        const float least = ridge * squares[i];
        float pivot = squares[i] + least;
        for (size_t k = 0; k < i; k++)
            pivot -= rows[k][i] * rows[k][i];
        /* Only rounding leaves less than the ridge, and it would grow from row to row. */
        const float scale = least > 0 && pivot > 0.5F * least ? 1 / sqrtf(pivot) : 0;
        for (size_t j = 0; j < gram.rows; j += LANES) {
            const vi elsewhere = vi_lane_numbers() != (int32_t)(i - j);
            vf upper = vf_load(squares + j, LANES);
            vf inverse = (vf)(~elsewhere & ectl_key_of(1));
            for (size_t k = 0; k < i; k++) {
                upper -= rows[k][i] * vf_load(rows[k] + j, LANES);
                inverse -= rows[k][i] * vf_load(rows[k] + ECTL_LAYER_RANK + j, LANES);
            }
            vf_store(rows[i] + j, scale * upper, LANES);
            vf_store(rows[i] + ECTL_LAYER_RANK + j, scale * inverse, LANES);
        }
        lanes_meet();
    }
    crew_meets();
    return (grid){rows[0] + ECTL_LAYER_RANK, gram.rows, gram.rows, 2 * (size_t)ECTL_LAYER_RANK};
}

/* Scales each column to fill the steps, where it lies, and rounds it to pairs. */
CALLED grid rounded_to_pairs(grid source, float *target) {
    const grid result = grid_at(target, (source.rows + 1) / 2, source.columns);
    for (size_t j = 0; j < source.columns; j += LANES) {
        float *column = source.data + j;
        vi peaks = vi_all(ECTL_KEY_OF_POWER(-100));
        EACH_DEALT (i, source.rows)
            peaks = vi_max(peaks, vf_keys(vf_load(column + i * source.stride, LANES)));
        const vf factor = (float)FACTOR_STEPS / (vf)crew_max(peaks);
        EACH_DEALT (half, result.rows) {
            const size_t i = 2 * half;
            vu pair = vu_all(0);
            for (size_t row = i; row < ectl_min(i + 2, source.rows); row++) {
                const vf scaled = factor * vf_load(column + row * source.stride, LANES);
                vf_store(column + row * source.stride, scaled, LANES);
                pair |= (vu)nearest_16(scaled) << (uint32_t)(16 * (row - i));
            }
            vi_store(target + half * result.stride + j, (vi)pair, LANES);
        }
    }
    crew_meets();
    return result;
}

ROUTINE grid random_pairs(size_t length, size_t rank, uint32_t seed, float *target) {
    const grid result = grid_at(target, (length + 1) / 2, rank);
    EACH_DEALT (vector, result.rows * result.stride / LANES) {
        const size_t i = vector * LANES;
        const vu bits = mix(vu_all(seed), (vu)vi_lane_numbers() + (uint32_t)i);
        const vu low = (vu)((vi)(bits << 16) >> 22) & 0xffff;
        vi_store(target + i, (vi)((vu)((vi)bits >> 22) << 16 | low), LANES);
    }
    crew_meets();
    return result;
}

/* The panel is about the sum of strength[j] left[j] right[j]' / right_norm[j]. */
typedef struct {
    grid left; /* a factor in each row, as in `right` */
    grid right;
    float *strength;
    float *right_norm;
} subspace;

/* The result lies in the room's last two `factors`. */
ROUTINE void find_subspace(const ectl_panel_job *job, ectl_panel_room *room, size_t rank,
                           uint32_t seed, subspace *found) {
    const float ridge = 1e-5F; /* above the rounding of a Gram matrix */
    const int turns = job->rows > 1 && job->columns > 1 ? 2 : 1;
    grid start = random_pairs(job->rows, rank, seed, room->narrow[0]);
    for (int turn = 1;; turn++) {
        const grid right =
            product_of(IN_PAIRS | LEFT_TRANSPOSED, column_wise(job, room), start, room->factors[0]);
        const grid image = product_of(IN_PAIRS, row_wise(job, room),
                                      rounded_to_pairs(right, room->narrow[0]), room->factors[2]);
        const grid whitener =
            whitener_of(product_of(LEFT_TRANSPOSED, image, image, room->squares[0]), ridge, room);
        if (turn < turns) {
            const grid left = product_of(AS_IT_IS, image, transposed(whitener, room->squares[0]),
                                         room->factors[0]);
            start = rounded_to_pairs(left, room->narrow[0]);
            continue;
        }
        found->right = transposed(right, room->factors[1]);
        found->left =
            product_of(AS_IT_IS, whitener, transposed(image, room->factors[0]), room->factors[2]);
        EACH_DEALT (i, rank) {
            const float *factor = found->right.data + i * found->right.stride;
            const float norm = sqrtf(dot_product(factor, factor, job->columns));
            const float shrinking = whitener.data[i * whitener.stride + i] * norm;
            if (is_first_lane()) {
                found->right_norm[i] = norm;
                found->strength[i] = shrinking > 0 ? 1 / shrinking : 0;
            }
        }
        crew_meets();
        return;
    }
}

#endif
