/* The curvature of linear and logistic models, which follows from the features. */
#include <cblas.h>

#include "base/random.h"
#include "base/vectors.h"
#include "train/supervised.h"

enum { MOST_POWER_STEPS = 500, LARGEST_MATRIX = 2048, MATRIX_ROWS = 256 };

static const double MOST_MATRIX_PRODUCTS = 1e11;
static const double SETTLED = 1e-6;
static const double NEGLIGIBLE = 1e-10; /* of the largest eigenvalue */

/* LAPACK's eigenvalues of a symmetric matrix. Fortran takes the lengths of the two texts last. */
void dsyev_(const char *job, const char *triangle, const int *size, double *matrix,
            const int *stride, double *values, double *work, const int *work_size, int *status,
            size_t job_length, size_t triangle_length);

/* The gradient of a linear model with all labels 0 is the matrix times its parameters. */
double top_eigenvalue(const supervised *self, const weighted_rows *sets, size_t set_count,
                      int most_steps) {
    arena working = {0};
    const table *data = self->train.data;
    const examples unlabelled = {data, self->zero_classes};
    const network linear = network_shape(data, NULL, 0, 0, self->net.layers->has_biases);
    const workspace room = network_workspace(&working, &linear);
    float *vector = NEW(&working, float, linear.dim);
    float *product = NEW(&working, float, linear.dim);
    random_stream random = random_open(self->seed, FOR_MEASURING, 0, 0);
    random_normals(&random, product, linear.dim);
    double length = sqrt(squared_norm(product, linear.dim));
    for (double before = 0;
         most_steps-- > 0 && length > 0 && fabs(length - before) > SETTLED * length;) {
        for (size_t j = 0; j < linear.dim; j++)
            vector[j] = (float)((double)product[j] / length);
        for (size_t i = 0; i < set_count; i++)
            network_run(&linear, &room, vector, unlabelled, sets[i].rows,
                        (gradient_sum){product, (float)sets[i].row_weight, i > 0});
        before = length;
        length = sqrt(squared_norm(product, linear.dim));
    }
    arena_release(&working);
    return length;
}

static void add_second_moments(const supervised *self, weighted_rows set, float *features,
                               double *rows, double *matrix) {
    const size_t dim = self->net.dim;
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
}

/* Of least squares, whose Hessian is the same everywhere. Flat directions leave it PL. */
static void find_least_eigenvalue(const supervised *self, const weighted_rows *sets, double ridge,
                                  findings *found) {
    arena working = {0};
    const size_t dim = self->net.dim;
    double *matrix = NEW(&working, double, dim *dim);
    double *rows = NEW(&working, double, MATRIX_ROWS *dim);
    float *features = NEW(&working, float, MATRIX_ROWS *dim);
    for (size_t i = 0; i < self->base.clients; i++)
        add_second_moments(self, sets[i], features, rows, matrix);
    for (size_t j = 0; j < self->train.data->features; j++)
        matrix[j * dim + j] += ridge;
    double *values = NEW(&working, double, dim);
    const int size = (int)dim;
    int status;
    dsyev_("N", "U", &size, matrix, &size, values, rows, &(int){MATRIX_ROWS * size}, &status, 1, 1);
    size_t flat = 0;
    while (flat + 1 < dim && values[flat] < NEGLIGIBLE * values[dim - 1])
        flat++;
    if (status == 0 && values[flat] > 0) {
        const certainty known = self->penalties.bounded > 0 ? BOUND : COMPUTED;
        const double least = fmin(values[flat], found->problem.L);
        find(found, MU, flat == 0 ? least : 0, known);
        find(found, MU_PL, flat == 0 || known == COMPUTED ? least : 0, known);
    }
    arena_release(&working);
}

static void find_convexity(const supervised *self, const weighted_rows *sets, findings *found) {
    const double ridge = (double)self->penalties.l2 + LEAST_BEND * (double)self->penalties.bounded;
    const certainty known = ridge > 0 && self->net.layers->has_biases ? ESTIMATE : BOUND;
    found->problem.convex = ridge >= 0;
    find(found, MU, fmax(ridge, 0), known);
    find(found, MU_PL, fmax(ridge, 0), known);
    const double dim = (double)self->net.dim;
    if (self->net.loss == SQUARED && dim <= LARGEST_MATRIX &&
        dim * dim * (double)self->train_rows.count <= MOST_MATRIX_PRODUCTS)
        find_least_eigenvalue(self, sets, ridge, found);
}

bool supervised_know_curvature(const problem *base, findings *found) {
    static const double most_bend[] = {[SQUARED] = 1, [LOGISTIC] = 0.25, [SOFTMAX] = 0.5};
    const supervised *self = (const supervised *)base;
    if (self->net.depth > 1)
        return false;
    const double bend = most_bend[self->net.loss];
    const double added = (double)self->penalties.l2 + MOST_BEND * (double)self->penalties.bounded;
    arena working = {0};
    weighted_rows *sets = NEW(&working, weighted_rows, base->clients);
    for (size_t i = 0; i < base->clients; i++) {
        const row_list rows = self->shards[i].rows;
        const weighted_rows own = {rows, 1 / (double)rows.count};
        found->client_smoothness[i] =
            bend * top_eigenvalue(self, &own, 1, MOST_POWER_STEPS) + added;
        sets[i] = (weighted_rows){rows, row_weight(self, i)};
    }
    find(found, SMOOTHNESS,
         bend * top_eigenvalue(self, sets, base->clients, MOST_POWER_STEPS) + added,
         self->net.loss == SQUARED && added == 0 ? COMPUTED : BOUND);
    find_convexity(self, sets, found);
    arena_release(&working);

    double longest = 0;
    found->rows = self->train_rows.count;
    for (size_t i = 0; i < found->rows; i++)
        longest =
            fmax(longest, table_add_squares(self->train.data, self->train_rows.rows[i], NULL));
    found->row_smoothness = bend * (longest + self->net.layers->has_biases) + added;
    return true;
}
