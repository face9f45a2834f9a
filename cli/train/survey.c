/* Estimates the curvature of the loss from the features. */
#include "base/vectors.h"
#include "train/spectrum.h"

constexpr int SAMPLE_ROWS = 2048;
constexpr int POWER_STEPS = 12;

/* Of the squared norms. A heavy mean lets each count by its own size, so that zeros do not. */
typedef struct {
    double row_mean;
    double heavy_row_mean;
    double heavy_column_mean; /* per row */
} squares;

static squares measure_squares(const table *data, row_list rows) {
    arena working = {};
    double *columns = NEW(&working, double, data->features);
    const double count = (double)rows.count;
    double total = 0;
    double of_rows = 0;
    for (size_t i = 0; i < rows.count; i++) {
        prefetch_sparse_rows(data, rows, i);
        double square = 1 + table_add_squares(data, rows.rows[i], columns);
        total += square;
        of_rows += square * square;
    }
    double of_columns = count * count;
    for (size_t j = 0; j < data->features; j++)
        of_columns += columns[j] * columns[j];
    arena_release(&working);
    return (squares){total / count, of_rows / total, of_columns / total / count};
}

/*
 * The second derivative of a logistic loss is 1/4 at the start, but falls as the fit improves and
 * wherever a step overshoots, most of all along the top direction. These were found by trial.
 */
constexpr double LOGISTIC_CURVATURE = 0.05;
constexpr double LOGISTIC_ENTRY_CURVATURE = 0.125;

static row_list sample_of(row_list shuffled) {
    return (row_list){shuffled.rows, smaller(shuffled.count, SAMPLE_ROWS)};
}

/* A logistic loss is flat along a freak row once that is fitted, so it must not set the step. */
static row_list without_freaks(arena *memory, const table *data, row_list rows) {
    const row_list few = sample_of(rows);
    double *sizes = NEW(memory, double, few.count);
    for (size_t i = 0; i < few.count; i++)
        sizes[i] = 1 + table_add_squares(data, few.rows[i], nullptr);
    sort_rising(sizes, few.count);
    const double limit = 10 * sizes[(few.count - 1) * 99 / 100];
    row_list usual = {NEW(memory, uint32_t, rows.count), 0};
    for (size_t i = 0; i < rows.count; i++) {
        prefetch_sparse_rows(data, rows, i);
        if (table_add_squares(data, rows.rows[i], nullptr) < limit)
            usual.rows[usual.count++] = rows.rows[i];
    }
    return usual;
}

static landscape survey_rows(const supervised *self, row_list shuffled, double per_row) {
    const table *data = self->train.data;
    arena working = {};
    /* Only pixels are bounded. Elsewhere a single row can be far longer than all of a sample. */
    const row_list rows = data->kind == PIXELS        ? sample_of(shuffled)
                          : self->net.loss == SQUARED ? shuffled
                                                      : without_freaks(&working, data, shuffled);
    const squares sizes = measure_squares(data, rows);
    const weighted_rows few = {sample_of(rows), 1 / (double)sample_of(rows).count};
    const double top = iterate_powers(self, &few, 1, POWER_STEPS).estimate;
    arena_release(&working);

    double curvature = top;
    /* At He's start, a hidden unit's mean square is that of a feature. */
    for (size_t i = 0; i + 1 < self->net.depth; i++)
        curvature += (double)self->net.layers[i].outputs * sizes.row_mean / (double)data->features;
    /* Whichever entries are sent correct the top direction, so it suffers no delay. */
    double of_entry = sizes.heavy_column_mean * fmax(0, 1 - top / sizes.row_mean);

    const double growth = pow(self->net.gain, 2 * (double)(self->net.depth - 1));
    const double factor = self->net.loss == SQUARED ? growth : LOGISTIC_CURVATURE;
    const double entry_factor = self->net.loss == SQUARED ? growth : LOGISTIC_ENTRY_CURVATURE;
    const double added = (double)self->penalties.l2 + MOST_BEND * (double)self->penalties.bounded;
    return (landscape){factor * curvature + added, factor * sizes.heavy_row_mean * per_row,
                       entry_factor * of_entry + added};
}

/* Sites cannot pool their rows, and the mean of their curvatures bounds the mean's. */
landscape supervised_survey(const problem *base) {
    const supervised *self = (const supervised *)base;
    double per_row = 0; /* one over the number of rows that a round's gradient is worth */
    for (size_t i = 0; i < base->clients; i++)
        per_row += pow(base->weights[i], 2) / (double)self->shards[i].batch;
    if (!base->has_sites)
        return survey_rows(self, self->train_rows, per_row);
    arena working = {};
    landscape *sites = NEW(&working, landscape, base->clients);
    for (size_t i = self->at_hand.first; i < self->at_hand.end; i++)
        sites[i] = survey_rows(self, self->shards[i].rows, per_row);
    sum_over_ranks(self, (double *)sites, base->clients * sizeof *sites / sizeof(double));
    landscape mean = {0, 0, 0};
    for (size_t i = 0; i < base->clients; i++) {
        mean.curvature += base->weights[i] * sites[i].curvature;
        mean.noise_curvature += base->weights[i] * sites[i].noise_curvature;
        mean.entry_curvature += base->weights[i] * sites[i].entry_curvature;
    }
    arena_release(&working);
    return mean;
}
