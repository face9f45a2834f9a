#include "train/optimizer.h"

#include <float.h>
#include <math.h>

#include "base/basics.h"
#include "base/vectors.h"

constexpr double SECOND_BETA = 0.999;
constexpr float EPSILON = 1e-8F;

learner learner_open(arena *memory, optimizer_rule rule, size_t dim) {
    const size_t count = (rule.adamw ? 2 : rule.momentum > 0) * dim;
    return (learner){NEW(memory, float, dim), NEW(memory, float, count), count, dim, 0};
}

/* A velocity that only decays would turn subnormal and stay so, which is slow. */
WIDE static void accelerate(float *restrict velocity, float momentum,
                            const float *restrict direction, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float sum = momentum * velocity[i] + direction[i];
        velocity[i] = fabsf(sum) < FLT_MIN ? 0 : sum;
    }
}

WIDE static void step_adamw(const learner *self, optimizer_rule rule, double step,
                            const float *restrict direction) {
    const size_t count = self->dim;
    float *restrict x = self->x;
    float *restrict means = self->moments;
    float *restrict squares = self->moments + count;
    const float first_share = (float)(1 - rule.momentum);
    const float kept = (float)(1 - step * rule.weight_decay);
    const float size = (float)(step / (1 - pow(rule.momentum, (double)self->steps)));
    const float correction = (float)(1 / sqrt(1 - pow(SECOND_BETA, (double)self->steps)));
    for (size_t i = 0; i < count; i++) {
        const float mean = means[i] + first_share * (direction[i] - means[i]);
        const float square = (float)SECOND_BETA * squares[i] +
                             (float)(1 - SECOND_BETA) * direction[i] * direction[i];
        means[i] = fabsf(mean) < FLT_MIN ? 0 : mean;
        squares[i] = square < FLT_MIN ? 0 : square;
        x[i] = kept * x[i] - size * means[i] / (sqrtf(squares[i]) * correction + EPSILON);
    }
}

void learner_step(learner *self, optimizer_rule rule, double step, float *direction) {
    self->steps++;
    if (rule.adamw) {
        step_adamw(self, rule, step, direction);
        return;
    }
    if (rule.weight_decay > 0)
        add_multiple(direction, (float)rule.weight_decay, self->x, self->dim);
    if (rule.momentum > 0)
        accelerate(self->moments, (float)rule.momentum, direction, self->dim);
    add_multiple(self->x, (float)-step, rule.momentum > 0 ? self->moments : direction, self->dim);
}
