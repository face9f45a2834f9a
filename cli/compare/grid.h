/*
 * A comparison. Each panel has curves; each curve has settings, of which the best is shown; and
 * each setting has a run for each seed.
 */
#ifndef CLI_COMPARE_GRID_H
#define CLI_COMPARE_GRID_H

#include "compare/wishes.h"
#include "train/fit.h"

constexpr int MOST_RUNS = 100000;

/* A run is dropped once its setting has diverged with an earlier seed. */
typedef enum { PENDING, DONE, DIVERGED, DROPPED, REFUSED, STATUSES } run_status;

extern const char *const status_names[STATUSES];

typedef struct {
    run_status status;
    const char *reason; /* of a refusal */
    double step;
    double eta;
    double beta;
    double rounds_per_epoch;
    measurement *log; /* from round 0 */
    size_t log_count;
} record;

typedef struct {
    const char **values; /* of the train flags */
    train_options options;
    const char *method;
    const char *compressor;
    size_t setting;
    const char *key; /* stands for all that the result depends on */
    record result;
} grid_run;

typedef struct {
    size_t first_run;
    size_t run_count;
    const char *section; /* its name, or NULL */
    option_set listed;   /* those with several values there */
    size_t curve;
} setting;

typedef struct {
    size_t panel;
    size_t label;
    size_t *settings;
    size_t count;
} curve;

typedef struct {
    arena *memory;
    const wishes *asked;
    grid_run *runs;
    size_t run_count;
    setting *settings;
    size_t setting_count;
    curve *curves;
    size_t curve_count;
    word_list panels;
    word_list labels;
    option_set varied; /* whose value is not the same in all runs that have one */
} grid;

/* Makes the runs and the settings, and checks their options. */
bool expand_grid(const arguments *given, const wishes *asked, grid *made, failure *why);

/* Makes the rest. */
void group_settings(grid *all);

/* Reads each file once, and gives the runs their tables and keys. */
bool load_grid_data(grid *all, failure *why);

/* Valid UTF-8 on one line. */
const char *as_label(arena *memory, const char *text);

static inline grid_run *runs_of(const grid *all, size_t which_setting) {
    return &all->runs[all->settings[which_setting].first_run];
}

#endif
