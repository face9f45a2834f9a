/* Lines of "label index:value index:value ...", perhaps with a qid and a # comment. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "data/readers.h"

enum { LONGEST_QUOTE = 40 };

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
    cell *cells;  /* of this line */
    size_t line_with_zero;
    failure *why;
} parser;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool ends_row(char c) {
    return c == '\n' || c == '\r' || c == '#' || c == '\0';
}

static bool refuse_word(const parser *p, const char *word, const char *fault) {
    size_t length = strcspn(word, " \t\r\n");
    bool like_csv = strcspn(word, ",;") < length;
    return REFUSE(p->why, "%s, line %zu: '%.*s' %s%s", p->data->path, p->line,
                  (int)smaller(length, LONGEST_QUOTE), word, fault,
                  like_csv ? "; LIBSVM files use spaces between fields and a point in numbers"
                           : "");
}

/* Reads a number that fills the rest of its word. Most are small and whole. */
static bool read_number(parser *p, double *value) {
    const char *end = p->at;
    uint32_t whole = 0;
    for (; is_digit(*end) && end < p->at + 9; end++)
        whole = whole * 10 + (uint32_t)(*end - '0');
    *value = whole;
    if (!is_blank(*end) && !ends_row(*end))
        *value = strtod(p->at, (char **)&end);
    bool fits = end > p->at && (is_blank(*end) || ends_row(*end));
    p->at = end;
    return fits && fabs(*value) <= FLT_MAX;
}

static bool read_cell(parser *p, cell *read) {
    const char *word = p->at;
    uint64_t index = 0;
    for (; is_digit(*p->at) && index < MAX_FEATURES; p->at++)
        index = index * 10 + (uint64_t)(*p->at - '0');
    if (index >= MAX_FEATURES)
        return refuse_word(p, word, "has an index past the limit of 2147483646");
    if (p->at == word || *p->at++ != ':')
        return refuse_word(p, word, "is not index:value, as the LIBSVM format needs");
    double value;
    if (!read_number(p, &value))
        return refuse_word(p, word, "has no finite number as its value");
    if (index == 0 && p->line_with_zero == 0)
        p->line_with_zero = p->line;
    *read = (cell){(uint32_t)index, (float)value};
    return true;
}

static int by_column(const void *a, const void *b) {
    return (int)((const cell *)a)->column - (int)((const cell *)b)->column;
}

static bool add_row(parser *p, double label, size_t length, bool sorted) {
    table *data = p->data;
    if (data->rows == MAX_ROWS)
        return REFUSE(p->why, "%s has more than %d rows", data->path, MAX_ROWS);
    if (!sorted)
        qsort(p->cells, length, sizeof *p->cells, by_column);
    GROW(p->memory, data->columns, p->count + length);
    GROW(p->memory, data->values, p->count + length);
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && p->cells[i].column == p->cells[i - 1].column)
            return REFUSE(p->why, "%s, line %zu: index %u appears twice", data->path, p->line,
                          p->cells[i].column);
        data->features = larger(data->features, (size_t)p->cells[i].column + 1);
        data->columns[p->count] = p->cells[i].column;
        data->values[p->count] = p->cells[i].value;
        p->count += p->cells[i].value != 0;
    }
    GROW(p->memory, data->labels, data->rows + 1)[data->rows] = label;
    data->rows++;
    GROW(p->memory, data->row_starts, data->rows + 1)[data->rows] = p->count;
    return true;
}

static bool at_next_word(parser *p) {
    while (is_blank(*p->at))
        p->at++;
    return !ends_row(*p->at);
}

static bool read_row(parser *p) {
    const char *word = p->at;
    double label;
    if (!read_number(p, &label))
        return refuse_word(p, word, "is no finite number, and a LIBSVM line starts with its label");
    if (at_next_word(p) && after_prefix(p->at, "qid:"))
        p->at += strcspn(p->at, " \t\r\n#");
    size_t length = 0;
    bool sorted = true;
    for (; at_next_word(p); length++) {
        if (length % 64 == 0)
            GROW(p->memory, p->cells, length + 64);
        if (!read_cell(p, &p->cells[length]))
            return false;
        sorted &= length == 0 || p->cells[length - 1].column < p->cells[length].column;
    }
    return add_row(p, label, length, sorted);
}

/* Numbers the columns from 0, and drops those beyond `features`. */
static void fit_columns(table *data) {
    size_t kept = 0;
    for (size_t row = 0, at = 0; row < data->rows; row++) {
        for (; at < data->row_starts[row + 1]; at++) {
            data->columns[kept] = data->columns[at] - data->first_index;
            data->values[kept] = data->values[at];
            kept += data->columns[kept] < data->features;
        }
        data->row_starts[row + 1] = kept;
    }
}

bool parse_libsvm(arena *memory, const file_contents *file, const table *like, table *data,
                  failure *why) {
    if (memchr(file->bytes, '\0', file->size))
        return REFUSE(why, "%s is neither an IDX file nor LIBSVM text in ASCII or UTF-8",
                      file->path);
    *data = (table){.path = file->path, .kind = SPARSE};
    GROW(memory, data->row_starts, 1)[0] = 0;
    const char *after_mark = after_prefix(file->bytes, "\xef\xbb\xbf");
    parser p = {memory, data, after_mark ? after_mark : file->bytes, .why = why};
    for (p.line = 1; *p.at; p.line++) {
        if (at_next_word(&p) && !read_row(&p))
            return false;
        p.at += strcspn(p.at, "\r\n");
        p.at += *p.at == '\r';
        p.at += *p.at == '\n';
    }
    if (data->rows == 0)
        return REFUSE(why, "%s has no rows", file->path);
    data->first_index = like ? like->first_index : p.line_with_zero == 0;
    if (like && p.line_with_zero > 0 && data->first_index > 0)
        return REFUSE(why, "%s, line %zu: index 0 appears, but the indices of %s start at 1",
                      file->path, p.line_with_zero, like->path);
    data->features = like ? like->features : larger(data->features, 1) - data->first_index;
    fit_columns(data);
    return true;
}
