#include "theory/trial.h"

#include <math.h>

#include "base/arena.h"
#include "base/random.h"
#include "base/vectors.h"

const char *const claim_names[CLAIMS] = {"B", "C", "b", "c", "delta", "omega"};

constexpr int FEWEST_DRAWS = 30;
constexpr int MOST_DRAWS = 20000;

constexpr double STANDARD_ERRORS = 5;
constexpr double UNSEEN_DRAWS = 10; /* an outcome that is expected this often may not come */
constexpr double ROUNDING = 1e-5;

static bool is_lower_bound(claim which) {
    return which == CLAIM_SMALL_B || which == CLAIM_DELTA;
}

trial trial_open(const ectl_constants *constants, uint64_t dim) {
    const ectl_abc abc = constants->abc;
    const double stated[CLAIMS] = {abc.C > 0 ? NAN : abc.B,
                                   abc.C > 0 ? abc.C : NAN,
                                   abc.c > 0 ? NAN : abc.b,
                                   abc.c > 0 ? abc.c : NAN,
                                   constants->delta > 0 ? constants->delta : NAN,
                                   constants->omega};
    trial made = {.constants = *constants, .dim = dim};
    for (claim which = 0; which < CLAIMS; which++)
        made.claims[which] = (verdict){stated[which], NAN, -INFINITY};
    return made;
}

typedef struct {
    double sums[CLAIMS];
    double squares[CLAIMS];
} tally;

/* What one draw g says of each constant. B and b count as stated where C and c are measured. */
static void add_draw(const trial *self, const float *v, double vv, const float *g, tally *draws) {
    const double gg = squared_norm(g, self->dim);
    const double gv = dot_product(g, v, self->dim);
    const double scale = self->constants.scale;
    const double values[CLAIMS] = {gg / vv,
                                   gg - self->constants.abc.B * vv,
                                   gv / vv,
                                   self->constants.abc.b * vv - gv,
                                   scale * (2 * gv - scale * gg) / vv,
                                   (gg - 2 * gv + vv) / vv};
    for (claim which = 0; which < CLAIMS; which++) {
        draws->sums[which] += values[which];
        draws->squares[which] += values[which] * values[which];
    }
}

/* The mean falls short while the largest entry has not had its rare turn. */
static double unseen(const trial *self, claim which, double largest_share, double count) {
    const bool falls_short = self->constants.random && is_lower_bound(which);
    const double gain = which == CLAIM_SMALL_B ? fmax(self->constants.abc.B, 1) : 1;
    return falls_short ? UNSEEN_DRAWS / count * gain * largest_share : 0;
}

static void judge(trial *self, const tally *draws, double count, double largest_share) {
    for (claim which = 0; which < CLAIMS; which++) {
        verdict *so_far = &self->claims[which];
        const double mean = draws->sums[which] / count;
        const double variance = fmax(draws->squares[which] / count - mean * mean, 0);
        const double chance =
            STANDARD_ERRORS * sqrt(variance / count) + unseen(self, which, largest_share, count);
        const double excess = (is_lower_bound(which) ? -1 : 1) * (mean - so_far->stated) - chance;
        if (excess > so_far->excess)
            *so_far = (verdict){so_far->stated, mean, excess};
        self->broken |= excess > ROUNDING * so_far->stated;
    }
}

static ectl_status draw(const trial *self, const float *v, double vv, size_t count, tally *draws,
                        ectl_error *error) {
    ectl_settings settings = ectl_default_settings();
    settings.method = "compressed-sgd";
    settings.compressor = self->constants.name;
    settings.dim = self->dim;
    settings.seed = self->vectors;
    ectl_client *client;
    ectl_status status = ectl_client_create(&settings, 0, &client, error);
    if (status != ECTL_OK)
        return status;
    arena working = {};
    const size_t bound = ectl_client_message_bound(client);
    uint8_t *message = NEW(&working, uint8_t, bound);
    float *g = NEW(&working, float, self->dim);
    for (size_t i = 0, size; i < count && status == ECTL_OK; i++) {
        status = ectl_client_encode(client, &(ectl_input){.data = v, .length = self->dim}, 1,
                                    message, bound, &size, error);
        if (status == ECTL_OK)
            status = ectl_message_decode(message, size, 0, self->dim, g, error);
        add_draw(self, v, vv, g, draws);
    }
    arena_release(&working);
    ectl_client_destroy(client);
    return status;
}

bool trial_add(trial *self, const float *v, double entries, failure *why) {
    const double vv = squared_norm(v, self->dim);
    if (vv == 0)
        return true;
    self->vectors++;
    const double count =
        self->constants.random
            ? fmin(fmax(ceil(entries / (double)self->dim), FEWEST_DRAWS), MOST_DRAWS)
            : 1;
    tally draws = {{}, {}};
    ectl_error error;
    if (draw(self, v, vv, (size_t)count, &draws, &error) != ECTL_OK)
        return REFUSE(why, "%s: %s", self->constants.name, error.message);
    float largest = 0;
    for (size_t i = 0; i < self->dim; i++)
        largest = fmaxf(largest, fabsf(v[i]));
    judge(self, &draws, count, pow(largest, 2) / vv);
    return true;
}

static bool add_constant(trial *self, float *v, double value, double entries, failure *why) {
    for (size_t i = 0; i < self->dim; i++)
        v[i] = (float)value;
    return trial_add(self, v, entries, why);
}

static bool add_shapes(trial *self, float *v, failure *why) {
    enum { GAUSSIAN, TINY, VAST, HEAVY, ONE_HOT, SPIKE, CONSTANT, SHAPES };
    const double entries = 5e6;
    for (size_t shape = 0; shape < SHAPES; shape++) {
        random_stream random = random_open(0, FOR_MEASURING, shape, 0);
        random_normals(&random, v, self->dim);
        for (size_t i = 0; i < self->dim; i++) {
            const float spike = i == self->dim / 2 ? 1 : 0;
            const float values[SHAPES] = {
                v[i], 1e-20F * v[i], 1e20F * v[i], v[i] * expf(3 * v[i]), spike, spike + 1e-4F, 1};
            v[i] = values[shape];
        }
        if (!trial_add(self, v, entries, why))
            return false;
    }
    return true;
}

/* Constant vectors find the worst place between two levels, whatever the base, and a threshold. */
bool trial_add_hard_vectors(trial *self, failure *why) {
    constexpr int OCTAVES = 8;
    constexpr int STEPS = 16;
    const double entries = 1e5;
    arena working = {};
    float *v = NEW(&working, float, self->dim);
    const double threshold = sqrt(self->constants.absolute_error / (double)self->dim);
    bool done = add_shapes(self, v, why) &&
                add_constant(self, v, 0.9999 * threshold, entries, why) &&
                add_constant(self, v, 1.0001 * threshold, entries, why);
    for (int i = 1; done && i < OCTAVES * STEPS; i++)
        done = add_constant(self, v, exp2((double)i / STEPS), entries, why);
    arena_release(&working);
    return done;
}
