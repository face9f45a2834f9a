#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/vectors.h"
#include "commands/commands.h"
#include "data/tensor.h"
#include "report/zoo_tables.h"
#include "theory/estimator_spec.h"

enum { SPEC, DIM, TERMS, CHECK, JSON, HELP, OPTIONS };

static const option zoo_flags[OPTIONS] = {
    [SPEC] = {FLAG("spec", "SPEC", nullptr)},
    [DIM] = {FLAG("dim", "D", "entries in the gradient (1000)")},
    [TERMS] = {FLAG("terms", "N", "rows that sampling draws from, or clients that round (100)")},
    [CHECK] = {FLAG("check", "[FILE]",
                    "measures the constants on hard vectors, or on a .npy file's rows"),
               .may_be_bare = true},
    [JSON] = {FLAG("json", nullptr, "prints a JSON list")},
    [HELP] = {FLAG("help", nullptr, "prints this")},
};

constexpr int LAST_DEFINITION = 17;
constexpr int LONGEST_HARD_VECTOR = 10000000;

constexpr double SMALLEST_NORM = 1e-28;

typedef struct {
    arena *memory;
    const char *spec; /* NULL: all */
    uint64_t dim;
    uint64_t terms;
    json_t *rows;
} request;

static const ectl_item *assumption_at(size_t index) {
    return ectl_assumption((unsigned)index + 1);
}

static void print_help(const arguments *given) {
    puts("Usage: econtrol zoo [SPEC] [options]\n\n"
         "Gives the constants of Biased ABC for an estimator g of the gradient v:\n\n"
         "    <v, E g> >= b |v|^2 - c        E |g|^2 <= 2 A (f - f*) + B |v|^2 + C\n\n"
         "SPEC is a compressor, an estimator or an assumption. Without one, it lists the zoo.\n\n"
         "Options, with their defaults:");
    arguments_print_help(given);
    puts("\nCompressors:");
    print_items(ectl_compressor);
    puts("\nEstimators:");
    print_items(ectl_estimator_item);
    puts("\nAssumptions (A9 is Biased ABC itself):");
    print_items(assumption_at);
}

static bool names_assumption(const char *spec) {
    return spec && toupper((unsigned char)spec[0]) == 'A' && isdigit((unsigned char)spec[1]);
}

/* The example names the parameters, which may be given in any order. */
static bool map_assumption(const request *asked, failure *why) {
    constexpr int MOST = 4;
    char *given = arena_format(asked->memory, "%s", asked->spec + 1);
    uint64_t number;
    if (!parse_whole(strsep(&given, ":"), 1, UINT8_MAX, &number) ||
        !ectl_assumption((unsigned)number))
        return REFUSE(why, "the assumptions to map are A1 to A8; see econtrol zoo --help");
    const char *example = ectl_assumption((unsigned)number)->example;
    char *named = arena_format(asked->memory, "%s", strchr(example, ':') + 1);
    const char *names[MOST];
    size_t count = 0;
    for (char *word; count < MOST && (word = strsep(&named, ","));)
        names[count++] = strsep(&word, "=");
    double values[MOST];
    unsigned seen = 0;
    bool sound = true;
    for (char *word; sound && (word = strsep(&given, ","));) {
        const size_t i = place_among(strsep(&word, "="), names, count);
        sound = i < count && !(seen >> i & 1) && word &&
                parse_real(word, -DBL_MAX, DBL_MAX, &values[i]);
        seen |= 1U << i;
    }
    if (!sound || seen + 1 != 1U << count)
        return REFUSE(why, "A%" PRIu64 " takes each of its parameters once, as in %s", number,
                      example);
    ectl_abc abc;
    ectl_error error;
    if (!library_ok(ectl_assumption_abc((unsigned)number, values, count, &abc, &error), &error,
                    why))
        return false;
    json_array_append_new(asked->rows, abc_as_json(asked->spec, abc));
    return true;
}

static bool constants_of(const request *asked, const char *spec, ectl_constants *constants,
                         failure *why) {
    ectl_error error;
    if (!names_estimator(spec))
        return library_ok(ectl_compressor_constants(spec, asked->dim, constants, &error), &error,
                          why);
    ectl_estimator estimator;
    if (!parse_estimator(asked->memory, spec, &estimator, why))
        return false;
    estimator.terms = asked->terms;
    const ectl_problem unit = {.dim = asked->dim,
                               .clients = 1,
                               .L = 1,
                               .L_rms = 1,
                               .L_max = 1,
                               .dissimilarity = 1,
                               .optimum_gap = 1};
    if (!library_ok(ectl_estimator_constants(&estimator, &unit, constants, &error), &error, why))
        return false;
    snprintf(constants->name, sizeof constants->name, "%s", spec);
    return true;
}

/* The one that was asked for, or else the examples in the order of their definitions. */
static bool choose(const request *asked, ectl_constants *chosen, size_t *count, failure *why) {
    *count = asked->spec ? 1 : LAST_DEFINITION;
    if (asked->spec)
        return constants_of(asked, asked->spec, chosen, why);
    const ectl_item *(*const lists[])(size_t) = {ectl_compressor, ectl_estimator_item};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; lists[list](i); i++) {
            ectl_constants each;
            if (!constants_of(asked, lists[list](i)->example, &each, why))
                return false;
            if (each.definition > 0)
                chosen[each.definition - 1] = each;
        }
    return true;
}

static bool list_constants(const request *asked, failure *why) {
    ectl_constants chosen[LAST_DEFINITION];
    size_t count;
    if (!choose(asked, chosen, &count, why))
        return false;
    for (size_t i = 0; i < count; i++)
        json_array_append_new(asked->rows, constants_as_json(&chosen[i]));
    return true;
}

static void print_list(const request *asked) {
    printf("Worst cases at d = %" PRIu64 "\n\n", asked->dim);
    print_constants(asked->rows);
    print_where_the_poster_differs(asked->rows);
    puts("\ndelta: E |s g - v|^2 <= (1 - delta) |v|^2, at the scale s that error control gives it\n"
         "omega: g is unbiased, and E |g - v|^2 <= omega |v|^2\n"
         "bits:  the most per entry, without the header\n"
         "meets: which of the assumptions A1 to A9; econtrol zoo --help states them");
    if (!asked->spec || names_estimator(asked->spec))
        printf("Def. 1, 2 and 13 depend on the problem. Here it has %" PRIu64
               " terms, and L, L max, D and Delta* are 1;\necontrol plan measures yours.\n",
               asked->terms);
}

static bool try_gradients(const tensor *gradients, trial *trials, size_t count, failure *why) {
    const double entries = 2e7 / (double)gradients->rows;
    arena working = {};
    float *v = NEW(&working, float, gradients->row_length);
    bool done = true;
    for (size_t row = 0; done && row < gradients->rows; row++) {
        done = tensor_row(gradients, row, v, why);
        const double norm = sqrt(squared_norm(v, gradients->row_length));
        if (done && norm > 0 && norm < SMALLEST_NORM)
            done = REFUSE(why, "%s: row %zu is so small that fp32 underflows; scale it up",
                          gradients->path, row + 1);
        for (size_t i = 0; done && i < count; i++)
            done = trial_add(&trials[i], v, entries, why);
    }
    arena_release(&working);
    return done && (trials->vectors > 0 ||
                    REFUSE(why, "%s holds nothing but zeros, in fp32", gradients->path));
}

static bool open_gradients(request *asked, const char *path, bool has_dim, tensor *gradients,
                           failure *why) {
    file_contents file;
    if (!read_file(asked->memory, path, &file, why) || !open_npy(&file, gradients, why))
        return false;
    if (has_dim && asked->dim != gradients->row_length)
        return REFUSE(why, "--dim is %" PRIu64 ", but the rows of %s have %zu entries", asked->dim,
                      path, gradients->row_length);
    asked->dim = gradients->row_length;
    return true;
}

/* Fails if a constant is broken, with the rows filled in. */
static bool check(request *asked, const char *path, bool has_dim, failure *why) {
    if (asked->spec && (names_estimator(asked->spec) || names_assumption(asked->spec)))
        return REFUSE(why, "--check measures compressors on vectors, and %s is none", asked->spec);
    if (!*path && asked->dim > LONGEST_HARD_VECTOR)
        return REFUSE(why, "--check makes vectors of at most %d entries", LONGEST_HARD_VECTOR);
    tensor gradients;
    ectl_constants chosen[LAST_DEFINITION];
    size_t listed;
    if ((*path && !open_gradients(asked, path, has_dim, &gradients, why)) ||
        !choose(asked, chosen, &listed, why))
        return false;
    trial *trials = NEW(asked->memory, trial, listed);
    size_t count = 0;
    for (size_t i = 0; i < listed; i++)
        if (!names_estimator(chosen[i].name))
            trials[count++] = trial_open(&chosen[i], asked->dim);
    if (*path)
        fprintf(stderr, "Measuring on %zu gradient%s of %" PRIu64 " entries\n", gradients.rows,
                gradients.rows == 1 ? "" : "s", asked->dim);
    if (*path && !try_gradients(&gradients, trials, count, why))
        return false;
    for (size_t i = 0; !*path && i < count; i++)
        if (!trial_add_hard_vectors(&trials[i], why))
            return false;
    bool hold = true;
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(asked->rows, trial_as_json(&trials[i]));
        if (trials[i].broken)
            hold = GIVE_UP(why, "%s breaks a constant that it states", trials[i].constants.name);
    }
    return hold;
}

static void print_rows(const request *asked, const char *checked) {
    if (checked) {
        print_trials(asked->rows);
        printf("\nmeasured: the worst of the %s at d = %" PRIu64
               ". For a random compressor it is a mean of\n"
               "draws, which may pass the stated value by up to five standard errors.\n",
               *checked ? "gradients" : "hard vectors", asked->dim);
    } else if (names_assumption(asked->spec)) {
        print_constants(asked->rows);
    } else {
        print_list(asked);
    }
}

/* So that `zoo --check topk:1%` means what it looks like. */
static bool is_spec_not_file(const char *word) {
    return access(word, F_OK) != 0 &&
           (strchr(word, ':') ||
            ectl_compressor_constants(word, 1, &(ectl_constants){}, nullptr) == ECTL_OK);
}

bool zoo_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given = {.options = zoo_flags, .count = OPTIONS, .memory = memory};
    request asked = {.memory = memory, .dim = 1000, .terms = 100};
    if (!arguments_parse(&given, argc, argv, why) ||
        !argument_whole(&given, DIM, 1, ECTL_MAX_DIM, &asked.dim, why) ||
        !argument_whole(&given, TERMS, 1, ECTL_MAX_DIM, &asked.terms, why))
        return false;
    if (given.values[HELP]) {
        print_help(&given);
        return true;
    }
    const char *checked = given.values[CHECK];
    asked.spec = given.values[SPEC];
    if (checked && !asked.spec && is_spec_not_file(checked)) {
        asked.spec = checked;
        checked = "";
    }
    if (asked.spec && strstr(asked.spec, ".npy"))
        return REFUSE(why, "to measure on %s, give it after --check", asked.spec);
    if (given.values[TERMS] && (checked || (asked.spec && !names_estimator(asked.spec))))
        return REFUSE(why, "--terms is for the constants of sampling and round-distributed");
    asked.rows = json_array();
    const bool done = checked ? check(&asked, checked, given.values[DIM], why)
                      : names_assumption(asked.spec) ? map_assumption(&asked, why)
                                                     : list_constants(&asked, why);
    if (json_array_size(asked.rows) > 0 && given.values[JSON])
        print_json(json_incref(asked.rows));
    else if (json_array_size(asked.rows) > 0)
        print_rows(&asked, checked);
    json_decref(asked.rows);
    return done;
}
