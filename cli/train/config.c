#include "train/config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/config_file.h"
#include "train/flags.h"

static const char *absolute(arena *memory, const char *path) {
    if (!path || *path == '/' || after_prefix(path, SYNTHETIC_PREFIX))
        return path;
    char *folder = realpath(".", nullptr);
    path = folder ? arena_format(memory, "%s/%s", folder, path) : path;
    free(folder);
    return path;
}

static void spell_out(const arguments *given, const recipe *plan, const char **values) {
    memcpy(values, given->values, TRAIN_FLAGS * sizeof *values);
    values[MODEL] = plan->task->model;
    values[METHOD] = plan->codec.method;
    values[COMPRESSOR] = plan->codec.compressor;
    values[DOWNLINK] = *plan->exchange.downlink ? plan->exchange.downlink
                       : values[DOWNLINK]       ? "none"
                                                : nullptr;
    if (plan->codec.beta == 0 && (plan->codec.tunes_beta || values[BETA]))
        values[BETA] = "0";
    values[CLIENTS] = arena_format(given->memory, "%zu", plan->task->clients);
    if (plan->codec.repeats && !given->values[DOWNLINK])
        values[DOWNLINK] = nullptr;
    if (!values[EPOCHS])
        values[ROUNDS] = arena_format(given->memory, "%" PRIu64, plan->steps.rounds);
}

const char *train_config(const arguments *given, const recipe *plan) {
    const char *values[TRAIN_FLAGS];
    spell_out(given, plan, values);
    values[DATA] = absolute(given->memory, plan->options->data);
    values[TEST] = absolute(given->memory, plan->options->test);
    return arguments_as_config(&(arguments){
        .options = train_flags, .count = TRAIN_FLAGS, .values = values, .memory = given->memory});
}

const char *train_terms(const arguments *given, const recipe *plan) {
    arena *memory = given->memory;
    const char *values[TRAIN_FLAGS];
    spell_out(given, plan, values);
    if (plan->task->model)
        values[DATA] = arena_format(memory, "training and test rows with the hash %" PRIx64,
                                    plan->task->data_hash);
    values[TEST] = nullptr;
    values[DOWNLINK] = *plan->exchange.downlink ? plan->exchange.downlink : "none";
    values[SCHEDULE] = plan->steps.text;
    values[MOMENTUM] = arena_format(memory, "%.15g", plan->options->optimizer.momentum);
    values[LOG_EVERY] = nullptr;
    const char *text = "";
    for (size_t i = 0; i < TARGET; i++)
        if ((values[i] = plainest_value(memory, i, values[i])))
            text = arena_format(memory, "%s%s = %s\n", text, train_flags[i].name, values[i]);
    return text;
}

static const char *value_in(arena *memory, const char *terms, const char *name) {
    const char *start = arena_format(memory, "\n%s = ", name);
    const char *line = strstr(arena_format(memory, "\n%s", terms), start);
    const char *value = line ? line + strlen(start) : "the default";
    return arena_format(memory, "%.*s", (int)strcspn(value, "\n"), value);
}

const char *difference_of_terms(arena *memory, const char *one, const char *one_place,
                                const char *other, const char *other_place) {
    /* The data comes last, as the number of sites changes its hash. */
    for (size_t flag = DATA + 1; flag <= TARGET; flag++) {
        const size_t i = flag == TARGET ? DATA : flag;
        const char *name = train_flags[i].name;
        const char *values[] = {value_in(memory, one, name), value_in(memory, other, name)};
        if (strcmp(values[0], values[1]) != 0)
            return arena_format(memory, "%s%s is %s %s, and %s %s", i == DATA ? "the " : "--", name,
                                values[0], one_place, values[1], other_place);
    }
    return strcmp(one, other) == 0 ? nullptr
                                   : "they differ in --out or --log-every, or in a setting that "
                                     "this version does not know";
}
