#include "compare/tables.h"

#include <stdlib.h>

#include "report/columns.h"
#include "report/csv_rows.h"
#include "report/drafts.h"

/* The library holds eta and beta as floats, whose further digits are noise. */
static double as_written(double value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.7g", value);
    return strtod(digits, nullptr);
}

static bool has_own_column(const grid *all, size_t flag) {
    const option_set always_shown = 1ULL << METHOD | 1ULL << COMPRESSOR | 1ULL << STEP |
                                    1ULL << SCHEDULE | 1ULL << ETA | 1ULL << BETA | 1ULL << SEED;
    return has(all->varied & ~always_shown, flag);
}

static json_t *label_or_null(const char *text) {
    arena working = {};
    json_t *label = text ? json_string(as_label(&working, text)) : json_null();
    arena_release(&working);
    return label;
}

static json_t *setting_as_json(const grid *all, const grid_run *run) {
    const curve *own = &all->curves[all->settings[run->setting].curve];
    json_t *row = json_pack("{ss ss ss so}", "panel", all->panels.items[own->panel], "curve",
                            all->labels.items[own->label], "method", run->method, "compressor",
                            label_or_null(run->compressor));
    for (size_t flag = 0; flag < TARGET; flag++)
        if (has_own_column(all, flag))
            put(row, train_flags[flag].name, label_or_null(run->values[flag]));
    const bool ran = run->result.log_count > 0;
    put(row, "step_given", label_or_null(run->values[STEP]));
    put_number(row, "step", ran ? run->result.step : NAN);
    put(row, "schedule", label_or_null(run->options.steps.text));
    put_number(row, "eta", ran ? as_written(run->result.eta) : NAN);
    put_number(row, "beta", ran ? as_written(run->result.beta) : NAN);
    return row;
}

/* Past the last point, all are null. */
static void add_point(json_t *row, const ranking *ranked, showing shown, size_t point) {
    static const char *const keys[AXES] = {
        [BY_BYTES] = "bytes_up", [BY_ROUNDS] = "rounds", [BY_TIME] = "seconds"};
    for (axis which = 0; which < AXES; which++)
        if (keys[which])
            put_number(row, keys[which], point < shown.points ? axis_at(shown, which, point) : NAN);
    for (metric which = 0; which < METRICS; which++)
        if (has(ranked->known, which))
            put_number(row, metric_names[which].key,
                       point < shown.points ? metric_at(shown, which, point).mean : NAN);
}

static json_t *curve_as_json(const grid *all, const ranking *ranked, size_t which) {
    const showing shown = showing_of(all, ranked->best[which]);
    const bool done = shown.status == DONE;
    json_t *row = setting_as_json(all, shown.runs);
    double steps = 0;
    for (size_t i = 0; i < shown.count; i++)
        steps += shown.runs[i].result.step - shown.runs->result.step;
    put_number(row, "step",
               shown.points > 0 ? shown.runs->result.step + steps / (double)shown.count : NAN);
    put_text(row, "status", status_names[shown.status]);
    put(row, "seeds", json_integer((json_int_t)all->settings[ranked->best[which]].run_count));
    const spread tail = done ? settled(shown, ranked->by) : (spread){NAN, NAN, NAN};
    put_text(row, "score_of", metric_names[ranked->by].key);
    put_number(row, "score", tail.mean);
    put_number(row, "score_low", tail.low);
    put_number(row, "score_high", tail.high);
    add_point(row, ranked, shown, done ? shown.points - 1 : SIZE_MAX);
    const double target = ranked->targets[all->curves[which].panel];
    const size_t point = done ? point_at_target(shown, ranked->of_target, target) : SIZE_MAX;
    put_text(row, "target_of", metric_names[ranked->of_target].key);
    put_number(row, "target", target);
    put_number(row, "rounds_to_target",
               point < shown.points ? axis_at(shown, BY_ROUNDS, point) : NAN);
    put_number(row, "bytes_to_target",
               point < shown.points ? axis_at(shown, BY_BYTES, point) : NAN);
    return row;
}

json_t *best_as_json(const grid *all, const ranking *ranked) {
    json_t *rows = json_array();
    for (size_t panel = 0; panel < all->panels.count; panel++)
        for (size_t i = 0; i < all->curve_count; i++)
            if (all->curves[i].panel == panel)
                json_array_append_new(rows, curve_as_json(all, ranked, i));
    return rows;
}

static size_t choose_columns(const grid *all, const ranking *ranked, column *columns) {
    size_t count = 0;
    columns[count++] = (column){"", .key = "curve"};
    columns[count++] = (column){"step", .key = "step_given"};
    bool derived = false;
    for (size_t i = 0; i < all->run_count; i++)
        derived |= all->runs[i].options.step_rule != STEP_GIVEN;
    if (derived)
        columns[count++] = (column){"step size", .key = "step", .digits = 3};
    if (derived || has(all->varied, SCHEDULE))
        columns[count++] = (column){"schedule", .key = "schedule"};
    for (size_t flag = 0; flag < TARGET; flag++)
        if (has(all->varied & all->asked->tuned, flag) && flag != STEP && flag != SCHEDULE)
            columns[count++] = (column){train_flags[flag].name, .key = train_flags[flag].name};
    columns[count++] =
        (column){"score", .key = "score", .unit = is_accuracy(ranked->by) ? "%" : nullptr};
    const column rest[] = {
        {"loss", .key = has(ranked->known, SUBOPTIMALITY) ? "" : "train_loss"},
        {"accuracy", .key = "train_accuracy", .unit = "%"},
        {"test loss", .key = has(ranked->known, TEST_ACCURACY) ? "" : "test_loss"},
        {"test acc.", .key = "test_accuracy", .unit = "%"},
        {"bytes up", .key = "bytes_up", .unit = "B"},
        {"rounds to target", .key = "rounds_to_target"},
        {"bytes to it", .key = "bytes_to_target", .unit = "B"},
        {"", .key = "trouble"}};
    memcpy(columns + count, rest, sizeof rest);
    return count + COUNT_OF(rest);
}

void print_best(const grid *all, const ranking *ranked, const json_t *best) {
    column columns[2 * TRAIN_FLAGS];
    const size_t count = choose_columns(all, ranked, columns);
    for (size_t panel = 0, next = 0; panel < all->panels.count; panel++) {
        json_t *rows = json_array();
        for (size_t i = 0; i < all->curve_count; i++) {
            if (all->curves[i].panel != panel)
                continue;
            json_t *row = json_copy(json_array_get(best, next++));
            if (json_is_null(json_object_get(row, "score")))
                put_text(row, "trouble", json_string_value(json_object_get(row, "status")));
            json_array_append_new(rows, row);
        }
        printf("%s%s", all->panels.items[panel], *all->panels.items[panel] ? "\n" : "");
        print_columns(rows, columns, count);
        if (!isnan(ranked->targets[panel]))
            printf("target: %s %s %.4g\n", metric_names[ranked->of_target].title,
                   is_accuracy(ranked->of_target) ? ">=" : "<=", ranked->targets[panel]);
        putchar('\n');
        json_decref(rows);
    }
    printf("score: the %s over the last tenth of the run. Values are means over the seeds.\n",
           metric_names[ranked->by].title);
}

static void write_runs(const grid *all, const ranking *ranked, FILE *runs, FILE *curves) {
    bool first_point = true;
    for (const grid_run *run = all->runs; run < all->runs + all->run_count; run++) {
        const showing alone = {run->result.status, run, 1, run->result.log_count};
        json_t *row = setting_as_json(all, run);
        put(row, "seed", label_or_null(run->values[SEED] ? run->values[SEED] : "0"));
        put(row, "best",
            json_boolean(ranked->best[all->settings[run->setting].curve] == run->setting));
        put_text(row, "status", status_names[alone.status]);
        for (size_t point = 0; point < alone.points; point++, first_point = false) {
            add_point(row, ranked, alone, point);
            write_csv_row(curves, row, first_point);
        }
        add_point(row, ranked, alone, alone.points - 1);
        put_number(row, "score", alone.status == DONE ? settled(alone, ranked->by).mean : NAN);
        put(row, "reason", label_or_null(run->result.reason));
        write_csv_row(runs, row, run == all->runs);
        json_decref(row);
    }
}

bool save_tables(const grid *all, const ranking *ranked, const json_t *best, const char *config,
                 const char *folder, failure *why) {
    enum { TABLE, RUNS, CURVES, SETTINGS, FILES };
    static const char *const names[FILES] = {"table.csv", "runs.csv", "curves.csv", "config.ini"};
    const size_t count = config ? FILES : SETTINGS;
    draft drafts[FILES];
    bool opened = true;
    for (size_t i = 0; i < count; i++) {
        drafts[i] = draft_open(all->memory, folder, names[i]);
        opened = opened && drafts[i].file;
    }
    for (size_t i = 0; opened && i < json_array_size(best); i++)
        write_csv_row(drafts[TABLE].file, json_array_get(best, i), i == 0);
    if (opened)
        write_runs(all, ranked, drafts[RUNS].file, drafts[CURVES].file);
    if (opened && config)
        fputs(config, drafts[SETTINGS].file);
    return drafts_publish(drafts, count, why);
}
