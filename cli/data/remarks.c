#include "data/remarks.h"

#include <stdarg.h>
#include <strings.h>

constexpr int LONGEST_ITEM = 100;
constexpr int LONGEST_LIST = 300;
constexpr int FEWEST_COUNTED_ROWS = 10;

void remark(FILE *file, const char *format, ...) {
    if (!file)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    fprintf(file, "%s\n", line);
}

void list_item(brief_list *list, const char *format, ...) {
    list->count++;
    if (list->length > LONGEST_LIST)
        return;
    char item[LONGEST_ITEM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    list->length += (size_t)snprintf(list->text + list->length, sizeof list->text - list->length,
                                     "%s%s", list->shown++ ? ", " : "", item);
}

const char *list_text(brief_list *list) {
    if (list->shown < list->count)
        snprintf(list->text + list->length, sizeof list->text - list->length, " and %zu more",
                 list->count - list->shown);
    return list->text;
}

static void remark_on_list(FILE *file, const char *title, brief_list *list) {
    if (list->count > 0)
        remark(file, "  %s: %s", title, list_text(list));
}

/* With a count in brackets, unless that is 0. */
static void list_column(brief_list *list, const schema *inputs, size_t column, size_t count) {
    const char *name = inputs->columns[column].name;
    const column_title title = name ? (column_title){""} : title_of(inputs, column);
    list_item(list, count ? "%.70s (%zu)" : "%.70s", name ? name : title.text, count);
}

void remark_on_columns(FILE *file, const schema *inputs) {
    if (inputs->format != TABLE_FORMAT)
        return;
    brief_list lists[COLUMN_TYPES] = {};
    for (size_t i = 0; i < inputs->column_count; i++) {
        const table_column *column = &inputs->columns[i];
        if (column->role == FEATURE_COLUMN)
            list_column(&lists[column->type], inputs, i, column->words.count);
    }
    remark(file, "  Label: %s", title_of(inputs, inputs->label).text);
    remark_on_list(file, "Numbers, standardised", &lists[NUMBERS]);
    remark_on_list(file, "Categories, one-hot", &lists[WORDS]);
    remark_on_list(file, "Empty, and left out", &lists[NO_VALUES]);
}

static bool looks_like_id(const sheet *cells, size_t column) {
    const char *name = cells->own.columns[column].name;
    size_t row = 1;
    while (row < cells->rows && cells_of_row(cells, row)[column].number ==
                                    cells_of_row(cells, row - 1)[column].number + 1)
        row++;
    return (row == cells->rows && row >= FEWEST_COUNTED_ROWS) || (name && !strcasecmp(name, "id"));
}

/* Among a few common words, a lone one is often a slip in spelling, or a header. */
static void remark_on_lone_words(const sheet *cells, size_t column) {
    const vocabulary *words = &cells->own.columns[column].words;
    size_t counts[FEW_WORDS] = {};
    if (words->count > FEW_WORDS || cells->rows < FEWEST_COUNTED_ROWS * words->count)
        return;
    for (size_t row = 0, repeated = 0; row < cells->rows && repeated < words->count; row++)
        if (cells_of_row(cells, row)[column].word != NO_WORD)
            repeated += ++counts[cells_of_row(cells, row)[column].word] == 2;
    for (size_t i = 0; i < words->count; i++)
        if (counts[i] == 1)
            remark(cells->how->remarks, "  Warning: only line %zu has '%.40s' in %s",
                   cells->tallies[column].word_lines[i], word_at(words, i),
                   title_of(&cells->own, column).text);
}

void remark_on_cells(const sheet *cells) {
    FILE *file = cells->how->remarks;
    const schema *own = &cells->own;
    brief_list missing[COLUMN_TYPES] = {};
    brief_list unused = {};
    brief_list ids = {};
    for (size_t i = 0; i < own->column_count; i++) {
        const table_column *column = &own->columns[i];
        if (column->role == IGNORED_COLUMN)
            list_column(&unused, own, i, 0);
        if (column->role == SITE_COLUMN)
            remark(file, "  Clients: the %zu sites in %s", column->words.count,
                   title_of(own, i).text);
        if (column->type == WORDS && !cells->tallies[i].is_declared)
            remark_on_lone_words(cells, i);
        if (column->role != FEATURE_COLUMN)
            continue;
        if (cells->tallies[i].missing > 0)
            list_column(&missing[column->type], own, i, cells->tallies[i].missing);
        if (column->type == NUMBERS && !cells->tallies[i].is_declared && looks_like_id(cells, i))
            list_column(&ids, own, i, 0);
    }
    remark_on_list(file, "Not used", &unused);
    remark_on_list(file, "Missing, and taken as the mean", &missing[NUMBERS]);
    remark_on_list(file, "Missing, and taken as no category", &missing[WORDS]);
    remark_on_list(file, "Warning: used as a feature, but like an id (see --ignore)", &ids);
    if (cells->dropped > 0)
        remark(file, "  Dropped: %zu rows without a label, from %s %zu on", cells->dropped,
               cells->unit, cells->first_dropped_line);
}
