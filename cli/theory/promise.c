#include "theory/promise.h"

static bool check_estimator(const recipe *plan, const findings *found, failure *why) {
    const ectl_estimator *estimator = plan->options->estimator;
    const ectl_description *codec = &plan->codec;
    const char *name = ectl_estimator_item(estimator->kind)->name;
    if (strcmp(codec->compressor, "none") != 0 || codec->keeps_error || codec->keeps_estimator ||
        codec->parts > 1)
        return REFUSE(why, "the theory of %s is for --method sgd", name);
    if (estimator->kind != ECTL_ROUND_DISTRIBUTED && plan->task->clients > 1)
        return REFUSE(why, "the theory of %s is for --clients 1", name);
    if (estimator->kind == ECTL_SAMPLING)
        return !isnan(found->row_smoothness) ||
               REFUSE(why, "the theory of sampling needs each row's smoothness, which only linear "
                           "and logistic models give");
    return found->problem.noise == 0 ||
           REFUSE(why, "the theory of %s is for exact gradients: --batch full, or sigma=0", name);
}

/* The terms of sampling are rows. */
static ectl_status of_estimator(const recipe *plan, const findings *found, ectl_problem facts,
                                ectl_goal goal, ectl_guarantee *guarantee, ectl_error *error) {
    ectl_estimator estimator = *plan->options->estimator;
    estimator.terms = plan->task->clients;
    if (estimator.kind == ECTL_SAMPLING) {
        estimator.terms = found->rows;
        facts.L_max = found->row_smoothness;
    }
    ectl_constants constants;
    ectl_status status = ectl_estimator_constants(&estimator, &facts, &constants, error);
    return status == ECTL_OK ? ectl_abc_guarantee(constants.abc, &facts, goal, guarantee, error)
                             : status;
}

static ectl_status ask(const recipe *plan, const findings *found, ectl_problem facts,
                       ectl_goal goal, ectl_guarantee *guarantee, ectl_error *error) {
    return plan->options->estimator
               ? of_estimator(plan, found, facts, goal, guarantee, error)
               : ectl_method_guarantee(&plan->settings, &facts, goal, guarantee, error);
}

static bool differ(double a, double b) {
    return a != b && !(isnan(a) && isnan(b));
}

/* A result rests on a constant if it moves with it. */
static bool rests_on(const recipe *plan, const findings *found, ectl_goal goal, constant which,
                     const ectl_guarantee *result) {
    ectl_problem moved = found->problem;
    *constant_in(&moved, which) *= which == MU || which == MU_PL ? 0.5 : 2;
    moved.mu = fmin(moved.mu, moved.mu_pl);
    ectl_guarantee other;
    return ask(plan, found, moved, goal, &other, nullptr) != ECTL_OK ||
           differ(other.error, result->error) || differ(other.rounds, result->rounds) ||
           differ(other.order, result->order) || differ(other.least_floor, result->least_floor) ||
           differ(other.largest_step, result->largest_step);
}

bool promise_for(const recipe *plan, const findings *found, ectl_goal goal, promise *made,
                 failure *why) {
    const train_options *options = plan->options;
    if (options->optimizer.momentum > 0 || options->optimizer.weight_decay > 0 ||
        (options->step_rule != STEP_AUTO && plan->steps.shape != CONSTANT) || plan->steps.ramp > 0)
        return REFUSE(why, "the theorems are for a constant step, without --momentum or "
                           "--weight-decay; --l2 is covered");
    ectl_error error;
    if ((options->estimator && !check_estimator(plan, found, why)) ||
        !library_ok(ask(plan, found, found->problem, goal, &made->guarantee, &error), &error, why))
        return false;
    made->estimates = 0;
    for (constant which = 0; which < CONSTANTS; which++)
        if (found->known[which] == ESTIMATE && rests_on(plan, found, goal, which, &made->guarantee))
            made->estimates |= 1U << which;
    return true;
}

bool explain_no_promise(const char *lead, const failure causes[REGIMES], size_t regime,
                        failure *why) {
    if (regime != REGIMES)
        return REFUSE(why, "%s%s", lead, causes[regime].message);
    const char *strong = causes[ECTL_STRONGLY_CONVEX].message;
    const char *weak = causes[ECTL_NONCONVEX].message;
    return strcmp(strong, weak) == 0 ? REFUSE(why, "%s%s", lead, weak)
                                     : REFUSE(why, "%s%s, and %s", lead, strong, weak);
}

bool strongest_promise(const recipe *plan, const findings *found, promise *made, failure *why) {
    static const ectl_regime by_strength[] = {ECTL_PL, ECTL_STRONGLY_CONVEX, ECTL_CONVEX,
                                              ECTL_NONCONVEX};
    const size_t chosen = plan->options->regime;
    failure causes[REGIMES];
    for (size_t i = 0; i < REGIMES; i++) {
        const ectl_regime regime = by_strength[i];
        if (chosen != REGIMES && chosen != regime)
            continue;
        const ectl_goal goal = {regime, .rounds = (double)plan->steps.rounds};
        if (!promise_for(plan, found, goal, made, &causes[regime]))
            continue;
        return !made->guarantee.order_only ||
               REFUSE(why,
                      "--step theory: for %s on such a problem the paper gives only an order of "
                      "growth, and no step",
                      plan->codec.method);
    }
    return explain_no_promise("--step theory: ", causes, chosen, why);
}
