/* NAME[:VALUE][,key=value...] */
#include <inttypes.h>
#include <stdio.h>

#include "base/status.h"
#include "compress/compressor.h"
#include "compress/decimal.h"
#include "compress/shortlist.h"

constexpr uint64_t BILLION = 1000000000;

constexpr int BILLIONTHS_PER_PERCENT_SHIFT = 7;
constexpr int NAMED_FORMATS = ECTL_VALUES_SIGN + 1;
constexpr int MOST_LEVELS = 127;

static const char *const format_names[NAMED_FORMATS] = {"fp32", "bf16", "q8", "q4", "q2", "sign"};

static const struct {
    const char *key;
    const char *usual; /* when it is left out */
    const char *wanted;
} parameters[ECTL_PARAMETERS] = {
    [ECTL_AMOUNT] = {"", nullptr, "a share from 0.0000001% to 100%, or a whole number of entries"},
    [ECTL_SIZE] = {"", nullptr, "a number from 1e-30 to 1e30"},
    [ECTL_VALUES] = {"values", "fp32", "one of fp32, bf16, q8, q4, q2, sign"},
    [ECTL_BLOCK] = {"block", nullptr, "a whole number from 1 to 65536"},
    [ECTL_LEVELS] = {"levels", "15", "a whole number of levels from 1 to 127"},
    [ECTL_BASE] = {"base", "2", "a base from 1.1 to 256"},
    [ECTL_NORM] = {"norm", "2", "a number from 1 to 1000, or inf"},
};

typedef struct {
    const char *start;
    int length;
} token;

/* Takes the text up to the next of `stops`. */
static token take(const char **text, const char *stops) {
    size_t length = strcspn(*text, stops);
    token taken = {*text, (int)ectl_min(length, INT16_MAX)};
    *text += length;
    return taken;
}

static bool skip(const char **text, char wanted) {
    bool found = **text == wanted;
    *text += found;
    return found;
}

static bool spells(token word, const char *name) {
    return strlen(name) == (size_t)word.length && memcmp(word.start, name, strlen(name)) == 0;
}

static bool set_word(ectl_parameter which, token word, ectl_spec *spec) {
    if (which == ECTL_NORM && spells(word, "inf")) {
        spec->norm = INFINITY;
        return true;
    }
    for (size_t format = 0; which == ECTL_VALUES && format < NAMED_FORMATS; format++) {
        if (spells(word, format_names[format])) {
            spec->format = (ectl_value_format)format;
            return true;
        }
    }
    return false;
}

static bool set_number(ectl_parameter which, ectl_decimal number, bool percent, ectl_spec *spec) {
    const double value = ectl_decimal_value(number);
    const uint64_t whole = ectl_decimal_whole(number, percent ? BILLIONTHS_PER_PERCENT_SHIFT : 0);
    switch (which) {
    case ECTL_AMOUNT:
        spec->amount = percent ? (ectl_amount){.billionths = whole} : (ectl_amount){.count = whole};
        return whole > 0 && whole <= (percent ? BILLION : ECTL_MAX_DIM);
    case ECTL_SIZE:
        spec->size = value;
        return value > 0.999999e-30 && value < 1.000001e30;
    case ECTL_BLOCK:
        spec->block = whole;
        return whole > 0 && whole <= ECTL_MAX_SPAN;
    case ECTL_LEVELS:
        spec->levels = (unsigned)whole;
        return whole > 0 && whole <= MOST_LEVELS;
    case ECTL_BASE:
        spec->base = value;
        return value >= ECTL_SMALLEST_BASE && value <= ECTL_LARGEST_BASE;
    case ECTL_NORM:
        spec->norm = value;
        return value >= 1 && value <= 1000;
    default:
        return false;
    }
}

typedef char spelling[ECTL_DECIMAL_SIZE + 1];

static bool set(ectl_parameter which, token value, ectl_spec *spec, spelling spelled) {
    if (set_word(which, value, spec)) {
        snprintf(spelled, sizeof(spelling), "%.*s", value.length, value.start);
        return true;
    }
    const bool percent =
        which == ECTL_AMOUNT && value.length > 0 && value.start[value.length - 1] == '%';
    ectl_decimal number;
    if (!ectl_decimal_read(value.start, (size_t)value.length - percent, &number) ||
        !set_number(which, number, percent, spec))
        return false;
    char digits[ECTL_DECIMAL_SIZE];
    ectl_decimal_write(number, digits);
    snprintf(spelled, sizeof(spelling), "%s%s", digits, percent ? "%" : "");
    return true;
}

static ectl_status parse(ectl_parameter which, token value, ectl_spec *spec, spelling *spelled,
                         ectl_error *error) {
    const ectl_family *family = spec->family;
    if (set(which, value, spec, spelled[which]))
        return ECTL_OK;
    const bool keyed = which != family->value;
    return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s%s needs %s, not '%.*s'; write it like %s",
                     keyed ? parameters[which].key : family->item.name, keyed ? "=" : "",
                     parameters[which].wanted, (int)ectl_min((size_t)value.length, 40), value.start,
                     family->item.example);
}

static ectl_status parse_options(const char *text, ectl_spec *spec, spelling *spelled,
                                 ectl_error *error) {
    const ectl_family *family = spec->family;
    while (skip(&text, ',')) {
        token key = take(&text, "=,");
        skip(&text, '=');
        ectl_parameter which = ECTL_VALUES;
        while (which < ECTL_PARAMETERS && !spells(key, parameters[which].key))
            which++;
        if (!(family->options >> which & 1))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s has no option '%.*s'; write it like %s",
                             family->item.name, key.length, key.start, family->item.example);
        if (spelled[which][0])
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s= is given twice", parameters[which].key);
        ECTL_TRY(parse(which, take(&text, ","), spec, spelled, error));
    }
    return ECTL_OK;
}

static ectl_status find_family(token name, ectl_spec *spec, ectl_error *error) {
    for (size_t i = 0; (spec->family = ectl_family_at(i)); i++)
        if (spells(name, spec->family->item.name))
            return ECTL_OK;
    for (size_t i = 0; ectl_estimator_item(i); i++)
        if (spells(name, ectl_estimator_item(i)->name))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "%s is no compressor but a way to estimate the gradient, as in "
                             "--estimator %s",
                             ectl_estimator_item(i)->name, ectl_estimator_item(i)->example);
    ectl_explain(error, "unknown compressor '%.*s'; choose from auto",
                 (int)ectl_min((size_t)name.length, 40), name.start);
    for (size_t i = 0; ectl_family_at(i); i++)
        ectl_explain_more(error, ", %s", ectl_family_at(i)->item.name);
    return ECTL_BAD_ARGUMENT;
}

#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

static void spell_out(ectl_spec *spec, spelling *spelled) {
    const ectl_family *family = spec->family;
    APPEND(spec->text, "%s%s%s", family->item.name, family->value ? ":" : "",
           spelled[family->value]);
    for (ectl_parameter which = ECTL_VALUES; which < ECTL_PARAMETERS; which++) {
        const char *usual = parameters[which].usual;
        if (which != family->value && spelled[which][0] &&
            (!usual || strcmp(spelled[which], usual) != 0))
            APPEND(spec->text, ",%s=%s", parameters[which].key, spelled[which]);
    }
}

ectl_status ectl_spec_parse(const char *text, uint64_t dim, ectl_spec *spec, ectl_error *error) {
    *spec = (ectl_spec){};
    for (ectl_parameter which = ECTL_VALUES; which < ECTL_PARAMETERS; which++)
        if (parameters[which].usual)
            set(which, take(&(const char *){parameters[which].usual}, ""), spec, (spelling){});

    spelling spelled[ECTL_PARAMETERS] = {};
    ECTL_TRY(find_family(take(&text, ":,"), spec, error));
    const bool has_value = skip(&text, ':');
    if (spec->family->value)
        ECTL_TRY(parse(spec->family->value, take(&text, ","), spec, spelled, error));
    else if (has_value)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s takes no value", spec->family->item.name);
    ECTL_TRY(parse_options(text, spec, spelled, error));
    spell_out(spec, spelled);

    ectl_payload largest = spec->family->largest_payload(spec, dim);
    if (ectl_lists_entries(largest.encoding) && largest.count > ECTL_MAX_KEPT)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "%s may keep %" PRIu64 " entries, and a message holds at most 2^30",
                         spec->text, largest.count);
    return ECTL_OK;
}

uint64_t ectl_amount_of(ectl_amount amount, uint64_t length) {
    if (amount.count > 0)
        return ectl_min(amount.count, length);
    return length / BILLION * amount.billionths +
           ectl_ceil_div(length % BILLION * amount.billionths, BILLION);
}
