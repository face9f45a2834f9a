#include "report/summary.h"

#include <inttypes.h>
#include <xxhash.h>

#include "report/units.h"

static uint64_t model_hash(const problem *task, const outcome *result) {
    return XXH3_64bits(result->x, task->dim * sizeof *result->x);
}

static void print_scores(const char *title, double loss, double accuracy) {
    if (!isnan(accuracy))
        printf("%-10s accuracy %.2f%%, loss %.4g\n", title, 100 * accuracy, loss);
    else if (!isnan(loss))
        printf("%-10s loss %.6g\n", title, loss);
}

/* Ends the line of the method. */
static void print_extras(const recipe *plan) {
    if (plan->options->codec.eta != ECTL_DEFAULT || plan->options->codec.beta != ECTL_DEFAULT)
        printf(", eta %g, beta %g", plan->codec.eta, plan->codec.beta);
    if (plan->sampled < plan->task->clients)
        printf(", %zu of %zu clients a round", plan->sampled, plan->task->clients);
    if (plan->options->estimator)
        printf(", estimator %s", plan->options->estimator_text);
    if (plan->steps.shape != CONSTANT)
        printf(", schedule %s", plan->steps.text);
    if (plan->options->iterate != ECTL_LAST_ITERATE)
        printf(", %s iterate", iterate_names[plan->options->iterate]);
    const ectl_guarantee *promise = &plan->promise;
    if (promise->theorem)
        printf("\n%-10s %s: E %s <= %.3g at the %s iterate (%s)", "Theory", promise->theorem,
               promise->measure, promise->error, iterate_names[promise->iterate],
               plan->proved ? "proved, in exact arithmetic" : "from estimated constants");
    putchar('\n');
}

static const char *exchange_name(const recipe *plan) {
    return plan->exchange.sharded ? "sharded" : "gathered";
}

static void add_extras(const recipe *plan, json_t *summary) {
    const ectl_guarantee *promise = &plan->promise;
    put_text(summary, "downlink", *plan->exchange.downlink ? plan->exchange.downlink : "none");
    put(summary, "slices", json_integer(plan->exchange.slices));
    put(summary, "ranks", json_integer((json_int_t)rank_count()));
    put_text(summary, "exchange", rank_count() == 1 ? nullptr : exchange_name(plan));
    put_text(summary, "schedule", plan->steps.text);
    put_text(summary, "estimator", plan->options->estimator_text);
    put_text(summary, "iterate", iterate_names[plan->options->iterate]);
    if (promise->theorem)
        put(summary, "theory",
            json_pack("{ss ss so ss sb}", "theorem", promise->theorem, "measure", promise->measure,
                      "bound", json_number(promise->error), "iterate",
                      iterate_names[promise->iterate], "proved", plan->proved));
}

void print_summary(const problem *task, const outcome *result) {
    const measurement *last = final_measurement(result);
    printf("%-10s %s with %s, step %.3g", "Method", result->plan.codec.method,
           result->plan.codec.compressor, result->plan.steps.size);
    print_extras(&result->plan);
    printf("%-10s %" PRIu64 " in %s\n", "Rounds", last->rounds, with_unit(last->seconds, "s").text);
    print_scores("Training", last->scores.train_loss, last->scores.train_accuracy);
    if (last->scores.objective != last->scores.train_loss)
        printf("%-10s %.6g, with the penalty\n", "Objective", last->scores.objective);
    print_scores("Test", last->scores.test_loss, last->scores.test_accuracy);
    if (!isnan(last->scores.suboptimality))
        printf("%-10s %.4g\n", "f - f*", last->scores.suboptimality);
    const double up = (double)last->bytes_up;
    const double dense = (double)last->bytes_dense;
    printf("%-10s %s instead of %s", "Uplink", with_unit(up, "B").text, with_unit(dense, "B").text);
    if (up < dense)
        printf(": %.1fx fewer bytes, %.1f%% saved", dense / up, 100 * (1 - up / dense));
    if (*result->plan.exchange.downlink)
        printf("\n%-10s %s with %s", "Downlink", with_unit((double)last->bytes_down, "B").text,
               result->plan.exchange.downlink);
    if (rank_count() > 1)
        printf("\n%-10s %s between %zu ranks, %s", "Network",
               with_unit((double)last->bytes_network, "B").text, rank_count(),
               exchange_name(&result->plan));
    printf("\n%-10s %016" PRIx64 "\n", "Model hash", model_hash(task, result));
}

json_t *summary_as_json(const problem *task, const outcome *result) {
    const measurement *last = final_measurement(result);
    const ectl_description *codec = &result->plan.codec;
    json_t *summary = json_pack(
        "{ss ss sf sf ss* sI sI sf si sI sI sI sI sf so}", "method", codec->method, "compressor",
        codec->compressor, "eta", codec->eta, "beta", codec->beta, "model", task->model,
        "parameters", (json_int_t)task->dim, "clients", (json_int_t)task->clients, "step",
        result->plan.steps.size, "restarts", (int)result->restarts, "rounds",
        (json_int_t)last->rounds, "bytes_up", (json_int_t)last->bytes_up, "bytes_down",
        (json_int_t)last->bytes_down, "bytes_dense", (json_int_t)last->bytes_dense, "seconds",
        last->seconds, "model_hash", json_sprintf("%016" PRIx64, model_hash(task, result)));
    for (metric field = 0; field < METRICS; field++) {
        double value = metric_of(last->scores, field);
        if (!isnan(value))
            put_number(summary, metric_names[field].key, value);
    }
    put(summary, "bytes_network", json_integer((json_int_t)last->bytes_network));
    put_text(summary, "label", task->label);
    put(summary, "features", task->model ? json_integer((json_int_t)task->features) : nullptr);
    put(summary, "classes", task->classes ? json_loads(task->classes, 0, nullptr) : nullptr);
    add_extras(&result->plan, summary);
    return summary;
}

void write_metrics_csv(FILE *file, const outcome *result) {
    const measurement *last = final_measurement(result);
    fputs("round,bytes_up,bytes_down,seconds", file);
    for (metric field = 0; field < METRICS; field++)
        if (!isnan(metric_of(last->scores, field)))
            fprintf(file, ",%s", metric_names[field].key);
    for (const measurement *row = result->log; row <= last; row++) {
        fprintf(file, "\n%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.6f", row->rounds, row->bytes_up,
                row->bytes_down, row->seconds);
        for (metric field = 0; field < METRICS; field++)
            if (!isnan(metric_of(last->scores, field)))
                fprintf(file, isnan(metric_of(row->scores, field)) ? "," : ",%.9g",
                        metric_of(row->scores, field));
    }
    fputc('\n', file);
}
