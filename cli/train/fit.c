#include "train/fit.h"

#include <inttypes.h>

#include "train/checkpoint.h"

constexpr int DEFAULT_LOG_ROWS = 20;
constexpr int MOST_CURVE_POINTS = 200;
constexpr int EARLY_POINTS = 5;
constexpr int MOST_RESTARTS = 8;
constexpr int MOST_WITHOUT_DIVERGING = 2;

/* As multiples of the untrained loss. A run may overshoot on its way, but must not end so. */
constexpr double DIVERGED_ON_THE_WAY = 100;
constexpr double DIVERGED_AT_THE_END = 2;

constexpr double RESTART_SHRINK = 4;

/* Runs on, and adds what that costs to what all attempts have spent. */
static void run_and_account(training *run, uint64_t until, measurement *spent) {
    const double start = seconds_now();
    run->bytes = (traffic){};
    training_run_until(run, until);
    spent->seconds += seconds_now() - start;
    double sent = (double)run->bytes.network;
    ranks_sum(&sent, 1);
    spent->rounds = run->round;
    spent->bytes_up += run->bytes.up;
    spent->bytes_down += run->bytes.down;
    spent->bytes_dense += run->bytes.dense;
    spent->bytes_network += (uint64_t)sent;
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
    const problem *task = run->task;
    training_read(run, x);
    return task->glance && run->round < run->plan->steps.rounds ? task->glance(task, x)
                                                                : task->evaluate(task, x, nullptr);
}

/* One try with one step size. */
typedef struct {
    arena *memory;
    const keeping *keep;
    training run;
    measurement spent;      /* by all attempts */
    const char *divergence; /* how, if it has */
} attempt;

static void measure(attempt *self, bool logs, outcome *result) {
    training *run = &self->run;
    const problem *task = run->task;
    const metrics scores = self->spent.scores = score_now(run, result->x);
    const bool ended = run->round == run->plan->steps.rounds;
    const double limit = ended ? DIVERGED_AT_THE_END : DIVERGED_ON_THE_WAY;
    const bool finite =
        isfinite(scores.objective) && (isfinite(scores.grad_norm) || (task->glance && !ended));
    if (!finite || scores.objective > limit * task->untrained_loss)
        self->divergence =
            arena_format(self->memory, "the loss is %.3g, where an untrained model has %.3g",
                         scores.objective, task->untrained_loss);
    if (finite && (self->divergence || logs))
        add_to_log(self->memory, result, self->spent);
    /* If a few rows with a huge loss raised the alarm, they should not raise it again. */
    run->alarm_loss = fmax(run->alarm_loss, 2 * run->recent_loss);
}

static void set_timer(attempt *self) {
    if (self->keep && own_rank() == 0)
        self->run.save_at = seconds_now() + self->run.plan->options->checkpoint_seconds;
}

static bool grant_wish(attempt *self, const outcome *result, failure *why) {
    training *run = &self->run;
    const uint64_t rounds = run->plan->steps.rounds;
    if (run->wish == GO_ON || self->divergence || run->round == rounds)
        return true;
    if (!save_checkpoint(self->keep, run, &self->spent, result, why))
        return false;
    if (own_rank() == 0)
        self->keep->after_saving(self->keep->folder);
    set_timer(self);
    return run->wish == SAVE || GIVE_UP(why,
                                        "interrupted after round %" PRIu64 " of %" PRIu64
                                        ", which is saved; to go on, add --resume",
                                        run->round, rounds);
}

static bool begin(attempt *self, bool resumes, outcome *result, failure *why) {
    training *run = &self->run;
    run->alarm_loss = DIVERGED_ON_THE_WAY * run->task->untrained_loss;
    self->divergence = nullptr;
    self->spent.bytes_dense = result->log_count = 0;
    if (resumes && !load_checkpoint(self->memory, self->keep, run, &self->spent, result, why))
        return false;
    if (resumes && own_rank() == 0)
        fprintf(stderr, "Going on after round %" PRIu64 " of %" PRIu64 "\n", run->round,
                run->plan->steps.rounds);
    if (run->plan->options->runs_at_once > 0)
        add_to_log(self->memory, result, (measurement){.scores = score_now(run, result->x)});
    set_timer(self);
    return true;
}

/* To the end, or until it diverges. */
static bool carry_on(attempt *self, outcome *result, failure *why) {
    training *run = &self->run;
    const uint64_t rounds = run->plan->steps.rounds;
    const uint64_t log_every = rounds_between_logs(run->plan);
    while (run->round < rounds && !self->divergence) {
        const uint64_t next_log = smaller(next_to_log(run, log_every), rounds);
        run_and_account(run, next_log, &self->spent);
        if (last_news(run)->status != ECTL_OK)
            self->divergence = last_news(run)->error.message;
        else if (run->round == next_log || !(run->recent_loss <= run->alarm_loss))
            measure(self, run->round == next_log, result);
        if (!grant_wish(self, result, why))
            return false;
    }
    return true;
}

static bool may_restart(const train_options *options) {
    return options->step_rule == STEP_AUTO && options->step_factor == 0;
}

static double first_slope(const problem *task) {
    arena working = {};
    float *x = NEW(&working, float, task->dim);
    task->start(task, x);
    const double slope = task->evaluate(task, x, nullptr).grad_norm;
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
    ectl_constants constants = {};
    ectl_compressor_constants(codec->compressor, codec->dim, &constants, nullptr);
    return constants.random;
}

static bool report_divergence(const training *run, const char *how, outcome *result, failure *why) {
    const ectl_status status = last_news(run)->status;
    if (status != ECTL_OK && status != ECTL_NOT_FINITE && status != ECTL_OVERFLOW)
        return library_ok(status, &last_news(run)->error, why);
    result->diverged = true;
    const ectl_description *codec = &run->plan->codec;
    const bool automatic = may_restart(run->plan->options);
    const char *advice = automatic ? "Smaller steps diverged too; check the scale of the data"
                                   : "Lower --step, or give --step auto";
    if (run->round == 0)
        advice = "The first gradient is already too large; scale the features and labels down";
    else if (codec->keeps_estimator && codec->delta > 0 && codec->parts == 1 &&
             (codec->keeps_error || codec->gossips) &&
             codec->eta * codec->beta > (is_random(codec) ? 0.5 : 1.5) * codec->delta)
        advice = "Lower --eta or --beta, or leave them out: with this compressor they can be "
                 "unstable at any step size";
    else if (automatic && !codec->keeps_error && !codec->keeps_estimator && codec->delta < 1)
        advice = "Compression without error control can diverge at any step size; give --method "
                 "econtrol";
    return GIVE_UP(why, "the run diverged in round %" PRIu64 " with step %.3g: %s. %s.", run->round,
                   run->plan->steps.size, how, advice);
}

bool fit(arena *memory, const keeping *keep, progress *bar, outcome *result, failure *why) {
    const problem *task = result->plan.task;
    schedule *steps = &result->plan.steps;
    result->x = NEW(memory, float, task->dim);
    attempt self = {.memory = memory, .keep = keep};
    for (bool resumes = keep && keep->resumes;; resumes = false) {
        bool fitted = training_open(&self.run, &result->plan, bar, why) &&
                      begin(&self, resumes, result, why) && carry_on(&self, result, why);
        progress_close(bar);
        const bool again = fitted && deserves_a_smaller_step(&self.run, self.divergence, result);
        if (again && result->plan.options->runs_at_once == 0 && own_rank() == 0)
            fprintf(stderr,
                    "The step %.3g proved too large; starting again with a quarter of it.\n",
                    steps->size);
        if (fitted && !again)
            fitted = self.divergence
                         ? report_divergence(&self.run, self.divergence, result, why)
                         : !keep || save_checkpoint(keep, &self.run, &self.spent, result, why);
        training_close(&self.run);
        if (!again)
            return fitted;
        result->restarts++;
        steps->size /= RESTART_SHRINK;
    }
}
