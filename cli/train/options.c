#include "train/options.h"

#include <float.h>

#include "train/conflicts.h"
#include "train/flags.h"
#include "transport/ranks.h"
#include "transport/threads.h"

const char *const regime_names[REGIMES] = {"nonconvex", "convex", "pl", "strongly-convex"};
const char *const iterate_names[ITERATES] = {"last", "best", "random", "mean", "weighted"};

static bool parse_widths(char *text, model_choice *model) {
    for (const char *word; (word = strsep(&text, ","));) {
        uint64_t width;
        if (model->hidden == COUNT_OF(model->widths) || !parse_whole(word, 1, MAX_WIDTH, &width))
            return false;
        model->widths[model->hidden++] = width;
    }
    return true;
}

static bool parse_model(arena *memory, const char *text, model_choice *model, failure *why) {
    if (ectl_is_auto(text))
        return true;
    const char *widths = after_prefix(text, "mlp:");
    if (!widths)
        model->task = same_text(text, "linear") ? TASK_REGRESSION : TASK_CLASSIFICATION;
    if (widths ? parse_widths(arena_format(memory, "%s", widths), model)
               : same_text(text, "linear") || same_text(text, "logistic"))
        return true;
    return REFUSE(why,
                  "--model takes linear, logistic, or mlp: with up to %d widths of 1 to %d, as in "
                  "mlp:64 or mlp:128,32; not '%s'",
                  MAX_LAYERS - 1, MAX_WIDTH, text);
}

static bool parse_task(const char *text, model_choice *model, failure *why) {
    if (ectl_is_auto(text))
        return true;
    const bool regression = same_text(text, "regression");
    if (!regression && !same_text(text, "classification"))
        return REFUSE(why, "--task takes regression or classification, not '%s'", text);
    if (model->task == (regression ? TASK_CLASSIFICATION : TASK_REGRESSION))
        return REFUSE(
            why,
            "--task %s contradicts --model: linear is regression, and logistic is classification",
            text);
    model->task = regression ? TASK_REGRESSION : TASK_CLASSIFICATION;
    return true;
}

#define CHOOSE(index, words, place)                                                                \
    argument_choice(given, index, words, COUNT_OF(words), place, why)

static bool parse_choices(const arguments *given, train_options *options, failure *why) {
    static const char *const weightings[] = {"rows", "equal"};
    static const char *const pools[] = {"pool", "clients"};
    static const char *const inits[] = {"usual", "normal"};
    static const char *const starts[] = {nullptr, "zero", "gradient"};
    static const char *const graphs[] = {"complete", "ring"};
    static const char *const optimizers[] = {"sgd", "adamw"};
    static const char *const vectors[] = {"gradient", "update"};
    const char *iterates[ITERATES];
    memcpy(iterates, iterate_names, sizeof iterates);
    iterates[ECTL_BEST_ITERATE] =
        nullptr; /* it is the best in expectation, which no run can know */
    size_t places[TRAIN_FLAGS] = {[REGIME] = REGIMES};
    if (!CHOOSE(WEIGHTING, weightings, &places[WEIGHTING]) ||
        !CHOOSE(HOLDOUT_FROM, pools, &places[HOLDOUT_FROM]) ||
        !CHOOSE(INIT, inits, &places[INIT]) || !CHOOSE(START, starts, &places[START]) ||
        !CHOOSE(TOPOLOGY, graphs, &places[TOPOLOGY]) ||
        !CHOOSE(ITERATE, iterates, &places[ITERATE]) ||
        !CHOOSE(OPTIMIZER, optimizers, &places[OPTIMIZER]) ||
        !CHOOSE(COMPRESS, vectors, &places[COMPRESS]) ||
        !CHOOSE(REGIME, regime_names, &places[REGIME]))
        return false;
    /* A share of the pool could take all that a site has. */
    options->holdout_from_clients =
        places[HOLDOUT_FROM] || (options->files.site && given->values[HOLDOUT]);
    options->equal_weights = places[WEIGHTING];
    options->model.normal_start = places[INIT];
    options->codec.start = (ectl_start)places[START];
    options->graph = (topology)places[TOPOLOGY];
    options->iterate = (ectl_iterate)places[ITERATE];
    options->optimizer.adamw = places[OPTIMIZER];
    options->optimizer.momentum = places[OPTIMIZER] ? 0.9 : 0;
    options->sends_updates = places[COMPRESS];
    options->regime = places[REGIME];
    return true;
}

bool read_file_options(const arguments *given, reading *how, failure *why) {
    static const char *const marks[] = {"point", "comma"};
    const char *const *values = given->values;
    size_t separator = SEPARATOR_COUNT;
    size_t mark = COUNT_OF(marks);
    *how = (reading){.encoding = values[ENCODING],
                     .missing = values[MISSING],
                     .has_skip = values[SKIP],
                     .has_header_rows = values[HEADER],
                     .has_first_index = values[FIRST_INDEX],
                     .label = values[LABEL],
                     .site = values[SPLIT] ? after_prefix(values[SPLIT], "column:") : nullptr,
                     .ignore = values[IGNORE],
                     .categorical = values[CATEGORICAL],
                     .drops_unlabelled = values[DROP_UNLABELLED],
                     .remarks = stderr};
    how->flag_for_tables = how->site ? "split column" : nullptr;
    for (size_t i = LABEL; i < ENCODING; i++)
        if (values[i] && i != FIRST_INDEX)
            how->flag_for_tables = train_flags[i].name;
    if (!CHOOSE(SEPARATOR, separator_names, &separator) || !CHOOSE(DECIMAL, marks, &mark))
        return false;
    how->separator = SEPARATORS[separator];
    how->decimal = ".,"[mark];
    return argument_whole(given, SKIP, 0, MAX_ROWS, &how->skip, why) &&
           argument_whole(given, HEADER, 0, MOST_HEADER_ROWS, &how->header_rows, why) &&
           argument_whole(given, FIRST_INDEX, 0, 1, &how->first_index, why);
}

static bool parse_step(const arguments *given, train_options *options, failure *why) {
    const char *text = given->values[STEP] ? given->values[STEP] : "auto";
    const bool multiple = *text && text[strlen(text) - 1] == 'x';
    options->step_rule = ectl_is_auto(text) || multiple ? STEP_AUTO
                         : same_text(text, "theory")    ? STEP_THEORY
                                                        : STEP_GIVEN;
    if ((multiple || options->step_rule == STEP_GIVEN) &&
        !parse_real(arena_format(given->memory, "%.*s", (int)strlen(text) - multiple, text),
                    FLT_MIN, FLT_MAX, multiple ? &options->step_factor : &options->steps.size))
        return REFUSE(why, "--step takes auto, theory or a positive number, not '%s'", text);
    const char *usual = options->step_rule == STEP_AUTO ? "taper" : "constant";
    return parse_schedule(given->memory, given->values[SCHEDULE] ? given->values[SCHEDULE] : usual,
                          &options->steps, why);
}

static bool parse_words(const arguments *given, train_options *options, failure *why) {
    const char *const *values = given->values;
    ectl_estimator *estimator = values[ESTIMATOR] ? NEW(given->memory, ectl_estimator, 1) : nullptr;
    options->estimator = estimator;
    options->estimator_text = values[ESTIMATOR];
    if (estimator && !parse_estimator(given->memory, values[ESTIMATOR], estimator, why))
        return false;
    if (same_text(values[BATCH], "full"))
        options->batch = MAX_ROWS;
    else if (values[BATCH] && !parse_whole(values[BATCH], 1, MAX_ROWS, &options->batch))
        return REFUSE(why, "--batch takes full or a number of rows, not '%s'", values[BATCH]);
    if (values[HOLDOUT] &&
        !parse_real(values[HOLDOUT], DBL_MIN, 1 - DBL_EPSILON, &options->holdout))
        return REFUSE(why, "--holdout takes a share between 0 and 100%%, such as 10%%, not '%s'",
                      values[HOLDOUT]);
    return !values[SPLIT] || parse_split(values[SPLIT], &options->split, why);
}

static bool parse_numbers(const arguments *given, train_options *options, failure *why) {
    uint64_t repeats = 0;
    if (!argument_whole(given, REPEATS, 1, ECTL_MAX_REPEATS, &repeats, why))
        return false;
    options->codec.repeats = (uint32_t)repeats;
    return argument_real(given, NONCONVEX, 0, FLT_MAX, &options->bounded_penalty, why) &&
           argument_real(given, PARTICIPATION, 1e-8, 1, &options->participation, why) &&
           argument_real(given, CHECKPOINT_EVERY, 0, 1e9, &options->checkpoint_seconds, why) &&
           argument_real(given, MOMENTUM, 0, 0.9999, &options->optimizer.momentum, why) &&
           argument_real(given, WEIGHT_DECAY, 0, FLT_MAX, &options->optimizer.weight_decay, why) &&
           argument_real(given, TARGET, 1e-100, 1e100, &options->target, why) &&
           argument_whole(given, WARMUP, 1, MOST_ROUNDS, &options->codec.warmup, why) &&
           argument_whole(given, RAMP, 0, MOST_ROUNDS, &options->steps.ramp, why) &&
           argument_real(given, L2, 0, FLT_MAX, &options->l2, why) &&
           argument_real(given, ETA, 0, 1, &options->codec.eta, why) &&
           argument_real(given, BETA, 0, 1, &options->codec.beta, why) &&
           argument_whole(given, CLIENTS, 1, ECTL_MAX_CLIENTS, &options->clients, why) &&
           argument_whole(given, EPOCHS, 1, UINT32_MAX, &options->epochs, why) &&
           argument_whole(given, ROUNDS, 1, MOST_ROUNDS, &options->rounds, why) &&
           argument_whole(given, SEED, 0, UINT64_MAX, &options->seed, why) &&
           argument_whole(given, THREADS, 1, MAX_WORKERS, &options->threads, why) &&
           argument_whole(given, LOG_EVERY, 1, MOST_ROUNDS, &options->log_every, why);
}

bool read_train_options(const arguments *given, train_options *options, failure *why) {
    const char *const *values = given->values;
    *options = (train_options){
        .data = values[DATA],
        .test = values[TEST],
        .codec = ectl_default_settings(),
        .model.no_intercept = values[NO_INTERCEPT],
        .target = 0.01,
        .target_is_share = !values[TARGET] || strchr(values[TARGET], '%'),
        .batch = 32,
        .participation = 1,
        .splits = values[SPLIT],
        .threads = smaller(cpus_of_rank(), MAX_WORKERS),
        .out = values[OUT],
        .overwrite = values[OVERWRITE],
        .resume = values[RESUME],
        .checkpoint_seconds = 300,
        .json = values[JSON],
        .help = values[HELP],
    };
    if (options->help)
        return true;
    /* No theorem covers what auto chooses. */
    const bool wants_proof =
        same_text(values[STEP], "theory") && !same_text(given->command, "plan");
    options->codec.method =
        wants_proof && ectl_is_auto(values[METHOD]) ? "econtrol" : values[METHOD];
    options->codec.compressor = values[COMPRESSOR];
    options->codec.downlink =
        !values[DOWNLINK] && same_text(values[STEP], "theory") ? "none" : values[DOWNLINK];
    const size_t about_rows[] = {TEST, HOLDOUT,   MODEL, TASK,  NO_INTERCEPT,
                                 L2,   NONCONVEX, SPLIT, BATCH, EPOCHS};
    for (size_t i = 0; i < COUNT_OF(about_rows); i++)
        if (values[about_rows[i]])
            options->option_about_rows = train_flags[about_rows[i]].name;
    for (size_t i = LABEL; i <= ENCODING; i++)
        if (values[i])
            options->option_about_rows = train_flags[i].name;
    if (!options->data)
        return REFUSE(why, "name the data to train on; see econtrol %s --help", given->command);
    const bool parsed = read_file_options(given, &options->files, why) &&
                        parse_model(given->memory, values[MODEL], &options->model, why) &&
                        parse_task(values[TASK], &options->model, why) &&
                        parse_choices(given, options, why) && parse_step(given, options, why) &&
                        parse_words(given, options, why) && parse_numbers(given, options, why) &&
                        check_conflicts(given, options, why);
    options->files.threads = options->threads;
    return parsed;
}

bool parse_train_options(arena *memory, int argc, char **argv, arguments *given,
                         train_options *options, failure *why) {
    *given = (arguments){.options = train_flags, .count = TRAIN_FLAGS, .memory = memory};
    return arguments_parse(given, argc, argv, why) && read_train_options(given, options, why);
}
