/* Measures the constants that the theorems need. */
#ifndef CLI_THEORY_MEASURE_H
#define CLI_THEORY_MEASURE_H

#include "theory/optimum.h"

findings measure_problem(arena *memory, const problem *task, const train_options *options,
                         const solution *best);

#endif
