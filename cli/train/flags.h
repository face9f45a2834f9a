/* The options that `train`, `plan` and `compare` share, as text. */
#ifndef CLI_TRAIN_FLAGS_H
#define CLI_TRAIN_FLAGS_H

#include "base/arguments.h"

/* Those before TARGET describe a run. */
enum {
    DATA,
    TEST,
    HOLDOUT,
    HOLDOUT_FROM,
    MODEL,
    TASK,
    NO_INTERCEPT,
    INIT,
    L2,
    NONCONVEX,
    CLIENTS,
    SPLIT,
    WEIGHTING,
    METHOD,
    COMPRESSOR,
    ETA,
    BETA,
    START,
    WARMUP,
    REPEATS,
    TOPOLOGY,
    ESTIMATOR,
    STEP,
    REGIME,
    SCHEDULE,
    RAMP,
    MOMENTUM,
    WEIGHT_DECAY,
    ITERATE,
    BATCH,
    EPOCHS,
    ROUNDS,
    SEED,
    LOG_EVERY,
    TARGET,
    THREADS,
    CONFIG,
    OUT,
    OVERWRITE,
    JSON,
    HELP,
    TRAIN_FLAGS
};

extern const option train_flags[TRAIN_FLAGS];

#endif
