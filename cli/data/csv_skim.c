#include "data/csv_skim.h"

csv_skim csv_skim_open(arena *memory, size_t width, char separator, bool takes_numbers) {
    return (csv_skim){separator, takes_numbers, .pending = NEW(memory, pending_cell, width)};
}

/* The start of the next cell, or of the next line; NULL if the cell does not end here. */
static inline const char *after_cell(const char *end, char separator, bool is_last) {
    if (!is_last)
        return *end == separator ? end + 1 : nullptr;
    while (*end == separator)
        end++;
    return ends_line(*end) ? next_line(end) : nullptr;
}

static inline bool is_padding(char c, char separator) {
    return c == ' ' || (c == '\t' && separator != '\t');
}

/* The first separator, quote or line end. On text as short as a cell, strcspn is slow. */
static inline const char *find_stop(const char *at, char separator) {
    typedef char block __attribute__((vector_size(PADDING)));
    for (;; at += sizeof(block)) {
        block text;
        memcpy(&text, at, sizeof text);
        text = (block)((text == separator) | (text == '"') | (text == '\n') | (text == '\r') |
                       (text == 0));
        uint64_t stops[2];
        memcpy(stops, &text, sizeof stops);
        const size_t half = stops[0] == 0;
        if (stops[half])
            return at + 8 * half + __builtin_ctzll(stops[half]) / 8;
    }
}

/* Returns where it ends, or NULL if a quote in it stays open on this line. */
static const char *find_text(const char *at, char separator, pending_cell *cell) {
    const bool is_quoted = *at == '"';
    const char closer = (char)(is_quoted ? '"' : separator);
    cell->text = at + is_quoted;
    while (is_quoted && is_padding(*cell->text, closer))
        cell->text++;
    const char *end = find_stop(cell->text, closer);
    const char *last = end;
    while (last > cell->text && is_padding(last[-1], closer))
        last--;
    cell->length = (size_t)(last - cell->text);
    return !is_quoted ? end : *end == '"' ? end + 1 : nullptr;
}

static inline const char *pass_text(csv_skim *skim, const sheet *cells, size_t column,
                                    const char *at) {
    const table_column *kind = &cells->own.columns[column];
    pending_cell cell = {.column = column};
    const char *end = find_text(at, skim->separator, &cell);
    const char *next =
        end ? after_cell(end, skim->separator, column + 1 == cells->own.column_count) : nullptr;
    /* Between spaces, an empty cell is padding. */
    if (!next || (cell.length == 0 && skim->separator == ' '))
        return nullptr;
    skim->is_blank &= cell.length == 0;
    if (!is_read(kind))
        return next;
    const size_t word = find_padded_word(&kind->words, cell.text, cell.length);
    if (word < kind->words.count)
        cells_of_row(cells, cells->rows)[column].word = (uint32_t)word;
    else
        skim->pending[skim->pending_count++] = cell;
    return next;
}

void csv_skim_line(csv_skim *skim, const sheet *cells, char decimal, text_place *place) {
    const sheet in_registers = *cells;
    const size_t width = cells->own.column_count;
    const char separator = skim->separator;
    const char mark = (char)(decimal == separator ? NO_MARK : decimal);
    const column_type quick_type = skim->takes_numbers ? NUMBERS : COLUMN_TYPES;
    const char *at = place->at;
    size_t column = 0;
    size_t texts = 0;
    skim->pending_count = 0;
    skim->is_blank = true;
    while (column < width) {
        const char *end = in_registers.own.columns[column].type == quick_type
                              ? take_plain_number(&in_registers, column, at, mark)
                              : nullptr;
        const char *next = end ? after_cell(end, separator, column + 1 == width) : nullptr;
        if (!next) {
            if (is_padding(*at, separator)) {
                at++;
                continue;
            }
            if (!(next = pass_text(skim, cells, column, at)))
                break;
            texts++;
        }
        at = next;
        column++;
    }
    skim->is_blank &= texts == column;
    skim->columns = column;
    *place = (text_place){at, place->line + (column == width)};
}
