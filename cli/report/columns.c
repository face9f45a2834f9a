#include "report/columns.h"

#include <math.h>

#include "base/arena.h"
#include "base/basics.h"
#include "report/units.h"

static const json_t *value_in(const json_t *row, column which) {
    const json_t *value = json_object_get(row, which.key);
    value = which.inner ? json_object_get(value, which.inner) : value;
    return json_is_null(value) ? nullptr : value;
}

static const char *as_text(arena *memory, const json_t *value, column which) {
    if (!json_is_number(value))
        return json_is_string(value) ? json_string_value(value) : *which.title ? "-" : "";
    const double number = json_number_value(value);
    if (same_text(which.unit, "%"))
        return arena_format(memory, "%.2f%%", 100 * number);
    if (which.unit && number < 1e18)
        return arena_format(memory, "%s", with_unit(number, which.unit).text);
    if (number == rint(number) && fabs(number) < 1e7)
        return arena_format(memory, "%.0f", number);
    return arena_format(memory, "%.*g%s%s", which.digits ? which.digits : 4, number,
                        which.unit ? " " : "", which.unit ? which.unit : "");
}

static size_t characters_in(const char *utf8) {
    size_t count = 0;
    for (; *utf8; utf8++)
        count += (*utf8 & 0xc0) != 0x80;
    return count;
}

/* Appends the column to the lines, of which the first is the titles'. */
static void add_column(arena *memory, const json_t *rows, column which, const char **lines) {
    const size_t count = json_array_size(rows) + 1;
    const char **cells = NEW(memory, const char *, count);
    cells[0] = which.title;
    size_t width = strlen(which.title);
    const json_t *any = nullptr;
    for (size_t i = 1; i < count; i++) {
        const json_t *value = value_in(json_array_get(rows, i - 1), which);
        any = value && !json_is_number(any) ? value : any;
        cells[i] = as_text(memory, value, which);
        width = larger(width, characters_in(cells[i]));
    }
    for (size_t i = 0; any && i < count; i++) {
        const int bytes = (int)(width + strlen(cells[i]) - characters_in(cells[i]));
        lines[i] = arena_format(memory, "%s%*s  ", lines[i] ? lines[i] : "",
                                json_is_number(any) ? bytes : -bytes, cells[i]);
    }
}

void print_columns(const json_t *rows, const column *columns, size_t count) {
    arena working = {};
    const char **lines = NEW(&working, const char *, json_array_size(rows) + 1);
    for (size_t i = 0; i < count; i++)
        add_column(&working, rows, columns[i], lines);
    for (size_t i = 0; i <= json_array_size(rows) && lines[i]; i++) {
        size_t length = strlen(lines[i]);
        while (length > 0 && lines[i][length - 1] == ' ')
            length--;
        printf("%.*s\n", (int)length, lines[i]);
    }
    arena_release(&working);
}
