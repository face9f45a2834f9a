#include "train/gossip.h"

size_t gossip_neighbours(const gossip *self) {
    return smaller(self->task->clients - 1, self->graph == RING ? 2 : SIZE_MAX);
}

WIDE static void pull(float *restrict x, float strength, const float *restrict toward,
                      const float *restrict own, size_t count) {
    for (size_t i = 0; i < count; i++)
        x[i] += strength * (toward[i] - own[i]);
}

/* Metropolis's weights keep the weighted mean of x where it is. Equal clients get a third each. */
void gossip_mix(const gossip *self, size_t client, const float *mean, float *x) {
    const problem *task = self->task;
    const float *own = known_of(self, client);
    if (self->graph == COMPLETE) {
        pull(x, self->eta, mean, own, task->dim);
        return;
    }
    const size_t neighbours = gossip_neighbours(self);
    for (size_t side = 0; side < neighbours; side++) {
        const size_t other = (client + (side ? task->clients - 1 : 1)) % task->clients;
        const double weight =
            fmin(1, task->weights[other] / task->weights[client]) / (double)(neighbours + 1);
        pull(x, self->eta * (float)weight, known_of(self, other), own, task->dim);
    }
}
