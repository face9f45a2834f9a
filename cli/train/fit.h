/* A whole run: its measurements, and the watch for divergence. */
#ifndef CLI_TRAIN_FIT_H
#define CLI_TRAIN_FIT_H

#include "report/progress.h"
#include "train/recipe.h"

typedef struct {
    uint64_t rounds;
    uint64_t bytes_up;
    uint64_t bytes_down;
    uint64_t bytes_dense;
    uint64_t bytes_network; /* between ranks */
    double seconds;         /* in rounds, without loading and measuring */
    metrics scores;
} measurement;

typedef struct {
    recipe plan;       /* with the step that held */
    unsigned restarts; /* with a smaller step; their bytes and time are counted */
    measurement *log;  /* the last is the final one; there are more with --out or in a grid */
    size_t log_count;
    float *x;
    bool diverged; /* then the log goes as far as the scores are finite */
} outcome;

/* Where checkpoints go. */
typedef struct {
    const char *folder;
    const char *terms;
    bool resumes;
    void (*after_saving)(const char *folder); /* on the first rank, unless the run is done */
} keeping;

/* `result` starts with its plan alone. `keep` may be NULL. */
bool fit(arena *memory, const keeping *keep, progress *bar, outcome *result, failure *why);

static inline const measurement *final_measurement(const outcome *result) {
    return &result->log[result->log_count - 1];
}

#endif
