/* The poster's theorems for x -= step g. */
#include <math.h>

#include "base/status.h"
#include "theory/solve.h"

typedef struct {
    ectl_abc abc;
    double L;
    double mu;
    double gap;
    double unit; /* from f - f* to what is measured */
} theorem;

/* The poster prints c / b for the last term, which is false. */
static ectl_bound nonconvex(const void *context, double step, double rounds) {
    const theorem *t = context;
    const double growth = exp(rounds * log1p(t->L * t->abc.A * step * step));
    return (ectl_bound){2 * growth * t->gap / (t->abc.b * step * rounds),
                        (t->L * t->abc.C * step + 2 * t->abc.c) / t->abc.b};
}

static ectl_bound under_pl(const void *context, double step, double rounds) {
    const theorem *t = context;
    const double rate = t->mu * t->abc.b;
    return (ectl_bound){t->unit * exp(rounds * log1p(-fmin(step * rate, 1))) * t->gap,
                        t->unit * (t->L * t->abc.C * step / 2 + t->abc.c) / rate};
}

ectl_status ectl_abc_guarantee(ectl_abc abc, const ectl_problem *problem, ectl_goal goal,
                               ectl_guarantee *guarantee, ectl_error *error) {
    ECTL_TRY(ectl_goal_check(problem, goal, error));
    if (!(abc.A >= 0 && abc.B >= 0 && abc.C >= 0 && abc.b > 0 && abc.c >= 0 &&
          isfinite(abc.A + abc.B + abc.C + abc.b + abc.c)))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "Biased ABC needs finite constants that are not negative, and b above 0");
    if (goal.regime == ECTL_CONVEX)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "Biased ABC has no theorem for convexity alone");
    const bool strong = goal.regime == ECTL_STRONGLY_CONVEX;
    const theorem t = {abc, problem->L, fmax(problem->mu, problem->mu_pl), problem->start_gap,
                       strong ? 2 / problem->mu : 1};
    if (goal.regime == ECTL_NONCONVEX) {
        *guarantee = (ectl_guarantee){.theorem = "Biased ABC, nonconvex",
                                      .measure = "|grad f|^2",
                                      .iterate = ECTL_BEST_ITERATE,
                                      .largest_step = abc.b / (t.L * abc.B),
                                      .order = NAN};
        return ectl_solve(nonconvex, &t, goal, guarantee, error);
    }
    *guarantee = (ectl_guarantee){
        .theorem = strong ? "Biased ABC, strongly convex" : "Biased ABC, PL",
        .measure = strong ? "|x - x*|^2" : "f - f*",
        .iterate = ECTL_LAST_ITERATE,
        .largest_step = fmin(t.mu * abc.b / (t.L * (abc.A + t.mu * abc.B)), 1 / (t.mu * abc.b)),
        .order = NAN};
    return ectl_solve(under_pl, &t, goal, guarantee, error);
}
