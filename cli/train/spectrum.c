#include "train/spectrum.h"

#include <cblas.h>

#include "base/random.h"
#include "base/vectors.h"

constexpr int MATRIX_ROWS = 256;

/* The start's part along the top direction is a standard normal number, rarely below this. */
constexpr double LEAST_PART = 1e-6;

/* LAPACK's eigenvalues of a symmetric matrix. Fortran takes the lengths of the two texts last. */
void dsyev_(const char *job, const char *triangle, const int *size, double *matrix,
            const int *stride, double *values, double *work, const int *work_size, int *status,
            size_t job_length, size_t triangle_length);

/* The gradient of a linear model with all labels 0 is the matrix times its parameters. */
top_eigenvalue iterate_powers(const supervised *self, const weighted_rows *sets, size_t set_count,
                              int steps) {
    arena working = {};
    const table *data = self->train.data;
    const examples unlabelled = {data, self->zero_classes};
    const network linear = network_shape(data, nullptr, 0, 0, self->net.layers->has_biases);
    const workspace room = network_workspace(&working, &linear);
    float *vector = NEW(&working, float, linear.dim);
    float *product = NEW(&working, float, linear.dim);
    random_stream random = random_open(self->seed, FOR_MEASURING, 0, 0);
    random_normals(&random, product, linear.dim);
    double length = sqrt(squared_norm(product, linear.dim));
    double log_growth = log(length / LEAST_PART);
    for (int step = 0; step < steps && length > 0; step++) {
        for (size_t j = 0; j < linear.dim; j++)
            vector[j] = (float)((double)product[j] / length);
        for (size_t i = 0; i < set_count; i++)
            network_run(&linear, &room, vector, unlabelled, sets[i].rows,
                        (gradient_sum){product, (float)sets[i].row_weight, i > 0});
        length = sqrt(squared_norm(product, linear.dim));
        log_growth += log(length);
    }
    arena_release(&working);
    return (top_eigenvalue){length, exp(log_growth / steps)};
}

void add_second_moments(const supervised *self, weighted_rows set, double *matrix) {
    const size_t dim = inputs_of(self);
    arena working = {};
    double *rows = NEW(&working, double, MATRIX_ROWS *dim);
    float *features = NEW(&working, float, MATRIX_ROWS *dim);
    const size_t width = self->train.data->features;
    for (size_t at = 0; at < set.rows.count; at += MATRIX_ROWS) {
        const row_list chunk = {set.rows.rows + at, smaller(MATRIX_ROWS, set.rows.count - at)};
        table_gather(self->train.data, chunk, features);
        for (size_t i = 0; i < chunk.count; i++)
            for (size_t j = 0; j < dim; j++)
                rows[i * dim + j] = j < width ? (double)features[i * width + j] : 1;
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)dim, (int)chunk.count,
                    set.row_weight, rows, (int)dim, 1, matrix, (int)dim);
    }
    arena_release(&working);
}

void eigenvalues(const double *matrix, const double *scales, size_t size, double *values) {
    arena working = {};
    double *copy = NEW(&working, double, size *size);
    for (size_t i = 0; i < size * size; i++)
        copy[i] = scales ? matrix[i] * scales[i / size] * scales[i % size] : matrix[i];
    const int order = (int)size;
    const int room = MATRIX_ROWS * order;
    int status;
    dsyev_("N", "U", &order, copy, &order, values, NEW(&working, double, (size_t)room), &room,
           &status, 1, 1);
    for (size_t i = 0; status != 0 && i < size; i++)
        values[i] = NAN;
    arena_release(&working);
}
