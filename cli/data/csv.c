/* From CSV or TSV text to a sheet. */
#include <float.h>
#include <math.h>

#include "data/layout.h"
#include "data/readers.h"
#include "data/remarks.h"

typedef struct {
    sheet *cells;
    cell_rules rules;
    table_layout layout;
    csv_cursor cursor;
    bool takes_shortcut; /* not if a number marks missing cells */
    char decimal;        /* once it is beyond doubt */
    struct {
        char mark;
        size_t line;
        char text[48];
    } first_marked;
} csv_reader;

/* One file has one decimal mark. */
static bool note_mark(csv_reader *self, const char *text, cell_meaning cell, failure *why) {
    if (!self->first_marked.mark) {
        self->first_marked.mark = cell.mark;
        self->first_marked.line = self->cells->line;
        snprintf(self->first_marked.text, sizeof self->first_marked.text, "%s", text);
    }
    if (!cell.doubtful || (cell.mark == '.' && self->layout.separator != ';'))
        self->decimal = cell.mark;
    return cell.mark == self->first_marked.mark ||
           REFUSE(why,
                  "%s, line %zu: '%.40s' has another decimal mark than '%s' on line %zu; if one of "
                  "them groups thousands, give --decimal point or --decimal comma",
                  self->cursor.path, self->cells->line, text, self->first_marked.text,
                  self->first_marked.line);
}

static bool settle_mark(csv_reader *self, const schema *like, failure *why) {
    if (!self->decimal && like && like->decimal == self->first_marked.mark)
        self->decimal = like->decimal;
    self->cells->own.decimal = self->decimal;
    return self->decimal || !self->first_marked.mark ||
           REFUSE(why,
                  "%s, line %zu: in '%s' the mark could be a decimal one or group thousands; give "
                  "--decimal point or --decimal comma",
                  self->cursor.path, self->first_marked.line, self->first_marked.text);
}

/* Writes the number at this place into the row, and returns its end; NULL if there is none. */
__attribute__((always_inline)) static inline const char *
take_plain_number(const sheet *cells, size_t column, const char *at, char mark) {
    const bool is_label = column == cells->own.label;
    double value;
    const char *end = scan_number(at, mark, is_label ? AS_DOUBLE : AS_FLOAT, &value);
    if (!end || !(fabs(value) <= FLT_MAX))
        return NULL;
    cells_of_row(cells, cells->rows)[column].number = (float)value;
    if (is_label)
        cells->labels[cells->rows] = value;
    return end;
}

static bool take_cell(csv_reader *self, size_t column, const char *text, failure *why) {
    sheet *cells = self->cells;
    const table_column *kind = &cells->own.columns[column];
    const char *end = kind->type == NUMBERS && self->takes_shortcut
                          ? take_plain_number(cells, column, text, self->decimal)
                          : NULL;
    if (!is_read(kind) || (end && *end == '\0'))
        return true;
    if (kind->type == WORDS && cells->tallies[column].is_declared)
        return (kind->role == IGNORED_COLUMN || !is_missing(&self->rules, text))
                   ? sheet_put_word(cells, column, text, why)
                   : sheet_put_missing(cells, column, why);
    const cell_meaning cell =
        read_cell(&self->rules, text, column == cells->own.label ? AS_DOUBLE : AS_FLOAT);
    if (cell.kind == MISSING_CELL)
        return sheet_put_missing(cells, column, why);
    if (cell.kind == TEXT_CELL)
        return sheet_put_word(cells, column, text, why);
    if (cell.kind == GROUPED_CELL)
        return REFUSE(why,
                      "%s, line %zu: '%.40s' in %s has its digits in groups; give --decimal point "
                      "or --decimal comma to read it as a number, or --categorical %s",
                      cells->own.path, cells->line, text, title_of(&cells->own, column).text,
                      reference_to(&cells->own, column).text);
    return (!cell.mark || note_mark(self, text, cell, why)) &&
           sheet_put_number(cells, column, cell.value, why);
}

/*
 * The shortcut: takes the plain numbers with which a line starts, at several times libcsv's speed.
 * Returns how many, and leaves the cursor at the next cell or line.
 */
static size_t take_leading_numbers(csv_reader *self) {
    const sheet cells = *self->cells;
    const size_t width = cells.own.column_count;
    const char separator = self->layout.separator;
    const char mark = (char)(self->decimal == separator ? NO_MARK : self->decimal);
    const char *at = self->cursor.next.at;
    size_t column = 0;
    for (; column < width; column++) {
        const table_column *kind = &cells.own.columns[column];
        const char *end = kind->type == NUMBERS || !is_read(kind)
                              ? take_plain_number(&cells, column, at, mark)
                              : NULL;
        const bool is_last = column + 1 == width;
        if (!end || !(is_last ? ends_line(*end) : *end == separator))
            break;
        at = is_last ? next_line(end) : end + 1;
    }
    self->cursor.next.at = at;
    self->cursor.next.line += column == width;
    return column;
}

static bool take_rest(csv_reader *self, size_t first, failure *why) {
    sheet *cells = self->cells;
    const csv_row *row = &self->cursor.row;
    const size_t width = cells->own.column_count;
    if (!csv_cursor_advance(&self->cursor, why))
        return false;
    if (first == 0 && row->width == 0)
        return true;
    /* After a separator there is a cell, even if libcsv sees a blank line. */
    const size_t count = first + larger(row->count, self->layout.separator != ' ');
    if (count < width || first + row->width > width)
        return REFUSE(why,
                      "%s, line %zu: it has %zu cell%s, and the table has %zu columns; mend the "
                      "line, or see --separator and --skip",
                      cells->own.path, cells->line, count, count == 1 ? "" : "s", width);
    const size_t label = cells->own.label;
    if (!cells->how->predicts && label >= first &&
        is_missing(&self->rules, cell_of(row, label - first)))
        return sheet_drop_row(cells, why);
    for (size_t column = first; column < width; column++)
        if (!take_cell(self, column, cell_of(row, column - first), why))
            return false;
    cells->rows++;
    return true;
}

static bool take_body(csv_reader *self, failure *why) {
    sheet *cells = self->cells;
    while (*self->cursor.next.at) {
        if (!sheet_begin_row(cells, self->cursor.next.line, why))
            return false;
        const size_t taken = self->takes_shortcut ? take_leading_numbers(self) : 0;
        if (taken == cells->own.column_count)
            cells->rows++;
        else if (!take_rest(self, taken, why))
            return false;
    }
    return true;
}

static bool open_columns(arena *memory, arena *working, const file_contents *file,
                         const reading *how, const schema *like, csv_reader *self, failure *why) {
    const csv_row *header = self->layout.header;
    const size_t width = self->layout.width;
    if (header && (header->count < width || header->width > width))
        return REFUSE(why,
                      "%s, line %zu: the header has %zu names, and the table has %zu columns; mend "
                      "the line, or see --header and --skip",
                      file->path, header->start.line, header->width, width);
    if (width == 1 && !like && header)
        return REFUSE(why, "%s has one column, and needs features and a label; see --separator",
                      file->path);
    const char **names = header ? NEW(working, const char *, width) : NULL;
    for (size_t i = 0; header && i < width; i++) {
        /* numpy.savetxt writes its header as a comment. */
        const char *uncommented = i == 0 ? after_prefix(cell_of(header, i), "# ") : NULL;
        names[i] = uncommented ? uncommented : cell_of(header, i);
        if (!check_utf8(names[i], file->path, header->start.line, why))
            return false;
    }
    return sheet_open(memory, file->path, names, width, how, like, self->cells, why);
}

static void remark_on_layout(const csv_reader *self) {
    const table_layout *layout = &self->layout;
    const sheet *cells = self->cells;
    remark(cells->how->remarks, "%s: %zu rows, %s header, %ss between cells%s", cells->own.path,
           cells->rows, layout->header ? "a" : "no",
           separator_names[strchr(SEPARATORS, layout->separator) - SEPARATORS],
           self->decimal == ',' ? ", decimal commas" : "");
    if (layout->title_lines > 0)
        remark(cells->how->remarks, "  Passed over: a title, up to line %zu", layout->title_lines);
}

bool parse_csv(arena *memory, const file_contents *file, const reading *how, const schema *like,
               sheet *cells, failure *why) {
    arena working = {0};
    const char *missing = missing_words(how, like);
    csv_reader self = {.cells = cells,
                       .rules = {words_of_list(&working, missing), how->decimal},
                       .takes_shortcut = !strpbrk(missing, "0123456789"),
                       .decimal = how->decimal};
    bool read = find_layout(&working, file, how, &self.rules, like, &self.layout, why) &&
                open_columns(memory, &working, file, how, like, &self, why);
    if (read) {
        self.cursor =
            csv_cursor_open(&working, file->path, self.layout.body, self.layout.separator);
        read = take_body(&self, why) && settle_mark(&self, like, why) && sheet_close(cells, why);
        csv_cursor_close(&self.cursor);
    }
    if (read)
        remark_on_layout(&self);
    arena_release(&working);
    return read;
}
