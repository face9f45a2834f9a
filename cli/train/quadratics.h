/* The clients' objectives of a synthetic problem: f_i(x) = |a_i x - b_i|^2 / 2. */
#ifndef CLI_TRAIN_QUADRATICS_H
#define CLI_TRAIN_QUADRATICS_H

#include "train/options.h"

typedef struct {
    uint64_t dim;
    double sigma;   /* the root of the noise's total variance */
    double *slopes; /* a_i */
    float *targets; /* b_i, one after another */
    const char *description;
} quadratics;

/* From the text that follows "synthetic:". It settles `options->clients`. */
bool make_quadratics(arena *memory, const char *text, train_options *options, quadratics *made,
                     failure *why);

#endif
