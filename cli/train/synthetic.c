/*
 * The EControl paper's least squares. For i = 1..n, f_i(x) = |a_i x - b_i|^2 / 2 with
 * a_i = i / sqrt(n) and b_i ~ N(0, zeta^2 / i^2 I). Gradients get noise of total variance sigma^2.
 */
#include <inttypes.h>

#include "base/random.h"
#include "base/vectors.h"
#include "train/problem.h"

typedef struct {
    problem base;
    uint64_t dim;
    double zeta;
    double sigma;
    uint64_t seed;
    float *targets; /* b_i, one after another */
    float *spare;   /* a vector for each worker */
    double *optimum;
    double curvature; /* of the mean, in every direction */
    double least;     /* f at the optimum */
} least_squares;

static double slope_of(const least_squares *self, size_t client) {
    return (double)(client + 1) / sqrt((double)self->base.clients);
}

static void start(const problem *base, float *x) {
    memset(x, 0, base->dim * sizeof *x);
}

WIDE static void add_exact_gradient(const float *x, const float *b, float a, float noise,
                                    float *restrict g, size_t dim) {
    for (size_t j = 0; j < dim; j++)
        g[j] = a * (a * x[j] - b[j]) + noise * g[j];
}

static double suboptimality(const least_squares *self, const float *x) {
    double squares = 0;
    for (size_t j = 0; j < self->dim; j++)
        squares += pow((double)x[j] - self->optimum[j], 2);
    return self->curvature / 2 * squares;
}

/* Writes the noise in units of its standard deviation, which it returns. */
static double draw_noise(const least_squares *self, turn now, float *noise) {
    random_stream random = random_open(self->seed, FOR_NOISE, now.client, now.round);
    if (self->sigma > 0)
        random_normals(&random, noise, self->dim);
    else
        memset(noise, 0, self->dim * sizeof *noise);
    return self->sigma / sqrt((double)self->dim);
}

/* The mean's loss is known in closed form, so one client reports it for all. */
static double reported_loss(const least_squares *self, size_t client, const float *x) {
    return client == 0 ? (self->least + suboptimality(self, x)) / self->base.weights[0] : 0;
}

static double gradient(const problem *base, turn now, const float *x, float *g) {
    const least_squares *self = (const least_squares *)base;
    const double deviation = draw_noise(self, now, g);
    add_exact_gradient(x, self->targets + now.client * self->dim, (float)slope_of(self, now.client),
                       (float)deviation, g, self->dim);
    return reported_loss(self, now.client, x);
}

static sample value(const problem *base, turn now, const float *x) {
    const least_squares *self = (const least_squares *)base;
    float *noise = self->spare + now.worker * self->dim;
    double objective = draw_noise(self, now, noise);
    objective *= dot_product(noise, x, self->dim);
    const double a = slope_of(self, now.client);
    for (size_t j = 0; j < self->dim; j++)
        objective +=
            pow(a * (double)x[j] - (double)self->targets[now.client * self->dim + j], 2) / 2;
    return (sample){reported_loss(self, now.client, x), objective};
}

static void exact_gradient(const problem *base, size_t client, const float *x, float *g) {
    const least_squares *self = (const least_squares *)base;
    memset(g, 0, self->dim * sizeof *g);
    add_exact_gradient(x, self->targets + client * self->dim, (float)slope_of(self, client), 0, g,
                       self->dim);
}

static metrics evaluate(const problem *base, const float *x, float *gradient) {
    const least_squares *self = (const least_squares *)base;
    for (size_t j = 0; gradient && j < self->dim; j++)
        gradient[j] = (float)(self->curvature * ((double)x[j] - self->optimum[j]));
    metrics result = NO_METRICS;
    result.suboptimality = suboptimality(self, x);
    result.train_loss = result.objective = self->least + result.suboptimality;
    result.grad_norm = sqrt(2 * self->curvature * result.suboptimality);
    return result;
}

static bool know_curvature(const problem *base, findings *found) {
    const least_squares *self = (const least_squares *)base;
    for (size_t i = 0; i < base->clients; i++)
        found->client_smoothness[i] = pow(slope_of(self, i), 2);
    find(found, SMOOTHNESS, self->curvature, COMPUTED);
    find(found, MU, self->curvature, COMPUTED);
    find(found, MU_PL, self->curvature, COMPUTED);
    found->problem.convex = true;
    return true;
}

static landscape survey(const problem *base) {
    const least_squares *self = (const least_squares *)base;
    return (landscape){self->curvature, 0, pow(slope_of(self, base->clients - 1), 2)};
}

static bool parse_parameter(char *word, least_squares *self) {
    const char *name = strsep(&word, "=");
    if (!word)
        return false;
    if (strcmp(name, "d") == 0)
        return parse_whole(word, 1, MAX_FEATURES, &self->dim);
    if (strcmp(name, "zeta") == 0)
        return parse_real(word, 0, 1e12, &self->zeta);
    return strcmp(name, "sigma") == 0 && parse_real(word, 0, 1e12, &self->sigma);
}

static bool parse(arena *memory, const char *text, least_squares *self, failure *why) {
    char *rest = arena_format(memory, "%s", text + strlen(SYNTHETIC_PREFIX));
    const char *name = strsep(&rest, ",");
    if (strcmp(name, "least-squares") != 0)
        return REFUSE(why, "unknown synthetic problem '%s'; there is synthetic:least-squares",
                      name);
    for (const char *word; (word = strsep(&rest, ","));)
        if (!parse_parameter(arena_format(memory, "%s", word), self))
            return REFUSE(why,
                          "synthetic:least-squares takes d= (a whole number from 1), zeta= and "
                          "sigma= (0 to 1e12), not '%s'",
                          word);
    return true;
}

static void draw(arena *memory, least_squares *self) {
    const size_t clients = self->base.clients;
    const size_t dim = self->dim;
    double *weights = NEW(memory, double, clients);
    self->base.weights = weights;
    self->targets = NEW(memory, float, clients *dim);
    self->optimum = NEW(memory, double, dim);
    double at_zero = 0;
    for (size_t i = 0; i < clients; i++) {
        float *b = self->targets + i * dim;
        random_stream random = random_open(self->seed, FOR_TARGETS, i, 0);
        random_normals(&random, b, dim);
        weights[i] = 1 / (double)clients;
        for (size_t j = 0; j < dim; j++) {
            b[j] *= (float)(self->zeta / (double)(i + 1));
            self->optimum[j] += weights[i] * slope_of(self, i) * (double)b[j];
        }
        self->curvature += weights[i] * pow(slope_of(self, i), 2);
        at_zero += weights[i] * squared_norm(b, dim) / 2;
    }
    self->least = at_zero;
    float *rounded = NEW(memory, float, dim);
    self->base.optimum = rounded;
    for (size_t j = 0; j < dim; j++) {
        self->optimum[j] /= self->curvature;
        rounded[j] = (float)self->optimum[j];
        self->least -= self->curvature / 2 * pow(self->optimum[j], 2);
    }
    self->least = fmax(self->least, 0);
    /* With zeta = 0 the start is the optimum, and only noise leads away from it. */
    self->base.untrained_loss = at_zero + pow(self->sigma, 2) / self->curvature + 1e-300;
}

bool open_synthetic(arena *memory, train_options *options, const problem **opened, failure *why) {
    if (options->option_about_rows)
        return REFUSE(why, "--%s does not apply to a synthetic problem, which has no rows%s",
                      options->option_about_rows, options->epochs ? "; give --rounds" : "");
    if (is_kind(options->estimator, ECTL_SAMPLING))
        return REFUSE(why, "sampling draws rows, and a synthetic problem has none");
    least_squares *self = NEW(memory, least_squares, 1);
    *self = (least_squares){.dim = 300, .zeta = 50, .sigma = 10, .seed = options->seed};
    if (!parse(memory, options->data, self, why))
        return false;
    if (options->clients == 0)
        options->clients = DEFAULT_CLIENTS;
    static const saved_form as_it_is = {false, 1};
    ectl_array *array = NEW(memory, ectl_array, 1);
    *array = (ectl_array){"x", &self->dim, 1};
    self->base = (problem){
        .dim = self->dim,
        .arrays = array,
        .forms = &as_it_is,
        .array_count = 1,
        .clients = options->clients,
        .description =
            arena_format(memory, "least squares with d = %" PRIu64 ", zeta = %g, sigma = %g",
                         self->dim, self->zeta, self->sigma),
        .constant_loss = NAN,
        .start = start,
        .gradient = gradient,
        .evaluate = evaluate,
        .survey = survey,
        .value = value,
        .exact_gradient = exact_gradient,
        .know_curvature = know_curvature,
        .noise = self->sigma * self->sigma,
    };
    self->spare = NEW(memory, float, smaller(options->threads, options->clients) * self->dim);
    draw(memory, self);
    *opened = &self->base;
    return true;
}
