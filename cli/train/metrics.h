/* How good a model is. */
#ifndef CLI_TRAIN_METRICS_H
#define CLI_TRAIN_METRICS_H

#include <math.h>
#include <stddef.h>

/* NaN where one does not apply. */
typedef struct {
    double train_loss;
    double objective;
    double grad_norm;
    double train_accuracy;
    double test_loss;
    double test_accuracy;
    double suboptimality;
} metrics;

static const metrics NO_METRICS = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};

typedef enum {
    TRAIN_LOSS,
    OBJECTIVE,
    GRAD_NORM,
    TRAIN_ACCURACY,
    TEST_LOSS,
    TEST_ACCURACY,
    SUBOPTIMALITY,
    METRICS
} metric;

typedef struct {
    const char *key;
    const char *title;
    size_t offset;
} metric_name;

extern const metric_name metric_names[METRICS];

static inline double *metric_in(metrics *scores, metric which) {
    return (double *)((char *)scores + metric_names[which].offset);
}

static inline double metric_of(metrics scores, metric which) {
    return *metric_in(&scores, which);
}

static inline bool is_accuracy(metric which) {
    return which == TRAIN_ACCURACY || which == TEST_ACCURACY;
}

#endif
