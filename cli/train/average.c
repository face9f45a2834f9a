#include "train/average.h"

average average_open(arena *memory, ectl_iterate kind, double decay, uint64_t seed, size_t dim) {
    return (average){.kind = kind,
                     .decay = kind == ECTL_WEIGHTED_ITERATE ? decay : 1,
                     .random = random_open(seed, FOR_PICKING, 0, 0),
                     .mean = NEW(memory, double, kind == ECTL_LAST_ITERATE ? 0 : dim),
                     .dim = dim};
}

WIDE static void move_toward(double *restrict mean, const float *restrict x, double share,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        mean[i] = (1 - share) * mean[i] + share * (double)x[i];
}

void average_add(average *self, const float *x) {
    self->total_weight = self->decay * self->total_weight + 1;
    double share = 1 / self->total_weight;
    if (self->kind == ECTL_RANDOM_ITERATE)
        share = random_uniform(&self->random) < share;
    if (share > 0)
        move_toward(self->mean, x, share, self->dim);
}

void average_read(const average *self, float *x) {
    for (size_t i = 0; self->total_weight > 0 && i < self->dim; i++)
        x[i] = (float)self->mean[i];
}
