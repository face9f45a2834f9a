/*
 * A low-rank payload. The vector is a list of matrices, each is cut into panels that fit in cache,
 * and a panel is a sum of a few outer products. docs/message-format.md is the specification.
 */
#ifndef ECTL_WIRE_PANELS_H
#define ECTL_WIRE_PANELS_H

#include "kernels/kernels.h"

constexpr int ECTL_MATRIX_ENTRY_SIZE = 16; /* the most, in the directory */

typedef struct {
    uint64_t rows;
    uint64_t columns;
} ectl_matrix;

/* Of a matrix's panels, but for those at its last rows and columns, which may be smaller. */
ectl_matrix ectl_panel_shape(ectl_matrix matrix);
size_t ectl_panel_count(ectl_matrix matrix);

/* A panel is the sum of its layers, each of which has that many bytes. */
typedef struct {
    size_t layers;
    size_t size;
} ectl_layering;

/* Writes a matrix's entry of the directory, and returns its size. */
size_t ectl_matrix_entry(ectl_matrix matrix, ectl_layering layering, uint8_t *target);

/* Finds `values_at` and `size`, as ectl_payload_open() does. */
const char *ectl_panels_open(ectl_payload *payload, size_t available);

typedef struct {
    uint64_t first; /* the index of its first entry */
    uint64_t stride;
    size_t rows;
    size_t columns;
    size_t at; /* of its bytes, in the payload */
    ectl_layering layering;
} ectl_panel;

/* Goes through a payload's panels, and only forward. */
typedef struct {
    const ectl_payload *payload;
    size_t directory_at;
    ectl_matrix matrix;
    ectl_matrix shape;
    ectl_range entries; /* of that matrix */
    ectl_range numbers; /* of its panels */
    size_t at;
    ectl_layering layering;
} ectl_panel_walk;

ectl_panel_walk ectl_panels_walk(const ectl_payload *payload);
ectl_panel ectl_panel_numbered(ectl_panel_walk *walk, size_t number);

/* For a walk that has come to the matrix with that panel. */
ECTL_INLINE ectl_panel ectl_panel_of_matrix(const ectl_panel_walk *walk, size_t number) {
    number -= walk->numbers.begin;
    const size_t across = ectl_ceil_div(walk->matrix.columns, walk->shape.columns);
    const uint64_t row = number / across * walk->shape.rows;
    const uint64_t column = number % across * walk->shape.columns;
    return (ectl_panel){.first = walk->entries.begin + row * walk->matrix.columns + column,
                        .stride = walk->matrix.columns,
                        .rows = ectl_min(walk->shape.rows, walk->matrix.rows - row),
                        .columns = ectl_min(walk->shape.columns, walk->matrix.columns - column),
                        .at = walk->at + number * walk->layering.layers * walk->layering.size,
                        .layering = walk->layering};
}

/* The panels that start in a range of their bytes. Those measure the work on them quite well. */
ectl_range ectl_panels_within(const ectl_payload *payload, ectl_range bytes);

/*
 * The panels that a range of entries touches; if it spans several rows, all panels in those. It is
 * not empty, and the walk has not passed it.
 */
ectl_range ectl_panels_near(ectl_panel_walk walk, ectl_range range);

/* Whether two payloads have the same matrices. */
bool ectl_panels_match(const ectl_payload *one, const ectl_payload *other);

#endif
