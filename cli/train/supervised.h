/* A model fitted to rows of data that the clients share between them. */
#ifndef CLI_TRAIN_SUPERVISED_H
#define CLI_TRAIN_SUPERVISED_H

#include "data/classes.h"
#include "data/sites.h"
#include "train/problem.h"

/* A client walks through its rows again and again, in a new order each time. */
typedef struct {
    alignas(64) row_list rows;
    uint32_t *order;
    uint64_t pass; /* to which `order` belongs, counted from 1 */
    size_t batch;
} shard;

/* Full passes are summed in this many parts, so that the number of threads changes no sum. */
constexpr int PARTS = 8;

typedef struct {
    problem base;
    data_set data;
    arena pooled;       /* holds that while it has the rows of other ranks */
    item_range at_hand; /* the clients whose rows are here; the other shards have only a count */
    const uint32_t *row_names; /* what each row is in its file; NULL: its number */
    network net;
    examples train;
    examples test;
    row_list train_rows; /* shuffled */
    row_list test_rows;  /* those that this rank scores */
    double strangers;    /* test rows, of all ranks, whose class the training data lacks */
    size_t row_total;    /* of all clients */
    shard *shards;
    workspace *rooms; /* per worker */
    size_t threads;
    float *part_gradients[PARTS];
    const uint32_t *zero_classes; /* one for each row */
    const double *centres;        /* taken from the features for training alone, or NULL */
    penalty penalties;
    const ectl_estimator *sampling; /* NULL: batches */
    bool normal_start;
    uint64_t seed;
} supervised;

/* What one of the client's rows counts for in the objective. */
static inline double row_weight(const supervised *self, size_t client) {
    return self->base.weights[client] / (double)self->shards[client].rows.count;
}

static inline bool is_spread(const supervised *self) {
    return self->at_hand.end - self->at_hand.first < self->base.clients;
}

/* Completes sums over the clients at hand. */
static inline void sum_over_ranks(const supervised *self, double *values, size_t count) {
    if (is_spread(self))
        ranks_sum(values, count);
}

static inline double probability_of_row(const supervised *self, uint32_t row) {
    return probability_of(self->sampling, self->row_names ? self->row_names[row] : row);
}

/* Leaves `classes` empty for regression. Sites tell their labels only if those may be classes. */
bool choose_classes(arena *memory, const supervised *self, const model_choice *model,
                    class_list *classes, failure *why);

/* Those whose class the training data has. */
bool choose_test_rows(arena *memory, supervised *self, bool test_is_own, class_list classes,
                      failure *why);

/* Once the network has its shape: sets its intercept and gain, and the losses to judge a run by. */
void suit_labels(arena *memory, supervised *self, size_t classes, bool automatic_step);

/* The rows of one file, or those that the sites have. */
bool deal_shards(arena *memory, supervised *self, train_options *options, size_t classes,
                 failure *why);
bool take_site_shards(arena *memory, supervised *self, const train_options *options,
                      const site_data *sites, failure *why);

/* Once the rows are dealt: standardises a table, and may centre other features. */
void condition_features(arena *memory, supervised *self, const train_options *options);

void supervised_keep_own_rows(arena *memory, problem *base);
metrics supervised_glance(const problem *base, const float *x);
double supervised_gradient(const problem *base, turn now, const float *x, float *g);
sample supervised_value(const problem *base, turn now, const float *x);
void supervised_exact_gradient(const problem *base, size_t client, const float *x, float *g);
metrics supervised_evaluate(const problem *base, const float *x, float *gradient);
landscape supervised_survey(const problem *base);
bool supervised_know_curvature(const problem *base, findings *found);

#endif
