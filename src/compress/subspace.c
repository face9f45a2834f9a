#include "compress/subspace.h"

static ectl_grid multiplied(const ectl_kernels *kernels, ectl_product job, ectl_grid right,
                            float *target) {
    job.inner = right.rows;
    job.right = right.data;
    job.width = job.columns = job.target_stride = right.columns;
    job.target = target;
    kernels->multiply(&job);
    return (ectl_grid){target, job.rows, right.columns};
}

ectl_grid ectl_times(const ectl_kernels *kernels, ectl_grid left, ectl_grid right, float *target) {
    const ectl_product job = {
        .rows = left.rows, .left = left.data, .left_stride = left.columns, .left_step = 1};
    return multiplied(kernels, job, right, target);
}

ectl_grid ectl_transposed_times(const ectl_kernels *kernels, ectl_grid left, ectl_grid right,
                                float *target) {
    const ectl_product job = {
        .rows = left.columns, .left = left.data, .left_stride = 1, .left_step = left.columns};
    return multiplied(kernels, job, right, target);
}

ectl_grid ectl_transposed(ectl_grid source, float *target) {
    for (size_t i = 0; i < source.rows; i++)
        for (size_t j = 0; j < source.columns; j++)
            target[j * source.rows + i] = source.data[i * source.columns + j];
    return (ectl_grid){target, source.columns, source.rows};
}

/* Elimination turns [gram, I] into [R, inverse of R'], where gram = R' R. */
ectl_grid ectl_whitener(ectl_grid gram, double ridge, float *target) {
    const size_t rank = gram.rows;
    double rows[ECTL_LAYER_RANK][2 * ECTL_LAYER_RANK];
    for (size_t i = 0; i < rank; i++) {
        double *row = rows[i];
        for (size_t j = 0; j < rank; j++) {
            row[j] = (double)gram.data[i * rank + j];
            row[rank + j] = i == j;
        }
        const double least = ridge * row[i];
        row[i] += least;
        for (size_t k = 0; k < i; k++)
            for (size_t j = i; j <= rank + k; j++)
                row[j] -= rows[k][i] * rows[k][j];
        /* Only rounding leaves less than the ridge, and it would grow from row to row. */
        const double scale = least > 1e-30 && row[i] > 0.9 * least ? 1 / sqrt(row[i]) : 0;
        for (size_t j = i; j < 2 * rank; j++)
            row[j] *= scale;
        for (size_t j = 0; j < rank; j++)
            target[j * rank + i] = (float)row[rank + j];
    }
    return (ectl_grid){target, rank, rank};
}

static ectl_grid random_start(const ectl_kernels *kernels, size_t rows, size_t rank,
                              ectl_stream stream, float *target) {
    uint32_t numbers[ECTL_DRAWN];
    for (size_t at = 0; at < rows * rank; at += sizeof numbers) {
        kernels->draw(stream, at / sizeof numbers, 1, numbers);
        for (size_t i = 0; i < ectl_min(sizeof numbers, rows * rank - at); i++)
            target[at + i] = (float)((const uint8_t *)numbers)[i] / 128 - 255.0F / 256;
    }
    return (ectl_grid){target, rows, rank};
}

void ectl_find_subspace(const ectl_kernels *kernels, ectl_grid panel, size_t rank,
                        ectl_stream stream, ectl_subspace *found) {
    const double ridge = 1e-5; /* above the rounding of a Gram matrix */
    const int turns = 2;
    if (panel.rows == 1) {
        *found->left = 1;
        memcpy(found->right, panel.data, panel.columns * sizeof(float));
        *found->strength = *found->right_norm = (float)kernels->norm(panel.data, panel.columns, 2);
        return;
    }
    _Alignas(64) float gram[ECTL_LAYER_RANK * ECTL_LAYER_RANK];
    _Alignas(64) float whitener[ECTL_LAYER_RANK * ECTL_LAYER_RANK];
    ectl_grid left = random_start(kernels, panel.rows, rank, stream, found->spare[0]);
    for (int turn = 0; turn < turns; turn++) {
        const ectl_grid right = ectl_transposed_times(kernels, left, panel, found->right);
        const ectl_grid image =
            ectl_times(kernels, panel, ectl_transposed(right, found->spare[0]), found->spare[1]);
        const ectl_grid squares = ectl_transposed_times(kernels, image, image, gram);
        left = ectl_times(kernels, image, ectl_whitener(squares, ridge, whitener), found->spare[0]);
    }
    ectl_transposed(left, found->left);
    for (size_t i = 0; i < rank; i++) {
        const float norm = (float)kernels->norm(found->right + i * panel.columns, panel.columns, 2);
        const float shrinking = whitener[i * rank + i] * norm;
        found->right_norm[i] = norm;
        found->strength[i] = shrinking > 0 ? 1 / shrinking : 0;
    }
}
