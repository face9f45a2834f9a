/* The model's arrays as matrices, for a compressor that needs their rows and columns. */
#ifndef ECTL_METHOD_SHAPES_H
#define ECTL_METHOD_SHAPES_H

#include "wire/panels.h"

typedef struct {
    const ectl_array *arrays; /* without any, the whole is one row */
    size_t count;
    uint64_t whole_dim;
    ectl_range part; /* the slice's entries, if slices are runs of whole rows */
} ectl_shapes;

/* Its axes are grouped so that it is as nearly square as can be. A vector is one row. */
ectl_matrix ectl_matrix_of(const ectl_array *array);

static inline size_t ectl_matrix_count(const ectl_shapes *shapes) {
    return ectl_max(shapes->count, 1);
}

/* It may have no entries. */
ectl_matrix ectl_matrix_at(const ectl_shapes *shapes, size_t number);

/* The rows of a matrix that starts at `begin`, or the columns of its one row, within the part. */
ectl_matrix ectl_matrix_within(const ectl_shapes *shapes, ectl_matrix matrix, uint64_t begin);

/* The last index up to this one at which a cut splits no panel, and the most between two such. */
uint64_t ectl_clean_cut(const ectl_shapes *shapes, uint64_t index);
uint64_t ectl_longest_uncut(const ectl_shapes *shapes);

#endif
