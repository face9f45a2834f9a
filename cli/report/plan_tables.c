#include "report/plan_tables.h"

#include "report/columns.h"

json_t *findings_as_json(const problem *task, const findings *found) {
    static const char *const certainties[] = {"estimate", "bound", "computed"};
    ectl_problem values = found->problem;
    json_t *constants = json_object();
    for (constant which = 0; which < CONSTANTS; which++)
        put(constants, constant_names[which].key,
            json_pack("{ss so ss ss}", "symbol", constant_names[which].symbol, "value",
                      json_number(*constant_in(&values, which)), "known",
                      certainties[found->known[which]], "meaning", constant_names[which].meaning));
    json_t *smoothness = json_array();
    for (size_t i = 0; i < task->clients; i++)
        json_array_append_new(smoothness, json_number(found->client_smoothness[i]));
    return json_pack("{ss sI sI sb so so s[] s[]}", "problem", task->description, "parameters",
                     (json_int_t)task->dim, "clients", (json_int_t)task->clients, "convex",
                     values.convex, "constants", constants, "client_smoothness", smoothness,
                     "results", "uncovered");
}

static double most_bytes_up(const recipe *plan, double rounds) {
    const ectl_description *codec = &plan->codec;
    const double dense = (double)codec->dim * sizeof(float);
    const double slice =
        codec->resync_period ? sizeof(float) * ceil((double)codec->dim / codec->resync_period) : 0;
    return (double)plan->task->clients *
           (rounds * ((double)codec->message_bytes + slice) +
            (codec->starts_at_gradient ? dense + (double)codec->message_bytes : 0));
}

json_t *promise_as_json(const recipe *plan, ectl_goal goal, const promise *made) {
    const ectl_guarantee *result = &made->guarantee;
    json_t *rests_on = json_array();
    for (constant which = 0; which < CONSTANTS; which++)
        if (made->estimates >> which & 1)
            json_array_append_new(rests_on, json_string(constant_names[which].key));
    const char *standing = result->order_only ? "order" : made->estimates ? "estimate" : "proved";
    json_t *row =
        json_pack("{ss ss ss ss ss ss ss so}", "method", plan->codec.method, "compressor",
                  plan->codec.compressor, "regime", regime_names[goal.regime], "theorem",
                  result->theorem, "measure", result->measure, "iterate",
                  iterate_names[result->iterate], "standing", standing, "estimated", rests_on);
    put_number(row, "eta", result->eta);
    put_number(row, "warmup", plan->codec.warmup > 0 ? (double)plan->codec.warmup : NAN);
    put_number(row, "target", goal.error > 0 ? goal.error : NAN);
    put_number(row, "step", result->step);
    put_number(row, "largest_step", result->largest_step);
    put_number(row, "rounds", result->rounds);
    put_number(row, "bytes_up", most_bytes_up(plan, result->rounds));
    put_number(row, "bound", result->error);
    put_number(row, "floor", result->floor);
    put_number(row, "least_floor", result->least_floor);
    put_number(row, "order", result->order);
    return row;
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_constants(const json_t *report) {
    constexpr int MOST_LISTED = 12;
    static const column columns[] = {{"constant", .key = "symbol"},
                                     {"value", .key = "value"},
                                     {"known as", .key = "known"},
                                     {"", .key = "meaning"}};
    json_t *rows = json_array();
    for (constant which = 0; which < CONSTANTS; which++)
        json_array_append(
            rows, json_object_get(json_object_get(report, "constants"), constant_names[which].key));
    print_columns(rows, columns, COUNT_OF(columns));
    json_decref(rows);
    const json_t *smoothness = json_object_get(report, "client_smoothness");
    fputs("\nL_i:", stdout);
    for (size_t i = 0; i < smaller(json_array_size(smoothness), MOST_LISTED); i++)
        printf(" %.4g", json_number_value(json_array_get(smoothness, i)));
    puts(json_array_size(smoothness) > MOST_LISTED ? " ... (--json has all)" : "");
}

static void print_results(const json_t *results, size_t regime, const char *measure) {
    static const char *const titles[REGIMES] = {"From smoothness alone", "From convexity",
                                                "From PL", "From strong convexity"};
    static const column columns[] = {{"method", .key = "method"},
                                     {"by", .key = "theorem"},
                                     {"standing", .key = "standing"},
                                     {"step", .key = "step", .digits = 3},
                                     {"rounds", .key = "rounds", .digits = 3},
                                     {"warm-up", .key = "warmup", .digits = 3},
                                     {"bytes up", .key = "bytes_up", .unit = "B"},
                                     {"bound", .key = "bound", .digits = 3},
                                     {"floor", .key = "floor", .digits = 3},
                                     {"order", .key = "order", .digits = 2}};
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *row = json_copy(json_array_get(results, i));
        const bool reaches = !json_is_null(json_object_get(row, "rounds"));
        if (!reaches && strcmp(text_at(row, "standing"), "order") != 0) {
            put_text(row, "rounds", "never");
            json_object_set(row, "floor",
                            json_object_get(row, json_is_null(json_object_get(row, "step"))
                                                     ? "least_floor"
                                                     : "floor"));
        }
        if (reaches && !json_is_null(json_object_get(row, "target")))
            json_object_del(row, "bound");
        if (strcmp(text_at(row, "regime"), regime_names[regime]) == 0 &&
            strcmp(text_at(row, "measure"), measure) == 0)
            json_array_append(rows, row);
        json_decref(row);
    }
    const json_t *target = json_object_get(json_array_get(rows, 0), "target");
    if (json_is_number(target))
        printf("\n%s, to reach E %s <= %.3g:\n\n", titles[regime], measure,
               json_number_value(target));
    else if (target)
        printf("\n%s, with a bound on E %s:\n\n", titles[regime], measure);
    print_columns(rows, columns, COUNT_OF(columns));
    json_decref(rows);
}

void print_plan(const json_t *report) {
    static const char *const measures[] = {"f - f*", "|x - x*|^2", "|grad f|^2"};
    print_constants(report);
    for (size_t regime = REGIMES; regime-- > 0;)
        for (size_t i = 0; i < COUNT_OF(measures); i++)
            print_results(json_object_get(report, "results"), regime, measures[i]);
    const json_t *uncovered = json_object_get(report, "uncovered");
    for (size_t i = 0; i < json_array_size(uncovered); i++)
        printf("%s  %-15s %s\n", i == 0 ? "\nNo result:\n" : "",
               text_at(json_array_get(uncovered, i), "method"),
               text_at(json_array_get(uncovered, i), "reason"));
    puts("\nproved:   a theorem's bound, from constants that are computed or on the safe side\n"
         "estimate: the same bound, from constants of which some are estimates\n"
         "order:    the published order of growth of the rounds, without constants or logarithms\n"
         "floor:    where the bound ends at that step; after 'never', at any step\n"
         "Bounds assume exact arithmetic. They are worst cases, and runs are usually far faster.");
}
