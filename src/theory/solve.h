/* From a theorem's bound to the best step and the fewest rounds. */
#ifndef ECTL_THEORY_SOLVE_H
#define ECTL_THEORY_SOLVE_H

#include "econtrol.h"

/* The error is at most the sum of these. */
typedef struct {
    double passing;
    double floor; /* does not depend on the rounds */
} ectl_bound;

typedef ectl_bound ectl_bound_at(const void *theorem, double step, double rounds);

/* Fills in the step, the rounds, the error and the floors. `largest_step` must be set. */
ectl_status ectl_solve(ectl_bound_at *bound, const void *theorem, ectl_goal goal,
                       ectl_guarantee *guarantee, ectl_error *error);

ectl_status ectl_problem_check(const ectl_problem *problem, ectl_error *error);

/* Checks the problem, the goal, and that the problem lies in the goal's regime. */
ectl_status ectl_goal_check(const ectl_problem *problem, ectl_goal goal, ectl_error *error);

#endif
