#include "theory/measure.h"

#include "base/random.h"
#include "base/vectors.h"

#define NAME(field, symbol, meaning) {#field, symbol, meaning, offsetof(ectl_problem, field)}

const constant_name constant_names[CONSTANTS] = {
    [SMOOTHNESS] = NAME(L, "L", "smoothness of f"),
    [SMOOTHNESS_RMS] = NAME(L_rms, "L rms", "root mean square of the clients' L_i"),
    [SMOOTHNESS_MAX] = NAME(L_max, "L max", "the largest L_i"),
    [MU] = NAME(mu, "mu", "strong convexity of f"),
    [MU_PL] = NAME(mu_pl, "mu PL", "the PL constant of f"),
    [START_GAP] = NAME(start_gap, "F0", "f(x0) - f*"),
    [START_DISTANCE] = NAME(start_distance, "R0", "|x0 - x*|^2"),
    [NOISE] = NAME(noise, "sigma^2", "the largest variance of a client's gradient"),
    [OPTIMUM_DISSIMILARITY] = NAME(optimum_dissimilarity, "zeta^2", "mean of |grad f_i(x*)|^2"),
    [DISSIMILARITY] = NAME(dissimilarity, "D", "mean of |grad f_i - grad f|^2, at x0 or x*"),
    [OPTIMUM_GAP] = NAME(optimum_gap, "Delta*", "f* less the mean of the clients' own minima"),
};

constexpr int NOISE_BATCHES = 64;
constexpr int CURVATURE_STEPS = 15;

constexpr double NEAR_ENOUGH = 1e-3; /* of the way from the start */
constexpr size_t ALL_CLIENTS = SIZE_MAX;

typedef struct {
    const problem *task;
    uint64_t seed;
    float *vectors[3];
} probe;

static void gradient_of(const problem *task, size_t client, const float *x, float *g) {
    if (client == ALL_CLIENTS)
        task->evaluate(task, x, g);
    else
        task->exact_gradient(task, client, x, g);
}

/* Power iteration on differences of gradients. */
static double curvature_at(const probe *tools, size_t client, const float *x) {
    const size_t dim = tools->task->dim;
    float *here = tools->vectors[0];
    float *near = tools->vectors[1];
    float *change = tools->vectors[2];
    const double reach = 1e-3 * sqrt(1 + squared_norm(x, dim));
    random_stream random = random_open(tools->seed, FOR_MEASURING, client, 0);
    random_normals(&random, change, dim);
    gradient_of(tools->task, client, x, here);
    double length = sqrt(squared_norm(change, dim));
    for (int i = 0; i < CURVATURE_STEPS && length > 0; i++) {
        memcpy(near, x, dim * sizeof *x);
        add_multiple(near, (float)(reach / length), change, dim);
        gradient_of(tools->task, client, near, change);
        add_multiple(change, -1, here, dim);
        length = sqrt(squared_norm(change, dim));
    }
    return length / reach;
}

static double curvature_met(const probe *tools, size_t client, const solution *best) {
    return fmax(curvature_at(tools, client, best->start), curvature_at(tools, client, best->x));
}

static void measure_smoothness(const probe *tools, const solution *best, findings *found) {
    const problem *task = tools->task;
    if (!task->know_curvature(task, found)) {
        find(found, SMOOTHNESS, curvature_met(tools, ALL_CLIENTS, best), ESTIMATE);
        for (size_t i = 0; i < task->clients; i++)
            found->client_smoothness[i] = curvature_met(tools, i, best);
    }
    double squares = 0;
    double largest = 0;
    for (size_t i = 0; i < task->clients; i++) {
        squares += task->weights[i] * pow(found->client_smoothness[i], 2);
        largest = fmax(largest, found->client_smoothness[i]);
    }
    find(found, SMOOTHNESS_RMS, sqrt(squares), found->known[SMOOTHNESS]);
    find(found, SMOOTHNESS_MAX, largest, found->known[SMOOTHNESS]);
    /* An estimate is what the penalty gives the weights, which the intercepts may lack. */
    if (found->known[MU] == ESTIMATE) {
        find(found, MU, fmin(found->problem.mu, best->least_pl), ESTIMATE);
        find(found, MU_PL, found->problem.mu, ESTIMATE);
    }
}

typedef struct {
    double mean_square; /* of the clients' gradients */
    double noise;
} scatter;

static scatter scatter_at(const probe *tools, const float *x, bool noisy) {
    const problem *task = tools->task;
    float *exact = tools->vectors[0];
    float *drawn = tools->vectors[1];
    scatter found = {0, 0};
    for (size_t client = 0; client < task->clients; client++) {
        task->exact_gradient(task, client, x, exact);
        found.mean_square += task->weights[client] * squared_norm(exact, task->dim);
        double variance = 0;
        for (uint64_t round = 0; noisy && round < NOISE_BATCHES; round++) {
            task->gradient(task, (turn){round, client, 0}, x, drawn);
            add_multiple(drawn, -1, exact, task->dim);
            variance += squared_norm(drawn, task->dim) / NOISE_BATCHES;
        }
        found.noise = fmax(found.noise, variance);
    }
    return found;
}

static void measure_scatter(const probe *tools, const solution *best, certainty of_optimum,
                            findings *found) {
    const problem *task = tools->task;
    const bool noisy = isnan(task->noise);
    const scatter first = scatter_at(tools, best->start, noisy);
    const scatter last = scatter_at(tools, best->x, noisy);
    find(found, NOISE, noisy ? fmax(first.noise, last.noise) : task->noise,
         noisy ? ESTIMATE : COMPUTED);
    const bool alone = task->clients == 1;
    const double at_optimum = fmax(last.mean_square - pow(best->at_end.grad_norm, 2), 0);
    const double most = fmax(first.mean_square - found->start_slope, at_optimum);
    find(found, OPTIMUM_DISSIMILARITY, alone ? 0 : at_optimum, alone ? COMPUTED : of_optimum);
    find(found, DISSIMILARITY, alone ? 0 : most, alone ? COMPUTED : ESTIMATE);
}

findings measure_problem(arena *memory, const problem *task, const train_options *options,
                         const solution *best) {
    arena working = {};
    probe tools = {task, options->seed, {}};
    for (size_t i = 0; i < COUNT_OF(tools.vectors); i++)
        tools.vectors[i] = NEW(&working, float, task->dim);
    double heaviest = 0;
    for (size_t i = 0; i < task->clients; i++)
        heaviest = fmax(heaviest, task->weights[i]);
    findings found = {.problem = {.dim = task->dim, .clients = 1 / heaviest},
                      .client_smoothness = NEW(memory, double, task->clients),
                      .row_smoothness = NAN,
                      .start_slope = pow(best->at_start.grad_norm, 2)};
    measure_smoothness(&tools, best, &found);

    memcpy(tools.vectors[0], best->x, task->dim * sizeof(float));
    add_multiple(tools.vectors[0], -1, best->start, task->dim);
    const double distance = squared_norm(tools.vectors[0], task->dim);
    /* Under PL, the nearest optimum lies within |grad f| / mu. */
    const bool trusted =
        task->optimum ||
        (found.known[MU_PL] != ESTIMATE && found.problem.mu_pl > 0 &&
         best->at_end.grad_norm <= NEAR_ENOUGH * found.problem.mu_pl * sqrt(distance));
    const certainty of_optimum = trusted ? COMPUTED : ESTIMATE;
    find(&found, START_DISTANCE, distance, of_optimum);
    /* No objective here is ever negative, so 0 can stand in for a minimum. */
    const double least = trusted ? best->at_end.objective : 0;
    find(&found, START_GAP, fmax(best->at_start.objective - least, 0), trusted ? COMPUTED : BOUND);
    find(&found, OPTIMUM_GAP, best->at_end.objective, BOUND);
    measure_scatter(&tools, best, of_optimum, &found);
    /* Sampling's terms are the rows, and a smooth term's squared gradient is at most 2 L_i f_i. */
    if (is_kind(options->estimator, ECTL_SAMPLING) && !isnan(found.row_smoothness))
        find(&found, DISSIMILARITY, 2 * found.row_smoothness * best->at_start.objective, ESTIMATE);
    arena_release(&working);
    return found;
}
