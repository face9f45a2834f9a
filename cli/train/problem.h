/* What the training loop minimises: a weighted mean of the clients' objectives. */
#ifndef CLI_TRAIN_PROBLEM_H
#define CLI_TRAIN_PROBLEM_H

#include <math.h>

#include "theory/findings.h"
#include "train/metrics.h"
#include "train/options.h"
#include "transport/ranks.h"

/* Estimates, from which the step size follows. */
typedef struct {
    double curvature;       /* the most that a step meets, in any direction */
    double noise_curvature; /* what sampling rows adds to that */
    double entry_curvature; /* what a typical parameter meets when it moves alone */
} landscape;

typedef struct {
    uint64_t round;
    size_t client;
    size_t worker;
} turn;

typedef struct {
    double loss;
    double objective; /* of which `gradient` gives the gradient */
} sample;

/* How an array of parameters becomes the array that is saved. */
typedef struct {
    bool transposed;
    float factor;
} saved_form;

typedef struct problem problem;

struct problem {
    size_t dim;
    const ectl_array *arrays;
    const saved_form *forms;
    size_t array_count;
    size_t clients;
    const double *weights;   /* they sum to 1 */
    double rounds_per_epoch; /* 0 without rows */
    double untrained_loss;   /* above 0; a run that ends far beyond it has diverged */
    double constant_loss;    /* of the best model that ignores the features; NaN without any */
    const char *model;       /* as --model takes it; NULL without rows */
    const char *classes;     /* as a JSON list; NULL for regression */
    const char *inputs;      /* the schema as JSON, only if there is --out */
    const char *label;       /* the name or number of its column in a table */
    size_t features;
    const char *description;
    uint64_t data_hash; /* only if there is --out or another rank */
    bool has_sites;     /* so that no rank can see all the rows */
    bool has_hidden_units;
    const float *optimum; /* NULL if there is no closed form */
    double noise;         /* the variance of a client's gradient; NaN if it must be measured */

    void (*start)(const problem *self, float *x);
    /* Returns the loss of the batch. Workers may call it at once for different clients. */
    double (*gradient)(const problem *self, turn now, const float *x, float *g);
    sample (*value)(const problem *self, turn now, const float *x);

    /* The rest serve one caller at a time. If asked for the gradient, `evaluate` skips the test. */
    void (*exact_gradient)(const problem *self, size_t client, const float *x, float *g);
    metrics (*evaluate)(const problem *self, const float *x, float *gradient);
    landscape (*survey)(const problem *self);
    /* Finds L, the clients' L_i and mu where the model's form gives them. */
    bool (*know_curvature)(const problem *self, findings *found);

    /*
     * Optional: drops the rows of other ranks. `evaluate` then takes all ranks, and has no
     * gradient. `glance` is that without the gradient's norm, which costs as much as a dense round.
     */
    void (*keep_own_rows)(arena *memory, problem *self);
    metrics (*glance)(const problem *self, const float *x);

    /* Optional: turns the parameters into those for the features as the file has them. */
    void (*prepare_to_save)(const problem *self, float *x);
};

/* The first is whichever of the others the data calls for. They settle `options->clients`. */
bool open_problem(arena *memory, train_options *options, const problem **opened, failure *why);
bool open_supervised(arena *memory, train_options *options, const problem **opened, failure *why);
bool open_synthetic(arena *memory, train_options *options, const problem **opened, failure *why);

bool check_clients(size_t clients, failure *why);

/* The tables of a problem that is not synthetic. */
bool find_data(arena *memory, const train_options *options, data_set *data, failure *why);

static inline bool has_learned_nothing(const problem *task, double loss) {
    return loss > 0.98 * task->constant_loss && task->constant_loss > 0;
}

void announce_problem(const char *doing, const problem *task);

static inline size_t usual_clients() {
    return rank_count() > 1 ? rank_count() : 4;
}

#define SYNTHETIC_PREFIX "synthetic:"

#endif
