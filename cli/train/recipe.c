#include "train/recipe.h"

#include <float.h>

#include "report/units.h"
#include "theory/measure.h"
#include "theory/promise.h"
#include "train/step.h"

constexpr int DEFAULT_EPOCHS = 10;
constexpr int FEWEST_DEFAULT_ROUNDS = 2000;
constexpr int DEFAULT_ROUNDS_WITHOUT_ROWS = 10000;
constexpr int ROUNDS_PER_WARMUP_ROUND = 10;

static uint64_t rounds_of(const recipe *plan) {
    const train_options *options = plan->options;
    if (options->rounds > 0)
        return options->rounds;
    const double per_epoch = plan->task->rounds_per_epoch / (double)batches_in_round(&plan->codec) *
                             (double)plan->task->clients / (double)plan->sampled;
    if (per_epoch == 0)
        return DEFAULT_ROUNDS_WITHOUT_ROWS;
    double epochs = options->epochs ? (double)options->epochs : DEFAULT_EPOCHS;
    uint64_t rounds = (uint64_t)fmin(ceil(epochs * per_epoch * (1 - 1e-12)), (double)MOST_ROUNDS);
    return options->epochs ? rounds : larger(rounds, FEWEST_DEFAULT_ROUNDS);
}

static ectl_status describe_downlink(recipe *plan, ectl_error *error) {
    ectl_settings settings = plan->settings;
    settings.downlink = plan->exchange.downlink;
    settings.receiver = true;
    return *settings.downlink ? ectl_describe(&settings, &plan->downlink, error) : ECTL_OK;
}

static bool describe(recipe *plan, failure *why) {
    ectl_error error;
    return library_ok(ectl_describe(&plan->settings, &plan->codec, &error), &error, why) &&
           library_ok(ectl_plan_exchange(&plan->settings, (uint32_t)plan->task->clients,
                                         (uint32_t)rank_count(), &plan->exchange, &error),
                      &error, why) &&
           library_ok(describe_downlink(plan, &error), &error, why);
}

bool outline_recipe(const problem *task, const train_options *options, const char *method,
                    recipe *plan, failure *why) {
    *plan = (recipe){task, options, options->codec, .steps = options->steps};
    plan->sampled = larger((size_t)llround(options->participation * (double)task->clients), 1);
    plan->settings.method = method;
    plan->settings.dim = task->dim;
    plan->settings.arrays = task->arrays;
    plan->settings.array_count = task->array_count;
    plan->settings.seed = options->seed;
    plan->settings.sampled = plan->sampled < task->clients;
    if (!describe(plan, why))
        return false;
    plan->steps.rounds = rounds_of(plan);
    if (plan->codec.warmup == 0 || plan->settings.warmup > 0)
        return true;
    plan->settings.warmup = larger(plan->steps.rounds / ROUNDS_PER_WARMUP_ROUND, 1);
    return describe(plan, why);
}

/* Memory is granted before it is touched, so without this the system would end us with no word. */
static bool check_memory(const recipe *plan, failure *why) {
    const problem *task = plan->task;
    const ectl_description *codec = &plan->codec;
    const double shared_vectors = 4;
    const double vector = (double)task->dim * sizeof(float);
    const unsigned own_model =
        codec->gossips || plan->options->sends_updates ? 2U + plan->options->optimizer.adamw : 0;
    /* Where delta is 0, messages are usually far below their limit. */
    const double per_client = (codec->keeps_error + codec->running_means + codec->keeps_estimator +
                               codec->starts_at_gradient + own_model) *
                                  vector +
                              (codec->delta > 0 ? (double)codec->message_bytes : 0);
    /* Whatever the model's size, a server takes this much to read a part of a message. */
    const double readers = 10e3 * codec->parts * (double)plan->sampled;
    double least = shared_vectors * vector + readers +
                   per_client * ceil((double)task->clients / (double)rank_count());
    double present = memory_of_machine();
    const size_t at_once = plan->options->runs_at_once;
    if (least > present)
        return REFUSE(
            why,
            "%zu parameters on %zu clients need at least %s of memory, and this machine has %s",
            task->dim, task->clients, with_unit(least, "B").text, with_unit(present, "B").text);
    return least * (double)at_once <= present ||
           REFUSE(why, "%zu runs of %s each do not fit in memory at once; lower --threads", at_once,
                  with_unit(least, "B").text);
}

static bool take_step_from_theory(recipe *plan, const findings *found, failure *why) {
    promise best;
    if (!strongest_promise(plan, found, &best, why))
        return false;
    plan->promise = best.guarantee;
    plan->proved = best.estimates == 0;
    plan->steps.size = best.guarantee.step;
    if (plan->steps.size < (double)FLT_MIN)
        return REFUSE(why, "%s promises no progress in %g rounds at any step; see econtrol plan",
                      best.guarantee.theorem, best.guarantee.rounds);
    plan->settings.eta = best.guarantee.eta;
    return describe(plan, why);
}

static bool use_findings(recipe *plan, findings found, failure *why) {
    const train_options *options = plan->options;
    plan->mu = found.problem.mu;
    if (options->iterate == ECTL_WEIGHTED_ITERATE && plan->mu == 0)
        return REFUSE(why, "--iterate weighted needs a strongly convex problem; give --l2, or "
                           "--iterate mean");
    return options->step_rule != STEP_THEORY || take_step_from_theory(plan, &found, why);
}

bool make_recipe(arena *memory, const problem *task, const train_options *options, recipe *plan,
                 failure *why) {
    if (!outline_recipe(task, options, options->codec.method, plan, why) ||
        !check_memory(plan, why))
        return false;
    if (options->codec.warmup >= plan->steps.rounds || plan->steps.ramp > plan->steps.rounds)
        return REFUSE(why, "--%s is as long as the run; give more --rounds",
                      options->codec.warmup >= plan->steps.rounds ? "warmup" : "ramp");
    const bool ideal = plan->codec.starts_at_optimum;
    const bool measures =
        options->step_rule == STEP_THEORY || options->iterate == ECTL_WEIGHTED_ITERATE;
    solution best = {};
    if ((ideal || measures) && !find_optimum(memory, task, &best, why))
        return false;
    plan->optimum = ideal ? best.x : nullptr;
    if (measures && !use_findings(plan, measure_problem(memory, task, options, &best), why))
        return false;
    if (options->step_rule == STEP_AUTO)
        plan->steps.size =
            automatic_step(plan) * (options->step_factor > 0 ? options->step_factor : 1);
    return plan->steps.size > 0 ||
           REFUSE(why, "the features are too large for fp32 arithmetic; scale them down");
}
