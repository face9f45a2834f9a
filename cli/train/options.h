/* The options of a run, checked and typed. */
#ifndef CLI_TRAIN_OPTIONS_H
#define CLI_TRAIN_OPTIONS_H

#include "base/arguments.h"
#include "data/load.h"
#include "data/split.h"
#include "model/network.h"
#include "theory/estimator_spec.h"
#include "train/optimizer.h"
#include "train/schedule.h"

#define MOST_ROUNDS (UINT64_C(1) << 40)

constexpr int REGIMES = ECTL_STRONGLY_CONVEX + 1;
constexpr int ITERATES = ECTL_WEIGHTED_ITERATE + 1;

extern const char *const regime_names[REGIMES];
extern const char *const iterate_names[ITERATES];

typedef enum { COMPLETE, RING } topology;

typedef struct {
    enum { TASK_BY_LABELS, TASK_REGRESSION, TASK_CLASSIFICATION } task;
    size_t widths[MAX_LAYERS - 1];
    size_t hidden;
    bool no_intercept;
    bool normal_start;
} model_choice;

/* A count of 0 is one that the command chooses. */
typedef struct {
    const char *data;
    const char *test;
    reading files;
    const data_set *loaded; /* the data, if it has been read already */
    double holdout;
    model_choice model;
    double l2;
    double bounded_penalty;
    uint64_t clients;
    double participation;
    split_rule split;
    bool splits; /* as the user said */
    ectl_settings codec;
    topology graph;
    bool equal_weights;
    bool sends_updates;
    bool holdout_from_clients;
    const ectl_estimator *estimator; /* or NULL */
    const char *estimator_text;
    enum { STEP_AUTO, STEP_THEORY, STEP_GIVEN } step_rule;
    ectl_iterate iterate;
    double step_factor; /* of the automatic step, which then stands; or 0 */
    schedule steps;     /* without the rounds */
    optimizer_rule optimizer;
    size_t regime; /* REGIMES: any */
    double target;
    bool target_is_share; /* of the error at the start */
    uint64_t batch;
    uint64_t epochs;
    uint64_t rounds;
    uint64_t seed;
    uint64_t threads;
    uint64_t log_every;
    size_t runs_at_once; /* in a grid, whose runs are silent and log a whole curve; else 0 */
    const char *out;
    bool overwrite;
    bool resume;
    double checkpoint_seconds;
    bool json;
    bool help;
    const char *option_about_rows; /* the name of one that was given, or NULL */
} train_options;

/* The flags about files. */
bool read_file_options(const arguments *given, reading *how, failure *why);

/* The options of `given` begin with the train flags. */
bool read_train_options(const arguments *given, train_options *options, failure *why);

/* Fills in `given` as well, for the help and for the saved config. */
bool parse_train_options(arena *memory, int argc, char **argv, arguments *given,
                         train_options *options, failure *why);

#endif
