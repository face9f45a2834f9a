/* Eigenvalues of the weighted sum of a a^T, over rows a with a 1 for any intercept. */
#ifndef CLI_TRAIN_SPECTRUM_H
#define CLI_TRAIN_SPECTRUM_H

#include "train/supervised.h"

typedef struct {
    row_list rows;
    double row_weight;
} weighted_rows;

typedef struct {
    double estimate; /* from below */
    double bound;    /* from above, but for one random start in a million */
} top_eigenvalue;

top_eigenvalue iterate_powers(const supervised *self, const weighted_rows *sets, size_t set_count,
                              int steps);

/* Adds to the upper triangle of a square matrix of the model's inputs. */
void add_second_moments(const supervised *self, weighted_rows set, double *matrix);

/* In rising order. It reads the upper triangle, with row and column i times scales[i] if given. */
void eigenvalues(const double *matrix, const double *scales, size_t size, double *values);

static inline size_t inputs_of(const supervised *self) {
    return self->train.data->features + self->net.layers->has_biases;
}

#endif
