#include "compare/wishes.h"

#include <ctype.h>
#include <float.h>

#include "report/figure.h"
#include "transport/threads.h"

enum { TUNE = TRAIN_FLAGS, PANELS, BY, X_AXES, Y_AXES, LOG_SCALE, FORMAT, TITLE, OPTIONS };

const char *const axis_names[AXES] = {"bits", "bytes", "rounds", "epochs", "time"};

static const option compare_flags[OPTIONS] = {
    [METHOD] = {FLAG("method", "NAME", "see below (sgd,compressed-sgd,ec,ef21,econtrol)")},
    [STEP] = {FLAG("step", "auto|theory|X", "3x is three times auto (0.1x,0.3x,1x,3x,10x)")},
    [LOG_EVERY] = {FLAG("log-every", "N", "rounds between a curve's points (20 to 200 points)")},
    [TARGET] = {FLAG("target", "[METRIC=]X",
                     "for the rounds and bytes to reach it (near the best)")},
    [OUT] = {FLAG("out", "DIR", "for tables, plots and finished runs (comparison)"),
             .for_one_call = true},
    [OVERWRITE] = {FLAG("overwrite", nullptr, "lets --out replace another comparison"),
                   .for_one_call = true},
    [TUNE] = {FLAG("tune", "OPTIONS",
                   "whose best value is picked, or none (step,eta,beta,momentum)")},
    [PANELS] = {FLAG("panels", "OPTIONS",
                     "whose values get a plot each (data,model,l2,nonconvex)")},
    [BY] = {FLAG("by", "METRIC", "that picks the best, over the last tenth of a run (objective)")},
    [X_AXES] = {FLAG("x", "AXES", "bits, bytes, rounds, epochs, time (bits,rounds,time)")},
    [Y_AXES] = {FLAG("y", "METRICS", "to plot (the loss or f - f*, and the test's score)")},
    [LOG_SCALE] = {FLAG("log-scale", "AXES", "x, y, xy or none (by the curves)")},
    [FORMAT] = {FLAG("format", "FORMATS", "svg, png, pdf or none (svg,png,pdf)")},
    [TITLE] = {FLAG("title", "TEXT", "above the plots")},
};

static bool continues_item(const char *item, const char *piece) {
    const size_t name_length = strspn(piece, "abcdefghijklmnopqrstuvwxyz");
    return memchr(item, ':', (size_t)(piece - item)) &&
           (isdigit((unsigned char)*piece) || *piece == '.' || piece[name_length] == '=');
}

word_list split_list(arena *memory, const char *text) {
    word_list list = {};
    for (const char *end = text; text; text = *end ? end + 1 : nullptr) {
        text += strspn(text, " \t");
        end = strchrnul(text, ',');
        while (*end && continues_item(text, end + 1))
            end = strchrnul(end + 1, ',');
        int length = (int)(end - text);
        while (length > 0 && isblank((unsigned char)text[length - 1]))
            length--;
        GROW(memory, list.items, list.count + 1);
        list.items[list.count++] = arena_format(memory, "%.*s", length, text);
    }
    return list;
}

/* The value's items as a set of places among the words. */
static bool parse_set(const arguments *given, size_t index, const char *const *words, size_t count,
                      uint64_t *set, failure *why) {
    if (!given->values[index])
        return true;
    *set = 0;
    if (strcmp(given->values[index], "none") == 0 && index != X_AXES && index != Y_AXES)
        return true;
    const word_list list = split_list(given->memory, given->values[index]);
    for (size_t i = 0, place; i < list.count; i++) {
        if (!choose_word(given->options[index].name, list.items[i], words, count, &place, why))
            return false;
        *set |= UINT64_C(1) << place;
    }
    return true;
}

static bool parse_roles(const arguments *given, wishes *asked, failure *why) {
    const char *names[SEED];
    for (size_t i = 0; i < SEED; i++)
        names[i] = train_flags[i].argument && !is_about_files(i) ? train_flags[i].name : nullptr;
    asked->tuned = 1ULL << STEP | 1ULL << ETA | 1ULL << BETA | 1ULL << MOMENTUM;
    asked->panels = 1ULL << DATA | 1ULL << MODEL | 1ULL << L2 | 1ULL << NONCONVEX;
    if (!parse_set(given, TUNE, names, SEED, &asked->tuned, why) ||
        !parse_set(given, PANELS, names, SEED, &asked->panels, why))
        return false;
    if (given->values[PANELS] && given->values[TUNE] && asked->tuned & asked->panels)
        return REFUSE(why, "an option cannot be in both --tune and --panels");
    bool steps_given = given->values[STEP];
    for (size_t i = 0; i < given->section_count; i++)
        steps_given = steps_given || given->sections[i].values[STEP];
    asked->tuned |= (option_set)!steps_given << STEP;
    asked->panels_given = given->values[PANELS];
    if (given->values[PANELS])
        asked->tuned &= ~asked->panels;
    asked->panels &= ~asked->tuned;
    return true;
}

static bool parse_metrics(const arguments *given, wishes *asked, failure *why) {
    const char *keys[METRICS];
    for (metric i = 0; i < METRICS; i++)
        keys[i] = metric_names[i].key;
    size_t by = METRICS;
    size_t of_target = METRICS;
    char *target =
        given->values[TARGET] ? arena_format(given->memory, "%s", given->values[TARGET]) : nullptr;
    if (!parse_set(given, Y_AXES, keys, METRICS, &asked->y_axes, why) ||
        !argument_choice(given, BY, keys, METRICS, &by, why) ||
        (target && strchr(target, '=') &&
         !choose_word("target", strsep(&target, "="), keys, METRICS, &of_target, why)))
        return false;
    asked->by = (metric)by;
    asked->target_metric = (metric)of_target;
    if (by == TEST_LOSS || by == TEST_ACCURACY)
        return REFUSE(why,
                      "--by takes a score on the training data, so that the test stays a test");
    const bool share = is_accuracy(of_target < METRICS ? asked->target_metric : asked->by);
    return !target ||
           ((share || !strchr(target, '%')) &&
            parse_real(target, 0, share ? 1 : DBL_MAX, &asked->target)) ||
           REFUSE(why,
                  "--target takes a loss, as in 0.3, or an accuracy up to 100%%, as in "
                  "test_accuracy=90%%; not '%s'",
                  given->values[TARGET]);
}

static bool check_sections(const arguments *given, failure *why) {
    for (size_t part = 0; part < given->section_count; part++)
        for (size_t i = TARGET; i < OPTIONS; i++)
            if (given->sections[part].values[i])
                return REFUSE(why,
                              "'%s' holds for the whole comparison; move it from [%s] to the top",
                              given->options[i].name, given->sections[part].name);
    return true;
}

bool parse_wishes(arena *memory, int argc, char **argv, arguments *given, wishes *asked,
                  failure *why) {
    static const char *const scales[] = {"none", "x", "y", "xy"};
    option *options = NEW(memory, option, OPTIONS);
    for (size_t i = 0; i < OPTIONS; i++)
        options[i] = i >= TRAIN_FLAGS || compare_flags[i].name ? compare_flags[i] : train_flags[i];
    *given =
        (arguments){.options = options, .count = OPTIONS, .memory = memory, .has_sections = true};
    if (!arguments_parse(given, argc, argv, why))
        return false;
    *asked = (wishes){.target = NAN,
                      .x_axes = 1 << BY_BITS | 1 << BY_ROUNDS | 1 << BY_TIME,
                      .log_scale = AUTOMATIC_SCALE,
                      .title = given->values[TITLE] ? given->values[TITLE] : "",
                      .threads = smaller(usable_cpus(), MAX_WORKERS)};
    uint64_t formats = (1 << PICTURE_FORMATS) - 1;
    const bool sound =
        given->values[HELP] ||
        (check_sections(given, why) && parse_roles(given, asked, why) &&
         parse_metrics(given, asked, why) &&
         parse_set(given, X_AXES, axis_names, AXES, &asked->x_axes, why) &&
         parse_set(given, FORMAT, picture_formats, PICTURE_FORMATS, &formats, why) &&
         argument_choice(given, LOG_SCALE, scales, COUNT_OF(scales), &asked->log_scale, why) &&
         argument_whole(given, THREADS, 1, MAX_WORKERS, &asked->threads, why));
    asked->formats = (unsigned)formats;
    return sound;
}
