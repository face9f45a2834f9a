/* Lines of "label index:value index:value ...", perhaps with a qid and a # comment. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "data/numbers.h"
#include "data/readers.h"
#include "data/remarks.h"

constexpr int LONGEST_QUOTE = 40;
constexpr int SAMPLED_LINES = 10;

typedef struct {
    uint32_t column;
    float value;
} cell;

typedef struct {
    arena *memory;
    table *data;
    const char *at;
    size_t line;
    size_t count; /* of values */
    size_t room;  /* for them */
    cell *sorting;
    size_t line_with_zero;
    size_t line_with_last; /* index */
    size_t blank_line;     /* the first */
    bool needs_labels;
    failure *why;
} parser;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool ends_row(char c) {
    return ends_line(c) || c == '#';
}

static const char *skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

static bool starts_with_index(const char *word) {
    const size_t digits = strspn(word, "-0123456789");
    return after_prefix(word, "qid:") || (digits > 0 && word[digits] == ':');
}

static const char *next_word(const char *word) {
    return skip_blanks(word + strcspn(word, " \t\r\n#"));
}

/* A date or a cell before a time is no label. */
static bool has_cells(const char *line) {
    const char *second = next_word(line);
    const bool is_date = is_digit(*line) && line[strspn(line, "0123456789")] == '-';
    const bool is_label = !is_date && line + strcspn(line, ",;|/\"\r\n") >= second;
    return starts_with_index(second) && (is_label || starts_with_index(next_word(second)));
}

/* By its first lines that have more than a label. */
bool looks_like_libsvm(const file_contents *file) {
    size_t others = 0;
    for (const char *line = file->bytes; *line && others < SAMPLED_LINES; line = next_line(line)) {
        line = skip_blanks(line);
        if (has_cells(line))
            return true;
        double label;
        const char *end = scan_number(line, '.', AS_FLOAT, &label);
        others += !ends_row(*skip_blanks(end ? end : line));
    }
    return others == 0;
}

static bool refuse_word(const parser *p, const char *word, const char *fault) {
    size_t length = strcspn(word, " \t\r\n");
    bool like_csv = strcspn(word, ",;") < length;
    return REFUSE(p->why, "%s, line %zu: '%.*s' %s%s", p->data->path, p->line,
                  (int)smaller(length, LONGEST_QUOTE), word, fault,
                  like_csv ? "; LIBSVM files use spaces between fields and a point in numbers"
                           : "");
}

/* Of a finite number that fills the rest of its word, or NULL. */
__attribute__((always_inline)) static inline const char *
end_of_number(const char *at, precision wanted, double *value) {
    const char *end = scan_number(at, '.', wanted, value);
    return end && (is_blank(*end) || ends_row(*end)) && fabs(*value) <= FLT_MAX ? end : nullptr;
}

static void make_room(parser *p) {
    p->room = 2 * p->room + 64;
    GROW(p->memory, p->data->columns, p->room);
    GROW(p->memory, p->data->values, p->room);
}

static bool read_cells(parser *p, bool *sorted) {
    const char *at = p->at;
    size_t count = p->count;
    uint64_t least = 0;
    bool rising = true;
    while (!ends_row(*at)) {
        const char *word = at;
        uint64_t index = 0;
        for (; is_digit(*at) && index < MAX_FEATURES; at++)
            index = index * 10 + (uint64_t)(*at - '0');
        if (index >= MAX_FEATURES)
            return refuse_word(p, word, "has an index past the limit of 2147483646");
        if (at == word || *at != ':')
            return refuse_word(p, word, "is not index:value, as the LIBSVM format needs");
        double value;
        if (!(at = end_of_number(at + 1, AS_FLOAT, &value)))
            return refuse_word(p, word, "has no finite number as its value");
        if (count == p->room)
            make_room(p);
        p->data->columns[count] = (uint32_t)index;
        p->data->values[count++] = (float)value;
        rising &= index >= least;
        least = index + 1;
        at = skip_blanks(at);
    }
    p->at = at;
    p->count = count;
    *sorted = rising;
    return true;
}

static int by_column(const void *a, const void *b) {
    return (int)((const cell *)a)->column - (int)((const cell *)b)->column;
}

static bool sort_row(parser *p, size_t first) {
    uint32_t *columns = p->data->columns + first;
    float *values = p->data->values + first;
    const size_t length = p->count - first;
    GROW(p->memory, p->sorting, length);
    for (size_t i = 0; i < length; i++)
        p->sorting[i] = (cell){columns[i], values[i]};
    qsort(p->sorting, length, sizeof *p->sorting, by_column);
    for (size_t i = 0; i < length; i++) {
        columns[i] = p->sorting[i].column;
        values[i] = p->sorting[i].value;
        if (i > 0 && columns[i] == columns[i - 1])
            return REFUSE(p->why, "%s, line %zu: index %u appears twice", p->data->path, p->line,
                          columns[i]);
    }
    return true;
}

static bool read_label(parser *p, double *label) {
    const char *end = end_of_number(p->at, AS_DOUBLE, label);
    if (end) {
        p->at = skip_blanks(end);
        return true;
    }
    if (p->needs_labels || !starts_with_index(p->at))
        return refuse_word(p, p->at,
                           "is no finite number, and a LIBSVM line starts with its label; for a "
                           "table, give --separator");
    *label = NAN;
    return !p->blank_line ||
           REFUSE(p->why,
                  "%s, line %zu: without labels, a blank line could be a row without features; "
                  "remove it, or write 1:0 there",
                  p->data->path, p->blank_line);
}

static bool read_row(parser *p) {
    table *data = p->data;
    const size_t first = p->count;
    double label = 0;
    bool sorted = true;
    if (data->rows == MAX_ROWS)
        return REFUSE(p->why, "%s has more than the limit of %d rows", data->path, MAX_ROWS);
    if (!read_label(p, &label))
        return false;
    if (after_prefix(p->at, "qid:"))
        p->at = next_word(p->at);
    if (!read_cells(p, &sorted) || (!sorted && !sort_row(p, first)))
        return false;
    if (p->count > first && data->columns[first] == 0 && p->line_with_zero == 0)
        p->line_with_zero = p->line;
    if (p->count > first && data->columns[p->count - 1] >= data->features) {
        data->features = (size_t)data->columns[p->count - 1] + 1;
        p->line_with_last = p->line;
    }
    GROW(p->memory, data->labels, data->rows + 1)[data->rows] = label;
    data->rows++;
    GROW(p->memory, data->row_starts, data->rows + 1)[data->rows] = p->count;
    return true;
}

/* Numbers the columns from 0, and drops zeros. Returns how many other values lay beyond. */
static size_t fit_columns(table *data) {
    const table given = *data;
    size_t kept = 0;
    size_t beyond = 0;
    for (size_t row = 0, at = 0; row < given.rows; row++) {
        for (const size_t end = given.row_starts[row + 1]; at < end; at++) {
            const uint32_t column = given.columns[at] - given.first_index;
            const float value = given.values[at];
            given.columns[kept] = column;
            given.values[kept] = value;
            kept += value != 0 && column < given.features;
            beyond += value != 0 && column >= given.features;
        }
        given.row_starts[row + 1] = kept;
    }
    return beyond;
}

static bool settle_columns(const parser *p, size_t file_size, const reading *how,
                           const schema *like) {
    table *data = p->data;
    data->first_index = like                   ? like->first_index
                        : how->has_first_index ? (unsigned)how->first_index
                                               : p->line_with_zero == 0;
    if (p->line_with_zero > 0 && data->first_index > 0)
        return REFUSE(p->why,
                      "%s, line %zu: index 0 appears, but the indices of %s start at 1; if both "
                      "count from 0, train with --first-index 0",
                      data->path, p->line_with_zero, like ? like->path : "--first-index");
    if (!like && data->features > FREE_INDICES + INDICES_PER_BYTE * file_size)
        return REFUSE(p->why,
                      "%s, line %zu: index %zu is past the limit of %d, and %d more for each byte "
                      "of the file; number the features without such gaps",
                      data->path, p->line_with_last, data->features - 1, FREE_INDICES,
                      INDICES_PER_BYTE);
    data->features = like ? like->features : larger(data->features, 1) - data->first_index;
    const size_t beyond = fit_columns(data);
    if (beyond > 0)
        remark(how->remarks,
               "%s: %zu values are not used, as the training data lacks their indices", data->path,
               beyond);
    return true;
}

bool parse_libsvm(arena *memory, const file_contents *file, const reading *how, const schema *like,
                  table *data, failure *why) {
    *data = (table){.path = file->path, .kind = SPARSE};
    GROW(memory, data->row_starts, 1)[0] = 0;
    parser p = {memory, data, file->bytes, .needs_labels = !how->predicts, .why = why};
    make_room(&p);
    for (p.line = 1; *p.at; p.line++, p.at = next_line(p.at)) {
        p.at = skip_blanks(p.at);
        if (ends_line(*p.at) && !p.blank_line)
            p.blank_line = p.line;
        if (!ends_row(*p.at) && !read_row(&p))
            return false;
    }
    if (data->rows == 0)
        return REFUSE(why, "%s has no rows", file->path);
    return settle_columns(&p, file->size, how, like);
}
