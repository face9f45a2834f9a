#include "report/csv_rows.h"

#include <csv.h>
#include <math.h>

#include "base/arena.h"
#include "base/basics.h"

/* A spreadsheet takes it as a number even if it has a sign. */
static bool is_plain_number(const char *text) {
    text += *text == '-' && is_digit(text[1]);
    return text[strspn(text, "0123456789.")] == '\0';
}

void write_csv_text(FILE *file, const char *text) {
    if (is_plain_number(text)) {
        fputs(text, file);
        return;
    }
    arena working = {};
    const char first = text[strspn(text, " \t\r\n")];
    if (first && strchr("=+-@", first))
        text = arena_format(&working, "'%s", text);
    csv_fwrite(file, text, strlen(text));
    arena_release(&working);
}

static void write_cell(FILE *file, const json_t *value) {
    const double number = json_number_value(value);
    if (json_is_string(value))
        write_csv_text(file, json_string_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", file);
    else if (json_is_number(value))
        fprintf(file, number == rint(number) ? "%.17g" : "%.9g", number);
}

void write_csv_row(FILE *file, json_t *row, bool first) {
    for (int line = first ? 0 : 1; line < 2; line++) {
        const char *separator = "";
        for (void *at = json_object_iter(row); at;
             at = json_object_iter_next(row, at), separator = ",") {
            fputs(separator, file);
            if (line == 0)
                fputs(json_object_iter_key(at), file);
            else
                write_cell(file, json_object_iter_value(at));
        }
        fputc('\n', file);
    }
}
