#include "report/json.h"

#include <math.h>

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

const char *text_of_json(arena *memory, json_t *value) {
    const size_t size = json_dumpb(value, nullptr, 0, JSON_COMPACT);
    char *text = NEW(memory, char, size + 1);
    json_dumpb(value, text, size, JSON_COMPACT);
    json_decref(value);
    return text;
}

const char *scalar_as_text(const json_t *value, numeral *room) {
    *room = numeral_of(json_number_value(value));
    return json_is_string(value) ? json_string_value(value) : room->text;
}

void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(value);
}
