/* From CSV or TSV text to a sheet. */
#include "data/csv_ahead.h"
#include "data/layout.h"
#include "data/readers.h"
#include "data/remarks.h"

typedef struct {
    sheet *cells;
    cell_rules rules;
    table_layout layout;
    csv_cursor cursor;
    csv_skim skim;
    csv_ahead ahead;
    char *copy;   /* of a pending cell, padded */
    char decimal; /* once it is beyond doubt */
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

static bool take_cell(csv_reader *self, size_t column, const char *text, failure *why) {
    sheet *cells = self->cells;
    const table_column *kind = &cells->own.columns[column];
    const char *end = kind->type == NUMBERS && self->skim.takes_numbers
                          ? take_plain_number(cells, column, text, self->decimal)
                          : nullptr;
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

static const char *text_of(csv_reader *self, const pending_cell *cell) {
    GROW(self->cursor.memory, self->copy, cell->length + PADDING);
    memset(mempcpy(self->copy, cell->text, cell->length), 0, PADDING);
    return self->copy;
}

static bool lacks_label(csv_reader *self, const csv_row *rest) {
    const csv_skim *skim = &self->skim;
    const size_t label = self->cells->own.label;
    if (label >= skim->columns)
        return is_missing(&self->rules, cell_of(rest, label - skim->columns));
    for (size_t i = 0; i < skim->pending_count; i++)
        if (skim->pending[i].column == label)
            return is_missing(&self->rules, text_of(self, &skim->pending[i]));
    return false;
}

static bool check_width(const csv_reader *self, const csv_row *rest, failure *why) {
    const size_t width = self->cells->own.column_count;
    const size_t first = self->skim.columns;
    /* After a separator there is a cell, even if libcsv sees a blank line. */
    const size_t count = first + larger(rest->count, self->layout.separator != ' ');
    return (count >= width && first + rest->width <= width) ||
           REFUSE(why,
                  "%s, line %zu: it has %zu cell%s, and the table has %zu columns; mend the line, "
                  "or see --separator and --skip",
                  self->cursor.path, self->cells->line, count, count == 1 ? "" : "s", width);
}

static bool take_row(csv_reader *self, failure *why) {
    static const csv_row nothing = {};
    sheet *cells = self->cells;
    const size_t width = cells->own.column_count;
    const csv_skim *skim = &self->skim;
    if (!csv_ahead_take(&self->ahead, &self->skim, cells, self->decimal, &self->cursor.next))
        csv_skim_line(&self->skim, cells, self->decimal, &self->cursor.next);
    if (skim->columns < width && !csv_cursor_advance(&self->cursor, why))
        return false;
    const csv_row *rest = skim->columns < width ? &self->cursor.row : &nothing;
    if (skim->is_blank && rest->width == 0)
        return true;
    if (!check_width(self, rest, why))
        return false;
    if (!cells->how->predicts && lacks_label(self, rest))
        return sheet_drop_row(cells, why);
    for (size_t i = 0; i < skim->pending_count; i++)
        if (!take_cell(self, skim->pending[i].column, text_of(self, &skim->pending[i]), why))
            return false;
    for (size_t column = skim->columns; column < width; column++)
        if (!take_cell(self, column, cell_of(rest, column - skim->columns), why))
            return false;
    cells->rows++;
    return true;
}

static bool take_body(csv_reader *self, failure *why) {
    while (*self->cursor.next.at)
        if (!sheet_begin_row(self->cells, self->cursor.next.line, why) || !take_row(self, why))
            return false;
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
    const char **names = header ? NEW(working, const char *, width) : nullptr;
    for (size_t i = 0; header && i < width; i++) {
        /* numpy.savetxt writes its header as a comment. */
        const char *uncommented = i == 0 ? after_prefix(cell_of(header, i), "# ") : nullptr;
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
    arena working = {};
    const char *missing = missing_words(how, like);
    csv_reader self = {.cells = cells,
                       .rules = {words_of_list(&working, missing), how->decimal},
                       .decimal = how->decimal};
    bool read = find_layout(&working, file, how, &self.rules, like, &self.layout, why) &&
                open_columns(memory, &working, file, how, like, &self, why);
    if (read) {
        self.cursor =
            csv_cursor_open(&working, file->path, self.layout.body, self.layout.separator);
        self.skim = csv_skim_open(&working, self.layout.width, self.layout.separator,
                                  !strpbrk(missing, "0123456789"));
        self.ahead =
            csv_ahead_open(&working, self.layout.body.at, file->bytes + file->size, how->threads);
        read = take_body(&self, why) && settle_mark(&self, like, why) && sheet_close(cells, why);
        csv_ahead_close(&self.ahead);
        csv_cursor_close(&self.cursor);
    }
    if (read)
        remark_on_layout(&self);
    arena_release(&working);
    return read;
}
