/* The products of one layer, on BLAS or over sparse rows. */
#ifndef CLI_MODEL_LAYER_H
#define CLI_MODEL_LAYER_H

#include "model/network.h"

typedef struct {
    const table *data; /* where a sparse layer finds the rows */
    row_list rows;
    const float *values; /* where a dense layer does */
    bool by_row;         /* they lie as [rows][inputs], not [inputs][rows] */
    float *column;       /* room for one row's outputs */
} layer_input;

/* So that sums have one order. It is the clients that run side by side. */
void keep_blas_to_one_thread();

/* Outputs and slopes lie as [outputs][rows]. `x` and the gradient are the whole model's. */
void layer_forward(const layer *self, const float *x, layer_input input, float *outputs);
void layer_gradient(const layer *self, layer_input input, const float *slopes,
                    gradient_sum gradient);
void layer_backward(const layer *self, const float *x, const float *slopes, size_t rows,
                    float *input_slopes);

#endif
