/* Centring and standardising features, by their mean and deviation in the training rows. */
#ifndef CLI_DATA_SCALING_H
#define CLI_DATA_SCALING_H

#include "data/schema.h"
#include "data/table.h"

/* Sums are taken by part, so that their order is the same wherever the parts lie. */
typedef struct {
    const uint32_t *part_of_row; /* counted from 1; 0 leaves the row out */
    size_t parts;
    bool spans_ranks;
} scaling_rows;

/* For each feature: a value stands for (value - mean) / scale. */
typedef struct {
    double *means;
    double *scales;
} scaling;

/* With scales of 1. */
scaling measure_centres(arena *memory, const table *data, scaling_rows rows);

/* Of a table. It gives `inputs` columns of its own, which keep the result. */
scaling measure_columns(arena *memory, const table *data, scaling_rows rows, schema *inputs);
scaling scaling_of(arena *memory, const schema *inputs);

/* A missing number becomes 0, which is the mean. `values` may be the table's own. */
void apply_scaling(scaling rule, table *data, float *values);

#endif
