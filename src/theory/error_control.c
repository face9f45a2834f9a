/* The theorems give orders alone. The bounds here take their constants from the lemmas before them.
 */
#include "theory/error_control.h"

#include <math.h>

#include "theory/solve.h"

typedef struct {
    const ectl_case *given;
    ectl_regime regime;
} theorem;

/* The lemmas all read: r' <= (1 - step mu / 2) r - gain step error + C step^2 + D step^3. */
typedef struct {
    double r;
    double mu;
    double gain;
    double C;
    double D;
} descent;

/* Summing that with weights (1 - step mu / 2)^-(t + 1) bounds the weighted mean of the errors. */
static ectl_bound summed(descent lemma, double step, double rounds) {
    const double rate = step * lemma.mu / 2;
    const double weight = rate > 0 ? expm1(-rounds * log1p(-rate)) / rate : rounds;
    return (ectl_bound){rounds > 0 ? lemma.r / (lemma.gain * step * weight) : (double)INFINITY,
                        (lemma.C + lemma.D * step) * step / lemma.gain};
}

/* Lemma 17, for an h whose mean squared distance from the gradients at the optimum is alpha. */
static descent with_fixed_h(const ectl_case *given, double alpha, double distance) {
    const ectl_problem *p = &given->problem;
    const double delta = given->delta;
    return (descent){distance, p->mu, 0.25, p->noise / p->clients,
                     p->L_max * (48 * alpha / (delta * delta) + 12 * p->noise / delta)};
}

/* Lemma 25, on f - f* plus 100 step / delta times the squared error of h. */
static ectl_bound ef21(const ectl_case *given, double step, double rounds) {
    const ectl_problem *p = &given->problem;
    const double start = p->start_gap + 100 * step / given->delta * p->noise;
    return (ectl_bound){start * exp(rounds * log1p(-step * p->mu)),
                        (2 + 300 / pow(given->delta, 2)) * p->noise / p->mu};
}

/* Corollary 18: Lemmas 25 and 26 bound where the warm-up leaves x and h. */
static ectl_bound warmed_up(const ectl_case *given, double step, double rounds) {
    if (step == 0)
        return (ectl_bound){INFINITY, 0};
    const ectl_bound left = ef21(given, step, given->warmup);
    const double psi = left.passing + left.floor;
    const double alpha = fmax(4 * given->problem.L_max, given->delta / (50 * step)) * psi;
    return summed(with_fixed_h(given, alpha, 2 * psi / given->problem.mu), step,
                  rounds - given->warmup);
}

/* Lemmas 10, 11 and 14. */
static descent econtrol(const ectl_case *given, ectl_regime regime) {
    const ectl_problem *p = &given->problem;
    const double spread = p->L * p->noise / pow(given->delta, 4);
    if (regime == ECTL_NONCONVEX)
        return (descent){p->start_gap, 0, 0.125, p->L * p->noise / (2 * p->clients),
                         1e10 * p->L * spread};
    return (descent){p->start_distance, regime == ECTL_CONVEX ? 0 : p->mu, 0.25,
                     p->noise / p->clients, 1e11 * spread};
}

/* Lemma 22, with one compressor for both messages. h starts with the noise of one gradient. */
static descent doubled(const ectl_case *given, double step) {
    const ectl_problem *p = &given->problem;
    return (descent){p->start_distance + 384 * p->L * pow(step / given->delta, 3) * p->noise, p->mu,
                     0.25, p->noise / p->clients, 3100 * p->L * p->noise / pow(given->delta, 4)};
}

static double alpha_of(const ectl_case *given) {
    return given->analysis == ECTL_BY_EC ? given->problem.optimum_dissimilarity : 0;
}

static ectl_bound bound_at(const void *context, double step, double rounds) {
    const theorem *t = context;
    const ectl_case *given = t->given;
    switch (given->analysis) {
    case ECTL_BY_EF21:
        return ef21(given, step, rounds);
    case ECTL_BY_EC_WARMED_UP:
        return warmed_up(given, step, rounds);
    case ECTL_BY_ECONTROL:
        return summed(econtrol(given, t->regime), step, rounds);
    case ECTL_BY_EC_DOUBLE:
        return summed(doubled(given, step), step, rounds);
    default:
        return summed(with_fixed_h(given, alpha_of(given), given->problem.start_distance), step,
                      rounds);
    }
}

static double largest_step(const ectl_case *given) {
    const ectl_problem *p = &given->problem;
    switch (given->analysis) {
    case ECTL_BY_EC:
    case ECTL_BY_EC_IDEAL:
        return given->delta / (8 * sqrt(6) * p->L_max);
    case ECTL_BY_EF21:
    case ECTL_BY_EC_WARMED_UP:
        return given->delta / (100 * p->L_max);
    case ECTL_BY_ECONTROL:
        return given->delta / (3200 * M_SQRT2 * p->L_rms);
    case ECTL_BY_EC_DOUBLE:
        return given->delta * given->delta / (64 * M_SQRT2 * p->L_rms);
    default:
        return NAN;
    }
}

/* Choco-SGD's rates assume a bound on the gradients. This is one at the start. */
static double gradient_size(const ectl_problem *p) {
    return sqrt(2 * p->L * p->start_gap + p->dissimilarity + p->noise);
}

static double order_if_strongly_convex(const ectl_case *given, double epsilon) {
    const ectl_problem *p = &given->problem;
    const double delta = given->delta;
    const double sigma = sqrt(p->noise);
    const double as_sgd = p->noise / (p->mu * p->clients * epsilon);
    const double middle = 1 / (p->mu * delta * sqrt(epsilon));
    const double linear = p->L_max / (p->mu * delta);
    switch (given->analysis) {
    case ECTL_BY_EF21:
        return linear;
    case ECTL_BY_EC_WARMED_UP:
        return as_sgd + middle * p->L_max * sigma / (sqrt(p->mu) * delta) + linear;
    case ECTL_BY_ECONTROL:
        return as_sgd + middle * sqrt(p->L) * sigma / delta + p->L_rms / (p->mu * delta);
    case ECTL_BY_EC_DOUBLE:
        return as_sgd + (middle * sqrt(p->L) * sigma + p->L_rms / (p->mu * delta)) / delta;
    case ECTL_RATE_OF_CHOCO:
        return as_sgd + middle * sqrt(p->L_max) * gradient_size(p) +
               cbrt(pow(gradient_size(p), 2) / (p->mu * epsilon)) / delta;
    default:
        return as_sgd + middle * sqrt(p->L_max) * (sigma * sqrt(delta) + sqrt(alpha_of(given))) +
               linear;
    }
}

static double order(const ectl_case *given, ectl_regime regime, double epsilon) {
    if (regime == ECTL_STRONGLY_CONVEX)
        return order_if_strongly_convex(given, epsilon);
    const ectl_problem *p = &given->problem;
    const double delta = given->delta;
    const double sigma = sqrt(p->noise);
    const bool convex = regime == ECTL_CONVEX;
    const double start = (convex ? p->start_distance : p->start_gap) / epsilon;
    const double as_sgd = (convex ? 1 : p->L) * p->noise / (p->clients * epsilon);
    switch (given->analysis) {
    case ECTL_BY_EC:
        return start *
               (as_sgd + p->L *
                             ((sigma * sqrt(delta) + sqrt(p->dissimilarity)) / sqrt(epsilon) + 1) /
                             delta);
    case ECTL_BY_EF21:
        return start * p->L_rms * (p->noise / (delta * delta * epsilon) + 1) / delta;
    case ECTL_RATE_OF_SGD2M:
        return start *
                   (as_sgd + p->L * cbrt(p->noise / (delta * delta * epsilon)) + p->L_rms / delta) +
               sigma * sqrt(p->L * p->start_gap) / (delta * epsilon);
    case ECTL_RATE_OF_CHOCO:
        return start * p->L_max * (as_sgd / p->L + (gradient_size(p) / sqrt(epsilon) + 1) / delta);
    case ECTL_RATE_OF_NEOLITHIC:
        return start * (as_sgd + p->L_rms / delta);
    default:
        return start *
               (as_sgd + (convex ? sqrt(p->L) : p->L) * sigma / (delta * delta * sqrt(epsilon)) +
                p->L_rms / delta);
    }
}

static const struct {
    ectl_analysis analysis;
    ectl_regime regime;
    const char *name;
    ectl_iterate iterate;
    bool order_only;
} results[] = {
    {ECTL_BY_EC, ECTL_STRONGLY_CONVEX, "Theorem 8, with h = 0", ECTL_WEIGHTED_ITERATE, false},
    {ECTL_BY_EC_IDEAL, ECTL_STRONGLY_CONVEX, "Theorem 1", ECTL_WEIGHTED_ITERATE, false},
    {ECTL_BY_EC_WARMED_UP, ECTL_STRONGLY_CONVEX, "Corollary 18", ECTL_WEIGHTED_ITERATE, false},
    {ECTL_BY_ECONTROL, ECTL_STRONGLY_CONVEX, "Theorems 2 and 5", ECTL_WEIGHTED_ITERATE, false},
    {ECTL_BY_ECONTROL, ECTL_CONVEX, "Theorems 3 and 6", ECTL_MEAN_ITERATE, false},
    {ECTL_BY_ECONTROL, ECTL_NONCONVEX, "Theorems 4 and 7", ECTL_RANDOM_ITERATE, false},
    {ECTL_BY_EC_DOUBLE, ECTL_STRONGLY_CONVEX, "Theorem 9", ECTL_WEIGHTED_ITERATE, false},
    {ECTL_BY_EF21, ECTL_STRONGLY_CONVEX, "Lemma 25", ECTL_LAST_ITERATE, false},
    {ECTL_BY_EC, ECTL_NONCONVEX, "Table 1", ECTL_RANDOM_ITERATE, true},
    {ECTL_BY_EF21, ECTL_NONCONVEX, "Table 1", ECTL_RANDOM_ITERATE, true},
    {ECTL_RATE_OF_SGD2M, ECTL_NONCONVEX, "Table 1", ECTL_RANDOM_ITERATE, true},
    {ECTL_RATE_OF_CHOCO, ECTL_NONCONVEX, "Table 1", ECTL_RANDOM_ITERATE, true},
    {ECTL_RATE_OF_CHOCO, ECTL_STRONGLY_CONVEX, "Table 1", ECTL_WEIGHTED_ITERATE, true},
    {ECTL_RATE_OF_NEOLITHIC, ECTL_NONCONVEX, "Table 1's lower bound", ECTL_RANDOM_ITERATE, true},
};

bool ectl_result_for(const ectl_case *given, ectl_regime regime, ectl_guarantee *guarantee) {
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        if (results[i].analysis != given->analysis || results[i].regime != regime)
            continue;
        const bool order_only = results[i].order_only;
        *guarantee = (ectl_guarantee){
            .theorem = results[i].name,
            .measure = regime == ECTL_NONCONVEX ? "|grad f|^2" : "f - f*",
            .iterate = results[i].iterate,
            .largest_step = order_only ? (double)NAN : largest_step(given),
            .step = NAN,
            .rounds = NAN,
            .error = NAN,
            .floor = NAN,
            .least_floor = NAN,
            .order_only = order_only,
        };
        return true;
    }
    return false;
}

ectl_status ectl_result_solve(const ectl_case *given, ectl_goal goal, ectl_guarantee *guarantee,
                              ectl_error *error) {
    guarantee->order = goal.error > 0 ? order(given, goal.regime, goal.error) : (double)NAN;
    return guarantee->order_only
               ? ECTL_OK
               : ectl_solve(bound_at, &(theorem){given, goal.regime}, goal, guarantee, error);
}
