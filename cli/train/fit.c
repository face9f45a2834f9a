#include "train/fit.h"

#include <inttypes.h>

#include "train/loop.h"

enum {
    DEFAULT_LOG_ROWS = 20,
    MOST_CURVE_POINTS = 200,
    EARLY_POINTS = 5,
    MOST_RESTARTS = 8,
    MOST_WITHOUT_DIVERGING = 2
};

/* As multiples of the untrained loss. A run may overshoot on its way, but must not end so. */
static const double DIVERGED_ON_THE_WAY = 100;
static const double DIVERGED_AT_THE_END = 2;

static const double RESTART_SHRINK = 4;

/* Runs on, and adds what that costs to what all attempts have spent. */
static void run_and_account(training *run, uint64_t until, measurement *spent) {
    const uint64_t dense_round = run->task->clients * run->task->dim * sizeof(float);
    const uint64_t up_before = run->bytes_up;
    const uint64_t down_before = run->bytes_down;
    const double start = seconds_now();
    training_run_until(run, until);
    spent->seconds += seconds_now() - start;
    spent->rounds = run->round;
    spent->bytes_up += run->bytes_up - up_before;
    spent->bytes_down += run->bytes_down - down_before;
    spent->bytes_dense = run->round * dense_round;
}

static void add_to_log(arena *memory, outcome *result, measurement taken) {
    GROW(memory, result->log, result->log_count + 1);
    result->log[result->log_count++] = taken;
}

/* Scoring costs about half an epoch, so a short run gets few points. */
static uint64_t rounds_between_logs(const recipe *plan) {
    const train_options *options = plan->options;
    const uint64_t rounds = plan->steps.rounds;
    if (!options->out && options->runs_at_once == 0)
        return rounds;
    if (options->log_every > 0)
        return options->log_every;
    const double epochs = (double)rounds / plan->task->rounds_per_epoch;
    const double points = options->runs_at_once > 0 ? fmin(2 * epochs, MOST_CURVE_POINTS) : 0;
    return (rounds - 1) / larger((size_t)points, DEFAULT_LOG_ROWS) + 1;
}

/* A curve's first fall is steep, and a logarithmic axis draws it out. */
static uint64_t next_to_log(const training *run, uint64_t log_every) {
    const train_options *options = run->plan->options;
    const bool early = options->runs_at_once > 0 && options->log_every == 0;
    for (unsigned halvings = early ? EARLY_POINTS : 0; halvings > 0; halvings--)
        if (log_every >> halvings > run->round)
            return log_every >> halvings;
    return (run->round / log_every + 1) * log_every;
}

static metrics score_now(const training *run, float *x) {
    training_read(run, x);
    return run->task->evaluate(run->task, x, NULL);
}

/* Returns NULL, or how the run diverged. */
static const char *attempt(arena *memory, training *run, measurement *spent, outcome *result) {
    const problem *task = run->task;
    const uint64_t rounds = run->plan->steps.rounds;
    const uint64_t log_every = rounds_between_logs(run->plan);
    run->alarm_loss = DIVERGED_ON_THE_WAY * task->untrained_loss;
    result->log_count = 0;
    if (run->plan->options->runs_at_once > 0)
        add_to_log(memory, result, (measurement){.scores = score_now(run, result->x)});
    while (run->round < rounds) {
        const uint64_t next_log = smaller(next_to_log(run, log_every), rounds);
        run_and_account(run, next_log, spent);
        if (run->replicas->status != ECTL_OK)
            return run->replicas->error.message;

        spent->scores = score_now(run, result->x);
        const double limit = run->round < rounds ? DIVERGED_ON_THE_WAY : DIVERGED_AT_THE_END;
        const bool finite = isfinite(spent->scores.objective + spent->scores.grad_norm);
        const bool diverged = !finite || spent->scores.objective > limit * task->untrained_loss;
        if (finite && (diverged || run->round == next_log))
            add_to_log(memory, result, *spent);
        if (diverged)
            return arena_format(memory, "the loss is %.3g, where an untrained model has %.3g",
                                spent->scores.objective, task->untrained_loss);
        /* If a few rows with a huge loss raised the alarm, they should not raise it again. */
        run->alarm_loss = fmax(run->alarm_loss, 2 * run->recent_loss);
    }
    return NULL;
}

static bool may_restart(const train_options *options) {
    return options->step_rule == STEP_AUTO && options->step_factor == 0;
}

static double first_slope(const problem *task) {
    arena working = {0};
    float *x = NEW(&working, float, task->dim);
    task->start(task, x);
    const double slope = task->evaluate(task, x, NULL).grad_norm;
    arena_release(&working);
    return slope;
}

/* A step can be too large without diverging: it keeps the loss high, or kills a layer's units. */
static bool is_spoilt(const problem *task, metrics end) {
    return end.objective > 1.1 * task->untrained_loss ||
           (task->has_hidden_units && has_learned_nothing(task, end.train_loss) &&
            end.grad_norm < 0.1 * first_slope(task));
}

static bool deserves_a_smaller_step(const training *run, bool diverged, const outcome *result) {
    if (!may_restart(run->plan->options) || run->round == 0)
        return false;
    return diverged ? result->restarts < MOST_RESTARTS
                    : result->restarts < MOST_WITHOUT_DIVERGING &&
                          is_spoilt(run->task, final_measurement(result)->scores);
}

static bool is_random(const ectl_description *codec) {
    ectl_constants constants = {0};
    ectl_compressor_constants(codec->compressor, codec->dim, &constants, NULL);
    return constants.random;
}

static bool report_divergence(const training *run, const char *how, outcome *result, failure *why) {
    const ectl_status status = run->replicas->status;
    if (status != ECTL_OK && status != ECTL_NOT_FINITE && status != ECTL_OVERFLOW)
        return library_ok(status, &run->replicas->error, why);
    result->diverged = true;
    const ectl_description *codec = &run->plan->codec;
    const bool automatic = may_restart(run->plan->options);
    const char *advice = automatic ? "Smaller steps diverged too; check the scale of the data"
                                   : "Lower --step, or give --step auto";
    if (run->round == 0)
        advice = "The first gradient is already too large; scale the features and labels down";
    else if (codec->keeps_estimator && codec->delta > 0 && codec->parts == 1 &&
             (codec->keeps_error || is_method(codec, "choco")) &&
             codec->eta * codec->beta > (is_random(codec) ? 0.5 : 1.5) * codec->delta)
        advice = "Lower --eta or --beta, or leave them out: with this compressor they can be "
                 "unstable at any step size";
    else if (automatic && !codec->keeps_error && !codec->keeps_estimator && codec->delta < 1)
        advice = "Compression without error control can diverge at any step size; give --method "
                 "econtrol";
    return GIVE_UP(why, "the run diverged in round %" PRIu64 " with step %.3g: %s. %s.", run->round,
                   run->plan->steps.size, how, advice);
}

bool fit(arena *memory, const problem *task, const train_options *options, progress *bar,
         outcome *result, failure *why) {
    *result = (outcome){0};
    if (!make_recipe(memory, task, options, &result->plan, why))
        return false;
    result->x = NEW(memory, float, task->dim);
    schedule *steps = &result->plan.steps;
    measurement spent = {0};
    for (;; result->restarts++, steps->size /= RESTART_SHRINK) {
        training run;
        bool fitted = training_open(&run, &result->plan, bar, why);
        const char *how = fitted ? attempt(memory, &run, &spent, result) : NULL;
        progress_close(bar);
        const bool again = fitted && deserves_a_smaller_step(&run, how, result);
        if (again && options->runs_at_once == 0)
            fprintf(stderr,
                    "The step %.3g proved too large; starting again with a quarter of it.\n",
                    steps->size);
        if (how && !again)
            fitted = report_divergence(&run, how, result, why);
        training_close(&run);
        if (!again)
            return fitted;
    }
}
