/* Features of one size around 0, on which one step size suits every direction. */
#include "data/scaling.h"
#include "train/supervised.h"

/* w.(x - centre) + b is w.x + (b - w.centre). */
static void move_centres_to_biases(const problem *base, float *x) {
    const supervised *self = (const supervised *)base;
    const layer *first = self->net.layers;
    for (size_t unit = 0; unit < first->outputs; unit++) {
        double bias = x[first->biases_at + unit];
        for (size_t j = 0; j < first->inputs; j++)
            bias -= x[first->weights_at + unit * first->inputs + j] * self->centres[j];
        x[first->biases_at + unit] = (float)bias;
    }
}

/* Rows that are set aside have no say. */
static scaling_rows training_rows(arena *memory, const supervised *self) {
    uint32_t *parts = NEW(memory, uint32_t, self->data.train.rows);
    const bool by_site = self->base.has_sites;
    for (size_t client = self->at_hand.first; client < self->at_hand.end; client++)
        for (size_t i = 0; i < self->shards[client].rows.count; i++)
            parts[self->shards[client].rows.rows[i]] = by_site ? (uint32_t)client + 1 : 1;
    return (scaling_rows){parts, by_site ? self->base.clients : 1, is_spread(self)};
}

/* Centring leaves the optimum where it is but changes the path, so a given step goes without. */
static bool can_be_centred(const data_set *data, const train_options *options) {
    return data->train.kind == DENSE && (data->test.rows == 0 || data->test.kind == DENSE) &&
           options->step_rule == STEP_AUTO && !options->model.no_intercept;
}

void condition_features(arena *memory, supervised *self, const train_options *options) {
    data_set *data = &self->data;
    const bool is_table = data->inputs.format == TABLE_FORMAT;
    if (!is_table && !can_be_centred(data, options))
        return;
    arena working = {};
    const scaling_rows rows = training_rows(&working, self);
    const scaling rule = is_table ? measure_columns(memory, &data->train, rows, &data->inputs)
                                  : measure_centres(memory, &data->train, rows);
    arena_release(&working);
    if (!is_table) {
        self->centres = rule.means;
        self->base.prepare_to_save = move_centres_to_biases;
    }
    /* The runs of a grid share their data. */
    table *const tables[] = {&data->train, &data->test};
    for (size_t i = 0; i < COUNT_OF(tables) && tables[i]->rows > 0; i++)
        apply_scaling(rule, tables[i],
                      options->loaded ? NEW(memory, float, stored_values(tables[i]))
                                      : tables[i]->values);
}
