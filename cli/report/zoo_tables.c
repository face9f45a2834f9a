#include "report/zoo_tables.h"

#include <math.h>

#include "base/basics.h"
#include "report/columns.h"

constexpr int ASSUMPTIONS = 9;

static const char *const abc_keys[] = {"A", "B", "C", "b", "c"};

json_t *abc_as_json(const char *name, ectl_abc abc) {
    const double values[] = {abc.A, abc.B, abc.C, abc.b, abc.c};
    json_t *row = json_pack("{ss}", "spec", name);
    for (size_t i = 0; i < COUNT_OF(abc_keys); i++)
        put_number(row, abc_keys[i], values[i]);
    return row;
}

/* As in "1234.6.89": a digit for each that holds, and a question mark where that is not known. */
static json_t *assumptions_as_json(unsigned met, const char *answers) {
    char marks[ASSUMPTIONS + 1] = ".........";
    for (unsigned i = 0; i < ASSUMPTIONS; i++)
        if (answers ? answers[i] == 'y' : (met & ECTL_ASSUMPTION(i + 1)) != 0)
            marks[i] = (char)('1' + i);
        else if (answers && answers[i] == '?')
            marks[i] = '?';
    return json_string(marks);
}

json_t *constants_as_json(const ectl_constants *constants) {
    json_t *row = abc_as_json(constants->name, constants->abc);
    put_number(row, "delta", constants->delta > 0 ? constants->delta : NAN);
    put_number(row, "scale", constants->delta > 0 ? constants->scale : NAN);
    put_number(row, "omega", constants->omega);
    put_number(row, "bits_per_entry", constants->bits_per_entry);
    put(row, "assumptions", assumptions_as_json(constants->assumptions, nullptr));
    if (constants->definition == 0)
        return row;
    json_t *poster = abc_as_json(constants->name, constants->poster);
    put(poster, "assumptions", assumptions_as_json(0, constants->poster_assumptions));
    put(poster, "definition", json_integer(constants->definition));
    put(row, "definition", json_integer(constants->definition));
    put(row, "poster", poster);
    return row;
}

void print_constants(const json_t *rows) {
    static const column columns[] = {{"Def.", .key = "definition"},
                                     {"SPEC", .key = "spec"},
                                     {"A", .key = "A"},
                                     {"B", .key = "B"},
                                     {"C", .key = "C"},
                                     {"b", .key = "b"},
                                     {"c", .key = "c"},
                                     {"delta", .key = "delta"},
                                     {"omega", .key = "omega"},
                                     {"bits", .key = "bits_per_entry", .digits = 3},
                                     {"meets", .key = "assumptions"}};
    print_columns(rows, columns, COUNT_OF(columns));
}

static bool differs(const json_t *ours, const json_t *poster) {
    for (size_t i = 0; i < COUNT_OF(abc_keys); i++) {
        const json_t *printed = json_object_get(poster, abc_keys[i]);
        const double own = json_number_value(json_object_get(ours, abc_keys[i]));
        if (json_is_number(printed) && fabs(json_number_value(printed) - own) > 1e-9 * own)
            return true;
    }
    const char *own = json_string_value(json_object_get(ours, "assumptions"));
    const char *printed = json_string_value(json_object_get(poster, "assumptions"));
    for (size_t i = 0; i < ASSUMPTIONS; i++)
        if (printed[i] != '?' && printed[i] != own[i])
            return true;
    return false;
}

void print_where_the_poster_differs(const json_t *rows) {
    json_t *differing = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *poster = json_object_get(json_array_get(rows, i), "poster");
        if (poster && differs(json_array_get(rows, i), poster))
            json_array_append(differing, poster);
    }
    if (json_array_size(differing) > 0)
        puts("\nThe poster's Tables 8 and 9, where they differ (docs/theory.md says why):\n");
    print_constants(differing);
    json_decref(differing);
}

json_t *trial_as_json(const trial *done) {
    json_t *stated = json_object();
    json_t *measured = json_object();
    for (claim which = 0; which < CLAIMS; which++) {
        put_number(stated, claim_names[which], done->claims[which].stated);
        put_number(measured, claim_names[which], done->claims[which].measured);
    }
    return json_pack("{ss so so sb}", "spec", done->constants.name, "stated", stated, "measured",
                     measured, "holds", !done->broken);
}

void print_trials(const json_t *rows) {
    static const column columns[] = {{"SPEC", .key = "spec"},
                                     {"constant", .key = "constant"},
                                     {"stated", .key = "stated"},
                                     {"measured", .key = "measured"},
                                     {"", .key = "verdict"}};
    json_t *lines = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *spec = json_string_value(json_object_get(row, "spec"));
        const char *outcome = json_is_true(json_object_get(row, "holds")) ? "holds" : "BROKEN";
        for (claim which = 0; which < CLAIMS; which++) {
            json_t *stated = json_object_get(json_object_get(row, "stated"), claim_names[which]);
            json_t *measured =
                json_object_get(json_object_get(row, "measured"), claim_names[which]);
            if (json_is_null(stated))
                continue;
            json_array_append_new(lines, json_pack("{ss ss sO sO ss}", "spec", spec, "constant",
                                                   claim_names[which], "stated", stated, "measured",
                                                   measured, "verdict", outcome));
            spec = outcome = "";
        }
    }
    print_columns(lines, columns, COUNT_OF(columns));
    json_decref(lines);
}
