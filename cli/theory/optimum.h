/* Finds x* on all the data, for ec-ideal and for the theory. */
#ifndef CLI_THEORY_OPTIMUM_H
#define CLI_THEORY_OPTIMUM_H

#include "train/problem.h"

typedef struct {
    float *start;
    metrics at_start;
    float *x;
    metrics at_end;
    double
        least_pl; /* the least |grad f|^2 / (2 (f - f*)) on the way; infinite if there was none */
} solution;

bool find_optimum(arena *memory, const problem *task, solution *found, failure *why);

#endif
