#include "theory/solve.h"

#include <math.h>

#include "base/status.h"

constexpr double MOST_ROUNDS = 1e60;
constexpr double LONGEST_STEP = 1e30; /* stands in where a theorem sets no limit */

constexpr int BINADES = 300;

typedef struct {
    ectl_bound_at *bound;
    const void *theorem;
    double largest_step;
    double given_step;
} search;

static double error_at(const search *task, double step, double rounds) {
    ectl_bound bound = task->bound(task->theorem, step, rounds);
    return bound.passing + bound.floor;
}

/* The bounds have one valley but flat sides, so first every binade is tried. 0: no step helps. */
static double best_step(const search *task, double rounds) {
    if (task->given_step > 0)
        return task->given_step;
    double best = task->largest_step;
    double least = error_at(task, best, rounds);
    for (int binade = 1; binade <= BINADES; binade++) {
        const double step = ldexp(task->largest_step, -binade);
        const double error = error_at(task, step, rounds);
        best = error < least ? step : best;
        least = fmin(least, error);
    }
    for (int halvings = 1; halvings < 30; halvings++) {
        const double factor = exp2(ldexp(1, -halvings));
        const double sides[] = {best / factor, fmin(best * factor, task->largest_step)};
        for (size_t i = 0; i < 2; i++) {
            const double error = error_at(task, sides[i], rounds);
            best = error < least ? sides[i] : best;
            least = fmin(least, error);
        }
    }
    const double at_rest = error_at(task, ldexp(task->largest_step, -BINADES), rounds);
    return least < at_rest * (1 - 1e-12) || best == task->largest_step ? best : 0;
}

static bool reaches(const search *task, double rounds, double error) {
    return error_at(task, best_step(task, rounds), rounds) <= error;
}

static double fewest_rounds(const search *task, double error) {
    double enough = 1;
    while (enough < MOST_ROUNDS && !reaches(task, enough, error))
        enough *= 2;
    if (enough >= MOST_ROUNDS)
        return INFINITY;
    for (double too_few = floor(enough / 2); enough - too_few > fmax(1, 1e-9 * enough);) {
        const double middle = floor((too_few + enough) / 2);
        *(reaches(task, middle, error) ? &enough : &too_few) = middle;
    }
    return enough;
}

ectl_status ectl_solve(ectl_bound_at *bound, const void *theorem, ectl_goal goal,
                       ectl_guarantee *guarantee, ectl_error *error) {
    if (goal.step > guarantee->largest_step)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s holds for steps up to %.3g",
                         guarantee->theorem, guarantee->largest_step);
    const search task = {bound, theorem, fmin(guarantee->largest_step, LONGEST_STEP), goal.step};
    guarantee->rounds = goal.rounds > 0 ? goal.rounds : fewest_rounds(&task, goal.error);
    guarantee->least_floor = bound(theorem, 0, 1).floor;
    if (isinf(guarantee->rounds)) {
        guarantee->step = goal.step > 0 ? goal.step : (double)NAN;
        guarantee->error = NAN;
    } else {
        guarantee->step = best_step(&task, guarantee->rounds);
        guarantee->error = error_at(&task, guarantee->step, guarantee->rounds);
    }
    guarantee->floor = bound(theorem, guarantee->step, 1).floor;
    return ECTL_OK;
}

static bool is_size(double value) {
    return value >= 0 && isfinite(value);
}

ectl_status ectl_problem_check(const ectl_problem *problem, ectl_error *error) {
    const ectl_problem p = *problem;
    if (p.dim == 0 || !(p.clients >= 1 && p.L > 0 && p.L_rms > 0 && p.L_max > 0))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "a problem needs a dim and clients of 1 or more, and L, L_rms and L_max "
                         "above 0");
    const double sizes[] = {
        p.clients,       p.L,          p.L_rms,          p.L_max, p.mu,
        p.mu_pl,         p.start_gap,  p.start_distance, p.noise, p.optimum_dissimilarity,
        p.dissimilarity, p.optimum_gap};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (!is_size(sizes[i]))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "a problem's constants must be finite and not negative");
    if (fmax(p.mu, p.mu_pl) > p.L * (1 + 1e-6))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a problem's mu cannot exceed its L");
    return ECTL_OK;
}

ectl_status ectl_goal_check(const ectl_problem *problem, ectl_goal goal, ectl_error *error) {
    ECTL_TRY(ectl_problem_check(problem, error));
    if (!is_size(goal.rounds) || !is_size(goal.error) || !is_size(goal.step) ||
        (goal.rounds >= 1) == (goal.error > 0) || goal.rounds != floor(goal.rounds) ||
        (unsigned)goal.regime > ECTL_STRONGLY_CONVEX)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "a goal needs a regime, and either whole rounds or an error above 0");
    if (goal.regime == ECTL_CONVEX && !problem->convex)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the problem is not known to be convex");
    if (goal.regime == ECTL_PL && problem->mu_pl == 0 && problem->mu == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the problem has no known PL constant");
    if (goal.regime == ECTL_STRONGLY_CONVEX && problem->mu == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "the problem is not known to be strongly convex");
    return ECTL_OK;
}
