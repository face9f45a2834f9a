/* From lists of values to every combination. */
#include <unistd.h>

#include "base/config_file.h"
#include "compare/grid.h"

const char *const status_names[STATUSES] = {"pending", "done", "diverged", "dropped", "refused"};

constexpr int LISTS = TARGET;

static const char *const USUAL_METHODS = "sgd,compressed-sgd,ec,ef21,econtrol";
static const char *const USUAL_STEPS = "0.1x,0.3x,1x,3x,10x";

typedef struct {
    const char *name;
    word_list lists[LISTS]; /* one that was not given holds NULL */
    option_set own;         /* those that the section sets itself */
    option_set taken;       /* by any of its methods */
} subgrid;

static bool describe(const char *method, const char *compressor, ectl_description *codec,
                     failure *why) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    settings.dim = 1;
    ectl_error error;
    return library_ok(ectl_describe(&settings, codec, &error), &error, why);
}

/* Not those that it has no use for, nor those that would make it another method. */
static option_set options_of(const char *method) {
    ectl_description codec = {};
    describe(method, nullptr, &codec, &(failure){});
    const struct {
        size_t flag;
        bool taken;
    } cases[] = {{COMPRESSOR, strcmp(codec.method, "sgd") != 0},
                 {ETA, codec.tunes_eta},
                 {BETA, codec.tunes_beta},
                 {START, codec.keeps_estimator},
                 {WARMUP, codec.warmup > 0},
                 {REPEATS, codec.repeats},
                 {TOPOLOGY, codec.gossips}};
    option_set taken = ~UINT64_C(0);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        taken &= ~((option_set)!cases[i].taken << cases[i].flag);
    return taken;
}

static bool make_list(arena *memory, size_t flag, const char *text, word_list *list, failure *why) {
    if (text && !is_about_files(flag) && (flag != DATA || access(text, F_OK) != 0)) {
        *list = split_list(memory, text);
    } else {
        *list = (word_list){NEW(memory, const char *, 1), 1};
        list->items[0] = text;
    }
    const char **plain = NEW(memory, const char *, list->count);
    for (size_t i = 0; list->count > 1 && i < list->count; i++) {
        plain[i] = plainest_value(memory, flag, list->items[i]);
        plain[i] = plain[i] ? plain[i] : "the default";
        if (place_among(plain[i], plain, i) < i)
            return REFUSE(why, "--%s lists '%s' twice", train_flags[flag].name, list->items[i]);
    }
    return true;
}

static bool open_subgrid(const arguments *given, const section *part, subgrid *sub, failure *why) {
    const char **values = arguments_in(given, part);
    values[METHOD] = values[METHOD] || part->name ? values[METHOD] : USUAL_METHODS;
    values[STEP] = values[STEP] ? values[STEP] : USUAL_STEPS;
    *sub = (subgrid){.name = part->name};
    for (size_t i = 0; i < LISTS; i++) {
        sub->own |= (option_set)(part->values[i] != nullptr) << i;
        if (!make_list(given->memory, i, values[i], &sub->lists[i], why))
            return false;
    }
    for (size_t i = 0; i < sub->lists[METHOD].count; i++)
        sub->taken |= options_of(sub->lists[METHOD].items[i]);
    return true;
}

/* A sound compressor that only this method refuses costs the grid one run, and is no slip. */
static bool add_run(const arguments *given, const char **values, grid *all, failure *why) {
    GROW(all->memory, all->runs, all->run_count + 1);
    grid_run *run = &all->runs[all->run_count++];
    *run = (grid_run){.values = values, .setting = all->setting_count - 1};
    ectl_description codec;
    failure cause;
    if (!describe(values[METHOD], nullptr, &codec, why) ||
        !describe("compressed-sgd", values[COMPRESSOR], &(ectl_description){}, why))
        return false;
    run->method = run->values[METHOD] ? run->values[METHOD] : "auto";
    if (!describe(values[METHOD], values[COMPRESSOR], &codec, &cause)) {
        run->result =
            (record){.status = REFUSED, .reason = arena_format(all->memory, "%s", cause.message)};
        run->compressor = values[COMPRESSOR];
        return true;
    }
    /* What auto comes to depends on the model. */
    const bool open = ectl_is_auto(run->method) && ectl_is_auto(values[COMPRESSOR]);
    run->compressor = arena_format(all->memory, "%s", open ? "auto" : codec.compressor);
    arguments own = *given;
    own.values = values;
    return read_train_options(&own, &run->options, why);
}

/* The digits of `number` pick the values. The seed's turns fastest. */
static const char **combination(arena *memory, const word_list *lists, size_t number) {
    const char **values = NEW(memory, const char *, TRAIN_FLAGS);
    values[SEED] = lists[SEED].items[number % lists[SEED].count];
    number /= lists[SEED].count;
    for (size_t i = LISTS; i-- > 0;) {
        if (i == SEED)
            continue;
        values[i] = lists[i].items[number % lists[i].count];
        number /= lists[i].count;
    }
    return values;
}

static bool add_method(const arguments *given, subgrid sub, size_t method,
                       option_set taken_anywhere, grid *all, failure *why) {
    static const char *not_given[] = {nullptr};
    const option_set taken_by_others = (sub.own & sub.taken) | (~sub.own & taken_anywhere);
    const char *name = sub.lists[METHOD].items[method];
    const bool is_baseline = name && strcmp(name, "sgd") == 0 && sub.lists[METHOD].count > 1;
    const option_set left_out = (is_baseline ? ~UINT64_C(0) : taken_by_others) & ~options_of(name);
    option_set listed = (option_set)(sub.lists[METHOD].count > 1) << METHOD;
    sub.lists[METHOD] = (word_list){&sub.lists[METHOD].items[method], 1};
    size_t count = 1;
    for (size_t i = 0; i < LISTS && count <= MOST_RUNS; i++) {
        if (has(left_out, i))
            sub.lists[i] = (word_list){not_given, 1};
        listed |= (option_set)(sub.lists[i].count > 1) << i;
        count *= sub.lists[i].count;
    }
    if (all->run_count + count > MOST_RUNS)
        return REFUSE(why, "the grid has more than %d runs", MOST_RUNS);
    const size_t seeds = sub.lists[SEED].count;
    for (size_t number = 0; number < count; number++) {
        if (number % seeds == 0) {
            GROW(all->memory, all->settings, all->setting_count + 1);
            all->settings[all->setting_count++] =
                (setting){all->run_count, seeds, sub.name, listed, 0};
        }
        if (!add_run(given, combination(all->memory, sub.lists, number), all, why))
            return false;
    }
    return true;
}

bool expand_grid(const arguments *given, const wishes *asked, grid *made, failure *why) {
    *made = (grid){.memory = given->memory, .asked = asked};
    const section whole = {nullptr, given->values};
    const size_t count = larger(given->section_count, 1);
    subgrid *subs = NEW(given->memory, subgrid, count);
    option_set taken = 0;
    for (size_t i = 0; i < count; i++) {
        if (!open_subgrid(given, given->section_count ? &given->sections[i] : &whole, &subs[i],
                          why))
            return false;
        taken |= subs[i].taken;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t method = 0; method < subs[i].lists[METHOD].count; method++)
            if (!add_method(given, subs[i], method, taken, made, why))
                return false;
    for (size_t i = 0; i < made->run_count; i++)
        if (made->runs[i].result.status != REFUSED)
            return true;
    return REFUSE(why, "%s", made->runs ? made->runs->result.reason : "the grid has no runs");
}
