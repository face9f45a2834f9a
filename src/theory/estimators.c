/* Definitions 1, 2 and 13, whose constants depend on the problem. docs/theory.md derives them. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/status.h"
#include "theory/constants.h"
#include "theory/solve.h"
#include "wire/ladder.h"

constexpr int KINDS = ECTL_SMOOTHING + 1;
constexpr int MOST_PROBABILITIES = 1000;

static const struct {
    ectl_item item;
    ectl_poster_row poster;
} kinds[KINDS] = {
    [ECTL_SAMPLING] = {{"sampling", "sampling:0.1",
                        "the mean over rows that are each drawn with that probability"},
                       {1, "?nnnnnnny"}},
    [ECTL_ROUND_DISTRIBUTED] = {{"round-distributed", "round-distributed:0.5",
                                 "with that probability, a client applies round-biased"},
                                {2, "?nnnnnnny"}},
    [ECTL_SMOOTHING] = {{"smoothing", "smoothing:0.01",
                         "a finite difference of that length along a Gaussian direction"},
                        {13, "nnnnnynny"}},
};

const ectl_item *ectl_estimator_item(size_t index) {
    return index < KINDS ? &kinds[index].item : nullptr;
}

static size_t probabilities_in_use(const ectl_estimator *estimator) {
    return ectl_min(estimator->probability_count, estimator->terms);
}

static double terms_with(const ectl_estimator *estimator, size_t which) {
    return (double)ectl_ceil_div(estimator->terms - which, estimator->probability_count);
}

/* The logarithm of the chance that no term is drawn, if each probability is cut to this share. */
static double log_of_none(const ectl_estimator *estimator, double share) {
    double sum = 0;
    for (size_t i = 0; i < probabilities_in_use(estimator); i++)
        sum += terms_with(estimator, i) * log1p(-share * estimator->probabilities[i]);
    return sum;
}

/*
 * w_i = E [1(i in S) / |S|] is p_i times the integral over s from 0 to 1 of the product of
 * (1 - s p_j) over the other j. This is Gauss's two-point rule, as far as that product matters.
 */
static void sampling_weights(const ectl_estimator *estimator, double *weights) {
    constexpr int PANELS = 2000;
    double expected = 0;
    for (size_t i = 0; i < probabilities_in_use(estimator); i++)
        expected += terms_with(estimator, i) * estimator->probabilities[i];
    const double width = fmin(1, 40 / expected) / PANELS;
    for (int point = 0; point < 2 * PANELS; point++) {
        const double s = width * (floor(point / 2.0) + 0.5 + (point % 2 - 0.5) / sqrt(3));
        const double none = exp(log_of_none(estimator, s));
        for (size_t i = 0; i < probabilities_in_use(estimator); i++)
            weights[i] += width / 2 * none / (1 / estimator->probabilities[i] - s);
    }
}

static ectl_constants sampling(const ectl_estimator *estimator, const ectl_problem *problem,
                               double least, double most) {
    const double n = (double)estimator->terms;
    const double total = -expm1(log_of_none(estimator, 1));
    ectl_constants found = {.abc = {.A = total * problem->L_max, .b = total},
                            .poster = {.A = problem->L_max / least, .b = least}};
    if (least < most) {
        double weights[MOST_PROBABILITIES] = {};
        sampling_weights(estimator, weights);
        double spread = 0;
        for (size_t i = 0; i < probabilities_in_use(estimator); i++) {
            found.abc.A = fmax(found.abc.A, n * weights[i] * problem->L_max);
            spread += terms_with(estimator, i) * pow(weights[i] - total / n, 2);
        }
        found.abc.b = total / 2;
        found.abc.c = n * spread * problem->dissimilarity / (2 * total);
    }
    found.abc.C = 2 * found.abc.A * problem->optimum_gap;
    found.poster.C = 2 * found.poster.A * problem->optimum_gap;
    return found;
}

static ectl_constants rounding(double base, const ectl_problem *problem, double most) {
    const double squared_error = pow((base - 1) / (base + 1), 2);
    const double A = 2 * squared_error * most * problem->L_max;
    const double bias = most * most * squared_error;
    return (ectl_constants){.abc = {A, 2, 2 * A * problem->optimum_gap, (1 - bias) / 2,
                                    bias * problem->dissimilarity / 2},
                            .poster = {NAN, NAN, NAN, NAN, NAN}};
}

static ectl_constants smoothing(double tau, const ectl_problem *problem) {
    const double d = (double)problem->dim;
    const double c = pow(tau * problem->L, 2) * d / 2;
    return (ectl_constants){.abc = {0, 2 * (d + 2), c * (d + 2) * (d + 4), 0.5, c},
                            .poster = {NAN, NAN, NAN, NAN, NAN},
                            .assumptions = ECTL_ASSUMPTION(6)};
}

static ectl_status check_probabilities(const ectl_estimator *estimator, double *least, double *most,
                                       ectl_error *error) {
    if (!estimator->probabilities || estimator->terms == 0 || estimator->probability_count == 0 ||
        estimator->probability_count > MOST_PROBABILITIES)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s needs terms, and 1 to %d probabilities",
                         kinds[estimator->kind].item.name, MOST_PROBABILITIES);
    for (size_t i = 0; i < probabilities_in_use(estimator); i++) {
        const double p = estimator->probabilities[i];
        if (!(p > 0 && p <= 1))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "a probability must be above 0 and at most 1, not %g", p);
        *least = fmin(*least, p);
        *most = fmax(*most, p);
    }
    return ECTL_OK;
}

ectl_status ectl_estimator_constants(const ectl_estimator *estimator, const ectl_problem *problem,
                                     ectl_constants *constants, ectl_error *error) {
    const ectl_estimator_kind kind = estimator->kind;
    if ((unsigned)kind >= KINDS)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "unknown kind of estimator");
    ECTL_TRY(ectl_problem_check(problem, error));
    double least = 1;
    double most = 0;
    if (kind != ECTL_SMOOTHING)
        ECTL_TRY(check_probabilities(estimator, &least, &most, error));
    if (kind == ECTL_SMOOTHING && !(estimator->tau > 0 && isfinite(estimator->tau)))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "smoothing needs a tau above 0");
    if (kind == ECTL_ROUND_DISTRIBUTED &&
        !(estimator->base >= ECTL_SMALLEST_BASE && estimator->base <= ECTL_LARGEST_BASE))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "round-distributed needs a base from 1.1 to 256");

    *constants = kind == ECTL_SAMPLING    ? sampling(estimator, problem, least, most)
                 : kind == ECTL_SMOOTHING ? smoothing(estimator->tau, problem)
                                          : rounding(estimator->base, problem, most);
    snprintf(constants->name, sizeof constants->name, "%s", kinds[kind].item.name);
    constants->random = true;
    constants->relative_error = constants->absolute_error = constants->bits_per_entry = NAN;
    constants->scale = 1;
    ectl_constants_complete(constants, kinds[kind].poster);
    return ECTL_OK;
}
