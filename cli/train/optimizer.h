/* SGD with momentum and weight decay, as torch.optim.SGD has them. */
#ifndef CLI_TRAIN_OPTIMIZER_H
#define CLI_TRAIN_OPTIMIZER_H

#include "base/arena.h"

typedef struct {
    double momentum;
    double weight_decay;
} optimizer_rule;

/* Parameters, with the optimizer's state for them. */
typedef struct {
    float *x;
    float *velocity; /* NULL without momentum */
    size_t dim;
} learner;

learner learner_open(arena *memory, optimizer_rule rule, size_t dim);

/* `direction` is used up. */
void learner_step(const learner *self, optimizer_rule rule, double step, float *direction);

#endif
