/* The mean of the clients' quadratics, with Gaussian noise on the gradients. */
#include "base/random.h"
#include "base/vectors.h"
#include "train/problem.h"
#include "train/quadratics.h"

typedef struct {
    problem base;
    quadratics terms;
    uint64_t seed;
    float *first_x;
    float *spare; /* a vector for each worker */
    double *optimum;
    double curvature; /* of the mean, in every direction */
    double steepest;  /* of the clients' curvatures */
    double least;     /* f at the optimum */
} least_squares;

static double slope_of(const least_squares *self, size_t client) {
    return self->terms.slopes[client];
}

static void start(const problem *base, float *x) {
    memcpy(x, ((const least_squares *)base)->first_x, base->dim * sizeof *x);
}

WIDE static void add_exact_gradient(const float *x, const float *b, float a, float noise,
                                    float *restrict g, size_t dim) {
    for (size_t j = 0; j < dim; j++)
        g[j] = a * (a * x[j] - b[j]) + noise * g[j];
}

static double suboptimality(const least_squares *self, const float *x) {
    double squares = 0;
    for (size_t j = 0; j < self->terms.dim; j++)
        squares += pow((double)x[j] - self->optimum[j], 2);
    return self->curvature / 2 * squares;
}

/* Writes the noise in units of its standard deviation, which it returns. */
static double draw_noise(const least_squares *self, turn now, float *noise) {
    random_stream random = random_open(self->seed, FOR_NOISE, now.client, now.round);
    if (self->terms.sigma > 0)
        random_normals(&random, noise, self->terms.dim);
    else
        memset(noise, 0, self->terms.dim * sizeof *noise);
    return self->terms.sigma / sqrt((double)self->terms.dim);
}

/* The mean's loss is known in closed form, so one client reports it for all. */
static double reported_loss(const least_squares *self, size_t client, const float *x) {
    return client == 0 ? (self->least + suboptimality(self, x)) / self->base.weights[0] : 0;
}

static double gradient(const problem *base, turn now, const float *x, float *g) {
    const least_squares *self = (const least_squares *)base;
    const double deviation = draw_noise(self, now, g);
    add_exact_gradient(x, self->terms.targets + now.client * self->terms.dim,
                       (float)slope_of(self, now.client), (float)deviation, g, self->terms.dim);
    return reported_loss(self, now.client, x);
}

static sample value(const problem *base, turn now, const float *x) {
    const least_squares *self = (const least_squares *)base;
    float *noise = self->spare + now.worker * self->terms.dim;
    double objective = draw_noise(self, now, noise);
    objective *= dot_product(noise, x, self->terms.dim);
    const double a = slope_of(self, now.client);
    for (size_t j = 0; j < self->terms.dim; j++)
        objective +=
            pow(a * (double)x[j] - (double)self->terms.targets[now.client * self->terms.dim + j],
                2) /
            2;
    return (sample){reported_loss(self, now.client, x), objective};
}

static void exact_gradient(const problem *base, size_t client, const float *x, float *g) {
    const least_squares *self = (const least_squares *)base;
    memset(g, 0, self->terms.dim * sizeof *g);
    add_exact_gradient(x, self->terms.targets + client * self->terms.dim,
                       (float)slope_of(self, client), 0, g, self->terms.dim);
}

static metrics evaluate(const problem *base, const float *x, float *gradient) {
    const least_squares *self = (const least_squares *)base;
    for (size_t j = 0; gradient && j < self->terms.dim; j++)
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
    return (landscape){self->curvature, 0, self->steepest};
}

static void solve(arena *memory, least_squares *self) {
    const size_t clients = self->base.clients;
    const size_t dim = self->terms.dim;
    double *weights = NEW(memory, double, clients);
    self->base.weights = weights;
    self->optimum = NEW(memory, double, dim);
    for (size_t i = 0; i < clients; i++) {
        const float *b = self->terms.targets + i * dim;
        weights[i] = 1 / (double)clients;
        for (size_t j = 0; j < dim; j++)
            self->optimum[j] += weights[i] * slope_of(self, i) * (double)b[j];
        self->curvature += weights[i] * pow(slope_of(self, i), 2);
        self->steepest = fmax(self->steepest, pow(slope_of(self, i), 2));
        self->least += weights[i] * squared_norm(b, dim) / 2;
    }
    float *rounded = NEW(memory, float, dim);
    self->base.optimum = rounded;
    for (size_t j = 0; j < dim; j++) {
        self->optimum[j] /= self->curvature;
        rounded[j] = (float)self->optimum[j];
        self->least -= self->curvature / 2 * pow(self->optimum[j], 2);
    }
    self->least = fmax(self->least, 0);
    /* With zeta = 0 the start is the optimum, and only noise leads away from it. */
    self->base.untrained_loss = self->least + suboptimality(self, self->first_x) +
                                pow(self->terms.sigma, 2) / self->curvature + 1e-300;
}

bool open_synthetic(arena *memory, train_options *options, const problem **opened, failure *why) {
    if (options->option_about_rows)
        return REFUSE(why, "--%s does not apply to a synthetic problem, which has no rows%s",
                      options->option_about_rows, options->epochs ? "; give --rounds" : "");
    if (is_kind(options->estimator, ECTL_SAMPLING))
        return REFUSE(why, "sampling draws rows, and a synthetic problem has none");
    least_squares *self = NEW(memory, least_squares, 1);
    self->seed = options->seed;
    if (!make_quadratics(memory, options->data + strlen(SYNTHETIC_PREFIX), options, &self->terms,
                         why))
        return false;
    self->first_x = NEW(memory, float, self->terms.dim);
    random_stream random = random_open(self->seed, FOR_WEIGHTS, 0, 0);
    if (options->model.normal_start)
        random_normals(&random, self->first_x, self->terms.dim);
    static const saved_form as_it_is = {false, 1};
    ectl_array *array = NEW(memory, ectl_array, 1);
    *array = (ectl_array){"x", &self->terms.dim, 1};
    self->base = (problem){
        .dim = self->terms.dim,
        .arrays = array,
        .forms = &as_it_is,
        .array_count = 1,
        .clients = options->clients,
        .description = self->terms.description,
        .constant_loss = NAN,
        .start = start,
        .gradient = gradient,
        .evaluate = evaluate,
        .survey = survey,
        .value = value,
        .exact_gradient = exact_gradient,
        .know_curvature = know_curvature,
        .noise = self->terms.sigma * self->terms.sigma,
    };
    self->spare = NEW(memory, float, smaller(options->threads, options->clients) * self->terms.dim);
    solve(memory, self);
    *opened = &self->base;
    return true;
}
