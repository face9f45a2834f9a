#include "commands/commands.h"
#include "report/plan_tables.h"
#include "theory/measure.h"

typedef struct {
    const problem *task;
    const train_options *options;
    solution best;
    findings found;
    json_t *report;
} inquiry;

static void print_help(const arguments *given) {
    puts("Usage: econtrol plan DATA [options]\n\n"
         "Measures the smoothness, convexity, noise and heterogeneity of a problem, and gives the "
         "step,\n"
         "rounds, bytes and error floor that each theorem promises. DATA and the options are those "
         "of\n"
         "econtrol train. Without --method, it goes through all methods.\n\n"
         "Options, with their defaults:");
    arguments_print_help(given);
    print_catalogue_for_training();
}

static double target_for(const inquiry *asked, const char *measure) {
    const double first = measure[0] == 'f'
                             ? asked->best.at_start.objective - asked->best.at_end.objective
                         : strstr(measure, "grad") ? asked->found.start_slope
                                                   : asked->found.problem.start_distance;
    return asked->options->target * (asked->options->target_is_share ? first : 1);
}

/* The warm-up counts towards the rounds, so it has a best length. */
static void choose_warmup(const inquiry *asked, ectl_goal goal, recipe *plan) {
    recipe trying = *plan;
    double fewest = INFINITY;
    for (uint64_t warmup = 1; warmup <= MOST_ROUNDS && (double)warmup < fewest; warmup *= 2) {
        trying.settings.warmup = trying.codec.warmup = warmup;
        ectl_guarantee result;
        if (ectl_method_guarantee(&trying.settings, &asked->found.problem, goal, &result,
                                  nullptr) == ECTL_OK &&
            result.rounds < fewest) {
            fewest = result.rounds;
            *plan = trying;
        }
    }
}

static bool add_result(const inquiry *asked, recipe plan, ectl_regime regime, failure *why) {
    const train_options *options = asked->options;
    ectl_goal goal = {regime, .rounds = (double)plan.steps.rounds, .step = options->steps.size};
    promise made;
    if (!promise_for(&plan, &asked->found, goal, &made, why))
        return false;
    if (options->rounds == 0 && options->epochs == 0) {
        goal = (ectl_goal){regime, .error = target_for(asked, made.guarantee.measure),
                           .step = goal.step};
        if (plan.codec.warmup > 0 && options->codec.warmup == 0)
            choose_warmup(asked, goal, &plan);
        if (!promise_for(&plan, &asked->found, goal, &made, why))
            return false;
    }
    json_array_append_new(json_object_get(asked->report, "results"),
                          promise_as_json(&plan, goal, &made));
    return true;
}

static bool add_results(const inquiry *asked, const char *method, failure *why) {
    train_options options = *asked->options;
    if (!options.codec.method && strcmp(method, "sgd") == 0)
        options.codec.compressor = nullptr;
    recipe plan;
    if (!outline_recipe(asked->task, &options, method, &plan, why))
        return false;
    failure causes[REGIMES];
    bool any = false;
    for (ectl_regime regime = 0; regime <= ECTL_STRONGLY_CONVEX; regime++)
        if (options.regime == REGIMES || options.regime == regime)
            any |= add_result(asked, plan, regime, &causes[regime]);
    return any || explain_no_promise("", causes, options.regime, why);
}

static bool add_all(const inquiry *asked, failure *why) {
    const train_options *options = asked->options;
    if (options->target_is_share && options->rounds == 0 && options->epochs == 0 &&
        !(target_for(asked, "f - f*") > 0))
        return REFUSE(
            why, "the start is already the optimum, so give --target as a number, or --rounds");
    if (options->codec.method || options->estimator)
        return add_results(asked, options->codec.method ? options->codec.method : "sgd", why);
    for (size_t i = 0; ectl_method(i); i++) {
        failure cause;
        if (!add_results(asked, ectl_method(i)->name, &cause))
            json_array_append_new(
                json_object_get(asked->report, "uncovered"),
                json_pack("{ss ss}", "method", ectl_method(i)->name, "reason", cause.message));
    }
    return true;
}

bool plan_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given;
    train_options options;
    if (!parse_train_options(memory, argc, argv, &given, &options, why))
        return false;
    if (options.help) {
        print_help(&given);
        return true;
    }
    if (options.step_rule == STEP_AUTO) {
        options.step_rule = STEP_THEORY;
        options.steps.shape = CONSTANT;
    }
    inquiry asked = {.options = &options};
    if (!open_problem(memory, &options, &asked.task, why))
        return false;
    announce_problem("Measuring", asked.task);
    if (!find_optimum(memory, asked.task, &asked.best, why))
        return false;
    asked.found = measure_problem(memory, asked.task, &options, &asked.best);
    asked.report = findings_as_json(asked.task, &asked.found);
    const bool done = add_all(&asked, why);
    if (done && options.json)
        print_json(json_incref(asked.report));
    else if (done)
        print_plan(asked.report);
    json_decref(asked.report);
    return done;
}
