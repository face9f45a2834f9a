#ifndef CLI_MODEL_LOSS_H
#define CLI_MODEL_LOSS_H

#include "base/basics.h"

constexpr int MAX_CHUNK = 256; /* rows */

typedef enum { SQUARED, LOGISTIC, SOFTMAX } loss_kind;

/* Sums over rows. */
typedef struct {
    double loss;
    size_t correct;
} score;

/*
 * Outputs lie as [units][rows]. A target is a quantity or a class's number. `slopes` gets `scale`
 * times the derivative of each row's loss.
 */
score loss_of(loss_kind kind, const float *outputs, size_t units, const float *targets, size_t rows,
              float scale, float *slopes);

#endif
