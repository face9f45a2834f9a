/* Finds the theorem that covers a method with its compressor, or says why none does. */
#include <math.h>

#include "base/status.h"
#include "method/setup.h"
#include "theory/error_control.h"
#include "theory/solve.h"

constexpr int ETA_DIVISOR = 400;

/* Of the clients' mean of C(g_i), where the g_i are noisy and differ. docs/theory.md derives it. */
static ectl_abc of_the_mean(const ectl_constants *one, const ectl_problem *problem,
                            double scatter) {
    if (problem->clients == 1 && scatter == 0)
        return one->abc;
    if (one->unbiased)
        return (ectl_abc){.B = 1 + one->omega / problem->clients,
                          .C = (problem->noise + one->omega * scatter) / problem->clients,
                          .b = 1};
    const bool as_it_is = one->relative_error < 1;
    const double scale = as_it_is ? 1 : one->scale;
    const double error = as_it_is ? one->relative_error : 1 - one->delta;
    return (ectl_abc){.B = one->abc.B,
                      .C = one->abc.B * scatter + one->abc.C,
                      .b = (1 - error) / (2 * scale),
                      .c = (error * scatter + one->absolute_error) / (2 * scale)};
}

static ectl_status by_biased_abc(const ectl_setup *setup, const ectl_problem *problem,
                                 ectl_goal goal, ectl_guarantee *guarantee, ectl_error *error) {
    const ectl_constants one = ectl_constants_of(&setup->tuning.spec, setup->dim);
    const double scatter = problem->noise + (problem->clients > 1 ? problem->dissimilarity : 0);
    return ectl_abc_guarantee(of_the_mean(&one, problem, scatter), problem, goal, guarantee, error);
}

/* The theorem is for the method as published, but for EControl's much smaller eta. */
static ectl_status check_tuning(const ectl_setup *setup, const ectl_settings *settings, double *eta,
                                ectl_error *error) {
    const ectl_preset *preset = setup->preset;
    ectl_tuning published;
    ECTL_TRY(ectl_tuning_resolve(ectl_footing_of(setup), setup->tuning.spec.text, ECTL_DEFAULT,
                                 ECTL_DEFAULT, &published, error));
    *eta = preset->analysis == ECTL_BY_ECONTROL ? published.delta / ETA_DIVISOR : published.eta;
    if ((settings->eta != ECTL_DEFAULT && fabs(settings->eta - *eta) > 1e-3 * *eta) ||
        setup->tuning.beta != published.beta ||
        setup->starts_at_gradient != preset->starts_at_gradient)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "the theory of %s is for eta = %.4g, beta = %g and an h that starts at %s",
                         preset->item.name, *eta, (double)published.beta,
                         preset->starts_at_gradient ? "its first message" : "0");
    return ECTL_OK;
}

static bool needs_convex_clients(ectl_analysis analysis) {
    return analysis == ECTL_BY_EC || analysis == ECTL_BY_EC_IDEAL ||
           analysis == ECTL_BY_EC_WARMED_UP;
}

ectl_status ectl_method_guarantee(const ectl_settings *settings, const ectl_problem *problem,
                                  ectl_goal goal, ectl_guarantee *guarantee, ectl_error *error) {
    static const char *const regimes[] = {"nonconvex", "convex", "PL", "strongly convex"};
    ectl_setup setup = {};
    ECTL_TRY(ectl_setup_resolve(&setup, settings, error));
    const char *method = setup.preset->item.name;
    const ectl_case given = {setup.preset->analysis, *problem, setup.tuning.delta,
                             (double)setup.warmup};
    if (given.analysis == ECTL_NO_THEOREM)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "neither paper has a theorem for %s", method);
    ECTL_TRY(ectl_goal_check(problem, goal, error));
    double eta;
    ECTL_TRY(check_tuning(&setup, settings, &eta, error));
    if (given.analysis == ECTL_BY_BIASED_ABC)
        return by_biased_abc(&setup, problem, goal, guarantee, error);

    if (given.delta == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "the theory of %s needs a contractive compressor, and %s is none", method,
                         setup.tuning.spec.text);
    if (!ectl_result_for(&given, goal.regime, guarantee))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the paper has no %s result for %s",
                         regimes[goal.regime], method);
    if (needs_convex_clients(given.analysis) && !problem->convex && !guarantee->order_only)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s needs every client's objective convex",
                         guarantee->theorem);
    guarantee->eta = eta;
    return ectl_result_solve(&given, goal, guarantee, error);
}
