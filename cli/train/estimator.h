/* The poster's three estimators that are no compressors. Sampling itself is the problem's job. */
#ifndef CLI_TRAIN_ESTIMATOR_H
#define CLI_TRAIN_ESTIMATOR_H

#include "train/problem.h"

/* Where the clients get their gradients. */
typedef struct {
    const problem *task;
    const ectl_estimator *chosen; /* NULL: the batch's gradient as it is */
    uint64_t seed;
    size_t batches; /* whose mean it takes */
} gradient_source;

/* One worker's working memory. */
typedef struct {
    float *batch;
    float *point;
    ectl_client *rounder;
    uint8_t *rounded;
} estimator_room;

/* Close it even if this fails. */
ectl_status estimator_room_open(arena *memory, const gradient_source *source, estimator_room *room,
                                ectl_error *error);
void estimator_room_close(estimator_room *room);

/* Returns the loss of the batches. */
double estimate_gradient(const gradient_source *source, const estimator_room *room, turn now,
                         const float *x, float *g);

#endif
