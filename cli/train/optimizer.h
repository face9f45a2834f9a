/* SGD and AdamW, as torch.optim has them. */
#ifndef CLI_TRAIN_OPTIMIZER_H
#define CLI_TRAIN_OPTIMIZER_H

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    bool adamw;
    double momentum; /* AdamW's first beta */
    double weight_decay;
} optimizer_rule;

/* Parameters, with the optimizer's state for them. */
typedef struct {
    float *x;
    float *moments; /* the velocity, and then AdamW's mean square */
    size_t moment_count;
    size_t dim;
    uint64_t steps;
} learner;

learner learner_open(arena *memory, optimizer_rule rule, size_t dim);

/* `direction` is used up. */
void learner_step(learner *self, optimizer_rule rule, double step, float *direction);

#endif
