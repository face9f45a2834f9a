#ifndef CLI_REPORT_JSON_H
#define CLI_REPORT_JSON_H

#include <jansson.h>

#include "base/arena.h"
#include "data/numbers.h"

/* null unless it is finite. */
json_t *json_number(double value);

/* These set a key, to a value that they take over, a number or a text. NULL sets nothing. */
static inline void put(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

static inline void put_number(json_t *object, const char *key, double value) {
    put(object, key, json_number(value));
}

static inline void put_text(json_t *object, const char *key, const char *text) {
    put(object, key, json_string(text));
}

/* Without spaces. It releases the value. */
const char *text_of_json(arena *memory, json_t *value);

/* Of a string or a number, which `room` then holds. */
const char *scalar_as_text(const json_t *value, numeral *room);

/* Prints the value on stdout, and releases it. */
void print_json(json_t *value);

#endif
