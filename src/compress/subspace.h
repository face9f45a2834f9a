/* The main directions of a panel, by subspace iteration. */
#ifndef ECTL_COMPRESS_SUBSPACE_H
#define ECTL_COMPRESS_SUBSPACE_H

#include "wire/panels.h"

enum { ECTL_FACTOR_ROOM = ECTL_LAYER_RANK * ECTL_PANEL_LONG_SIDE };

/* Row after row. */
typedef struct {
    float *data;
    size_t rows;
    size_t columns;
} ectl_grid;

/* These write to `target`, and return the result. */
ectl_grid ectl_times(const ectl_kernels *kernels, ectl_grid left, ectl_grid right, float *target);
ectl_grid ectl_transposed_times(const ectl_kernels *kernels, ectl_grid left, ectl_grid right,
                                float *target);
ectl_grid ectl_transposed(ectl_grid source, float *target);

/*
 * For the Gram matrix of some columns, the triangle by which they multiply to orthonormal ones. The
 * `ridge` is added to each square as a share of it, so a column that repeats others shrinks.
 */
ectl_grid ectl_whitener(ectl_grid gram, double ridge, float *target);

/* The panel is about the sum of strength[j] left[j] right[j]'. Each factor is a row. */
typedef struct {
    _Alignas(64) float left[ECTL_FACTOR_ROOM];
    _Alignas(64) float right[ECTL_FACTOR_ROOM];
    _Alignas(64) float spare[2][ECTL_FACTOR_ROOM];
    float strength[ECTL_LAYER_RANK];
    float right_norm[ECTL_LAYER_RANK]; /* by which `right` has yet to be divided */
} ectl_subspace;

/* The panel's largest magnitude is near 1. */
void ectl_find_subspace(const ectl_kernels *kernels, ectl_grid panel, size_t rank,
                        ectl_stream stream, ectl_subspace *found);

#endif
