/* The iterate that a run gives: the last, or what the theorems speak of. */
#ifndef CLI_TRAIN_AVERAGE_H
#define CLI_TRAIN_AVERAGE_H

#include "base/arena.h"
#include "base/random.h"
#include "econtrol.h"

typedef struct {
    ectl_iterate kind;
    double decay; /* each iterate's weight over the next one's */
    random_stream random;
    double total_weight; /* in units of the newest one's; 0 before the first */
    double *mean;
    size_t dim;
} average;

average average_open(arena *memory, ectl_iterate kind, double decay, uint64_t seed, size_t dim);
void average_add(average *self, const float *x);

/* Writes it to `x`, unless no iterate has been added. */
void average_read(const average *self, float *x);

#endif
