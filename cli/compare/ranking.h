/* Picks each curve's best setting, and follows a setting over its seeds. */
#ifndef CLI_COMPARE_RANKING_H
#define CLI_COMPARE_RANKING_H

#include "compare/grid.h"

/* The runs that speak for a setting: all its seeds, or else the one that stopped it. */
typedef struct {
    run_status status;
    const grid_run *runs;
    size_t count;
    size_t points; /* that all of their logs have */
} showing;

showing showing_of(const grid *all, size_t which_setting);

typedef struct {
    double mean;
    double low;
    double high;
} spread;

/* Over the seeds. The last point is each run's own last. */
spread metric_at(showing shown, metric which, size_t point);
double axis_at(showing shown, axis which, size_t point);

/* The mean over the last tenth of each run, since the last point alone is noisy. */
spread settled(showing shown, metric which);

typedef struct {
    metric by;
    metric of_target;
    uint64_t known;  /* the metrics that any run has */
    size_t *best;    /* each curve's setting; if all diverged, the one that lasted longest */
    double *targets; /* of each panel */
} ranking;

/* Fails if no run could start, or a metric that was asked for does not apply. */
bool rank_grid(const grid *all, ranking *ranked, failure *why);

/* The first point at which the mean reaches the target, or `shown.points`. */
size_t point_at_target(showing shown, metric which, double target);

/* Lines about refused settings, and best values at the edge of their list. */
word_list warnings_about(const grid *all, const ranking *ranked);

#endif
