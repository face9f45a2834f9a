#include "train/optimizer.h"

#include <float.h>
#include <math.h>

#include "base/basics.h"
#include "base/vectors.h"

learner learner_open(arena *memory, optimizer_rule rule, size_t dim) {
    return (learner){NEW(memory, float, dim), rule.momentum > 0 ? NEW(memory, float, dim) : NULL,
                     dim};
}

/* A velocity that only decays would turn subnormal and stay so, which is slow. */
WIDE static void accelerate(float *restrict velocity, float momentum,
                            const float *restrict direction, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float sum = momentum * velocity[i] + direction[i];
        velocity[i] = fabsf(sum) < FLT_MIN ? 0 : sum;
    }
}

void learner_step(const learner *self, optimizer_rule rule, double step, float *direction) {
    if (rule.weight_decay > 0)
        add_multiple(direction, (float)rule.weight_decay, self->x, self->dim);
    if (self->velocity)
        accelerate(self->velocity, (float)rule.momentum, direction, self->dim);
    add_multiple(self->x, (float)-step, self->velocity ? self->velocity : direction, self->dim);
}
