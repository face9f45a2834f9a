/* The curvature of linear and logistic models, which follows from the features. */
#include "train/spectrum.h"

constexpr int POWER_STEPS = 200;
constexpr int LARGEST_MATRIX = 2048;

constexpr double MOST_MATRIX_PRODUCTS = 1e11;
constexpr double NEGLIGIBLE = 1e-10; /* of the largest eigenvalue */

/*
 * Of least squares, whose Hessian is the same everywhere. With a unit diagonal, a small eigenvalue
 * means dependent features, and not small ones. Such directions leave f PL, if they are truly flat.
 */
static void find_least_eigenvalue(arena *working, const double *hessian, size_t size, bool exact,
                                  findings *found) {
    double *scales = NEW(working, double, size);
    double least_diagonal = INFINITY;
    size_t unused = 0;
    for (size_t i = 0; i < size; i++) {
        const double diagonal = hessian[i * size + i];
        scales[i] = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
        least_diagonal = diagonal > 0 ? fmin(least_diagonal, diagonal) : least_diagonal;
        unused += diagonal <= 0;
    }
    double *plain = NEW(working, double, size);
    double *scaled = NEW(working, double, size);
    eigenvalues(hessian, nullptr, size, plain);
    eigenvalues(hessian, scales, size, scaled);
    size_t flat = 0;
    while (flat < size && !(scaled[flat] > NEGLIGIBLE))
        flat++;
    if (flat == size || (flat > 0 && !exact))
        return;
    const bool resolved = plain[flat] > NEGLIGIBLE * plain[size - 1];
    const double least =
        fmin(resolved ? plain[flat] : scaled[flat] * least_diagonal, found->problem.L);
    const certainty known = resolved && exact ? COMPUTED : BOUND;
    find(found, MU, flat == 0 ? least : 0, flat == 0 ? known : BOUND);
    find(found, MU_PL, least, flat > unused ? ESTIMATE : known);
}

/* Returns the matrix of all the data. `tops` gets each client's top eigenvalue, and then that
 * one's. */
static double *tops_by_matrices(arena *working, const supervised *self, double *tops) {
    const size_t size = inputs_of(self);
    double *pooled = NEW(working, double, size *size);
    double *own = NEW(working, double, size *size);
    double *values = NEW(working, double, size);
    for (size_t client = 0; client < self->base.clients; client++) {
        const row_list rows = self->shards[client].rows;
        memset(own, 0, size * size * sizeof *own);
        add_second_moments(self, (weighted_rows){rows, 1 / (double)rows.count}, own);
        for (size_t i = 0; i < size * size; i++)
            pooled[i] += self->base.weights[client] * own[i];
        eigenvalues(own, nullptr, size, values);
        tops[client] = values[size - 1];
    }
    eigenvalues(pooled, nullptr, size, values);
    tops[self->base.clients] = values[size - 1];
    return pooled;
}

static void tops_by_powers(arena *working, const supervised *self, double *tops) {
    const size_t clients = self->base.clients;
    weighted_rows *sets = NEW(working, weighted_rows, clients);
    for (size_t i = 0; i < clients; i++) {
        const row_list rows = self->shards[i].rows;
        tops[i] =
            iterate_powers(self, &(weighted_rows){rows, 1 / (double)rows.count}, 1, POWER_STEPS)
                .bound;
        sets[i] = (weighted_rows){rows, row_weight(self, i)};
    }
    tops[clients] = iterate_powers(self, sets, clients, POWER_STEPS).bound;
}

static bool affords_matrices(const supervised *self) {
    const double size = (double)inputs_of(self);
    return size <= LARGEST_MATRIX &&
           size * size * ((double)self->train_rows.count + 4 * size * (double)self->base.clients) <=
               MOST_MATRIX_PRODUCTS;
}

/* `moments` may be NULL, and is used up. */
static void find_convexity(arena *working, const supervised *self, double *moments,
                           findings *found) {
    const double ridge = (double)self->penalties.l2 + LEAST_BEND * (double)self->penalties.bounded;
    const certainty known = ridge > 0 && self->net.layers->has_biases ? ESTIMATE : BOUND;
    found->problem.convex = ridge >= 0;
    find(found, MU, fmax(ridge, 0), known);
    find(found, MU_PL, fmax(ridge, 0), known);
    if (self->net.loss != SQUARED || !moments)
        return;
    for (size_t j = 0; j < self->train.data->features; j++)
        moments[j * inputs_of(self) + j] += ridge;
    find_least_eigenvalue(working, moments, inputs_of(self), self->penalties.bounded == 0, found);
}

bool supervised_know_curvature(const problem *base, findings *found) {
    static const double most_bend[] = {[SQUARED] = 1, [LOGISTIC] = 0.25, [SOFTMAX] = 0.5};
    const supervised *self = (const supervised *)base;
    if (self->net.depth > 1)
        return false;
    const double bend = most_bend[self->net.loss];
    const double added = (double)self->penalties.l2 + MOST_BEND * (double)self->penalties.bounded;
    arena working = {};
    double *tops = NEW(&working, double, base->clients + 1);
    double *moments = affords_matrices(self) ? tops_by_matrices(&working, self, tops) : nullptr;
    if (!moments)
        tops_by_powers(&working, self, tops);
    for (size_t i = 0; i < base->clients; i++)
        found->client_smoothness[i] = bend * tops[i] + added;
    find(found, SMOOTHNESS, bend * tops[base->clients] + added,
         moments && self->net.loss == SQUARED && added == 0 ? COMPUTED : BOUND);
    find_convexity(&working, self, moments, found);
    arena_release(&working);

    double longest = 0;
    found->rows = self->train_rows.count;
    for (size_t i = 0; i < found->rows; i++)
        longest =
            fmax(longest, table_add_squares(self->train.data, self->train_rows.rows[i], nullptr));
    found->row_smoothness = bend * (longest + self->net.layers->has_biases) + added;
    return true;
}
