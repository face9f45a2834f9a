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
    LABEL,
    IGNORE,
    CATEGORICAL,
    DROP_UNLABELLED,
    FIRST_INDEX,
    MISSING, /* from here to ENCODING, `predict` has them too */
    HEADER,
    SKIP,
    SEPARATOR,
    DECIMAL,
    ENCODING,
    MODEL,
    TASK,
    NO_INTERCEPT,
    INIT,
    L2,
    NONCONVEX,
    CLIENTS,
    SPLIT,
    WEIGHTING,
    PARTICIPATION,
    METHOD,
    COMPRESSOR,
    DOWNLINK,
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
    OPTIMIZER,
    COMPRESS,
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
    RESUME,
    CHECKPOINT_EVERY,
    JSON,
    HELP,
    TRAIN_FLAGS
};

extern const option train_flags[TRAIN_FLAGS];

/* Whether its value is text from or about the data, and so neither a number nor a list of values.
 */
static inline bool is_about_files(size_t flag) {
    return flag == TEST || (flag >= LABEL && flag <= ENCODING);
}

/* One spelling for each meaning: NULL for the default, and numbers in one form. */
const char *plainest_value(arena *memory, size_t flag, const char *value);

#endif
