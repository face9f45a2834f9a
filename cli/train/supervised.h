/* A model fitted to rows of data that the clients share between them. */
#ifndef CLI_TRAIN_SUPERVISED_H
#define CLI_TRAIN_SUPERVISED_H

#include "data/load.h"
#include "train/problem.h"

/* A client walks through its rows again and again, in a new order each time. */
typedef struct {
    _Alignas(64) row_list rows;
    uint32_t *order;
    uint64_t pass; /* to which `order` belongs, counted from 1 */
    size_t batch;
} shard;

/* Full passes are summed in this many parts, so that the number of threads changes no sum. */
enum { PARTS = 8 };

typedef struct {
    problem base;
    data_set data;
    network net;
    examples train;
    examples test;
    row_list train_rows; /* shuffled */
    row_list test_rows;
    shard *shards;
    workspace *rooms; /* per worker */
    size_t threads;
    float *part_gradients[PARTS];
    const uint32_t *zero_classes; /* one for each row */
    penalty penalties;
    const ectl_estimator *sampling; /* NULL: batches */
    bool normal_start;
    uint64_t seed;
} supervised;

/* What one of the client's rows counts for in the objective. */
static inline double row_weight(const supervised *self, size_t client) {
    return self->base.weights[client] / (double)self->shards[client].rows.count;
}

bool deal_shards(arena *memory, supervised *self, train_options *options, size_t classes,
                 failure *why);

double supervised_gradient(const problem *base, turn now, const float *x, float *g);
sample supervised_value(const problem *base, turn now, const float *x);
void supervised_exact_gradient(const problem *base, size_t client, const float *x, float *g);
metrics supervised_evaluate(const problem *base, const float *x, float *gradient);
landscape supervised_survey(const problem *base);
bool supervised_know_curvature(const problem *base, findings *found);

#endif
