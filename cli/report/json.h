#ifndef CLI_REPORT_JSON_H
#define CLI_REPORT_JSON_H

#include <jansson.h>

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

/* Prints the value on stdout, and releases it. */
void print_json(json_t *value);

#endif
