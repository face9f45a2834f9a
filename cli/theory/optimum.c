/* L-BFGS with backtracking, for as long as fp32 gradients lead anywhere. */
#include "theory/optimum.h"

#include "base/vectors.h"

constexpr int HISTORY = 10;
constexpr int MOST_STEPS = 1000;
constexpr int MOST_HALVINGS = 40;

constexpr double MOST_SECONDS_UNANNOUNCED = 1;
constexpr double EXHAUSTED = 1e-7; /* of the first gradient's norm */
constexpr double ROUNDING = 1e-7;  /* of the objective */

typedef struct {
    float *x;
    float *gradient;
    metrics scores;
} point;

typedef struct {
    float *moves[HISTORY];
    float *changes[HISTORY]; /* of the gradient */
    double products[HISTORY];
    size_t count; /* ever added */
    size_t dim;
} history;

static void find_direction(const history *past, const point *here, float *direction) {
    const size_t kept = smaller(past->count, HISTORY);
    double shares[HISTORY];
    memcpy(direction, here->gradient, past->dim * sizeof *direction);
    for (size_t age = 1; age <= kept; age++) {
        const size_t i = (past->count - age) % HISTORY;
        shares[i] = dot_product(past->moves[i], direction, past->dim) / past->products[i];
        add_multiple(direction, (float)-shares[i], past->changes[i], past->dim);
    }
    const size_t newest = (past->count + HISTORY - 1) % HISTORY;
    multiply(direction,
             (float)(kept ? past->products[newest] / squared_norm(past->changes[newest], past->dim)
                          : fabs(here->scores.objective) / pow(here->scores.grad_norm, 2)),
             past->dim);
    for (size_t age = kept; age > 0; age--) {
        const size_t i = (past->count - age) % HISTORY;
        const double share =
            dot_product(past->changes[i], direction, past->dim) / past->products[i];
        add_multiple(direction, (float)(shares[i] - share), past->moves[i], past->dim);
    }
}

/* Near the end the objective is lost in rounding, and only a smaller gradient shows progress. */
static bool search_line(const problem *task, const point *here, const float *direction,
                        point *next) {
    const double slope = dot_product(here->gradient, direction, task->dim);
    for (int halvings = 0; halvings < MOST_HALVINGS && slope > 0; halvings++) {
        const double length = ldexp(1, -halvings);
        memcpy(next->x, here->x, task->dim * sizeof(float));
        add_multiple(next->x, (float)-length, direction, task->dim);
        next->scores = task->evaluate(task, next->x, next->gradient);
        const double gain = here->scores.objective - next->scores.objective;
        const double blur = ROUNDING * here->scores.objective;
        if (length * slope < blur)
            return gain > -blur && next->scores.grad_norm < here->scores.grad_norm;
        if (gain > 1e-4 * length * slope)
            return true;
    }
    return false;
}

static void remember(history *past, const point *from, const point *to) {
    double product = 0;
    for (size_t j = 0; j < past->dim; j++)
        product += (double)(to->x[j] - from->x[j]) * (double)(to->gradient[j] - from->gradient[j]);
    if (!(product > 0))
        return;
    const size_t i = past->count++ % HISTORY;
    past->products[i] = product;
    for (size_t j = 0; j < past->dim; j++) {
        past->moves[i][j] = to->x[j] - from->x[j];
        past->changes[i][j] = to->gradient[j] - from->gradient[j];
    }
}

static double least_pl(const metrics *path, size_t count) {
    const double least = path[count - 1].objective;
    double found = INFINITY;
    for (size_t i = 0; i < count && path[i].objective > least * (1 + 100 * ROUNDING); i++)
        found = fmin(found, pow(path[i].grad_norm, 2) / (2 * (path[i].objective - least)));
    return found;
}

static void descend(const problem *task, solution *found) {
    arena working = {};
    history past = {.dim = task->dim};
    for (size_t i = 0; i < HISTORY; i++) {
        past.moves[i] = NEW(&working, float, task->dim);
        past.changes[i] = NEW(&working, float, task->dim);
    }
    float *direction = NEW(&working, float, task->dim);
    metrics *path = NEW(&working, metrics, MOST_STEPS + 1);
    point here = {.x = found->x, .gradient = NEW(&working, float, task->dim)};
    point next = {.x = NEW(&working, float, task->dim),
                  .gradient = NEW(&working, float, task->dim)};
    path[0] = here.scores = task->evaluate(task, here.x, here.gradient);
    size_t steps = 0;
    double announce_at = seconds_now() + MOST_SECONDS_UNANNOUNCED;
    while (steps < MOST_STEPS && here.scores.grad_norm > EXHAUSTED * path[0].grad_norm) {
        find_direction(&past, &here, direction);
        if (!search_line(task, &here, direction, &next))
            break;
        remember(&past, &here, &next);
        const point left = here;
        here = next;
        next = left;
        path[++steps] = here.scores;
        if (seconds_now() > announce_at) {
            fprintf(stderr, "Finding the optimum, in up to %d passes over the data\n", MOST_STEPS);
            announce_at = INFINITY;
        }
    }
    memmove(found->x, here.x, task->dim * sizeof(float));
    found->least_pl = least_pl(path, steps + 1);
    arena_release(&working);
}

bool find_optimum(arena *memory, const problem *task, solution *found, failure *why) {
    if (task->has_sites)
        return REFUSE(why, "this needs the optimum, and finding that takes all rows in one file");
    *found = (solution){.start = NEW(memory, float, task->dim), .x = NEW(memory, float, task->dim)};
    task->start(task, found->start);
    found->at_start = task->evaluate(task, found->start, found->x);
    if (!isfinite(found->at_start.objective + found->at_start.grad_norm))
        return REFUSE(why, "the features are too large for fp32 arithmetic; scale them down");
    memcpy(found->x, task->optimum ? task->optimum : found->start, task->dim * sizeof(float));
    if (!task->optimum)
        descend(task, found);
    found->at_end = task->evaluate(task, found->x, nullptr);
    return true;
}
