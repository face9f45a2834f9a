/*
 * Choco-SGD's mixing. Each client has its own parameters x, and its neighbours know them as y, the
 * sum of its messages. After a round, x moves by eta times the gap between their y and its own.
 */
#ifndef CLI_TRAIN_GOSSIP_H
#define CLI_TRAIN_GOSSIP_H

#include "train/problem.h"

typedef struct {
    const problem *task;
    topology graph;
    float eta;
    float *known; /* each client's y, one after another */
} gossip;

static inline float *known_of(const gossip *self, size_t client) {
    return self->known + client * self->task->dim;
}

/* `mean` is the weighted mean of y, which a ring does not need. */
void gossip_mix(const gossip *self, size_t client, const float *mean, float *x);

/* How many receive each message. */
size_t gossip_neighbours(const gossip *self);

#endif
