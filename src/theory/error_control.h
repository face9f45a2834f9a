/* The EControl paper's results. */
#ifndef ECTL_THEORY_ERROR_CONTROL_H
#define ECTL_THEORY_ERROR_CONTROL_H

#include "method/presets.h"

typedef struct {
    ectl_analysis analysis;
    ectl_problem problem;
    double delta;
    double warmup;
} ectl_case;

/* Names the result that covers the case in that regime, or returns false. */
bool ectl_result_for(const ectl_case *given, ectl_regime regime, ectl_guarantee *guarantee);

/* For a guarantee that ectl_result_for() has begun. */
ectl_status ectl_result_solve(const ectl_case *given, ectl_goal goal, ectl_guarantee *guarantee,
                              ectl_error *error);

#endif
