#include "data/csv_cursor.h"

#include <ctype.h>

#include "data/limits.h"
#include "data/vocabulary.h"

/* Without the first, two stray quotes would swallow the rows between them. */
constexpr int STRICT = CSV_STRICT | CSV_REPALL_NL;
constexpr int LENIENT = CSV_REPALL_NL;

csv_cursor csv_cursor_open(arena *memory, const char *path, text_place start, char separator) {
    csv_cursor cursor = {.memory = memory, .path = path, .next = start};
    csv_init(&cursor.parser, STRICT);
    csv_set_delim(&cursor.parser, (unsigned char)separator);
    return cursor;
}

void csv_cursor_close(csv_cursor *cursor) {
    csv_free(&cursor->parser);
}

/* libcsv has trimmed the cell, unless it was quoted. */
static void take_cell(void *text, size_t length, void *context) {
    csv_cursor *cursor = context;
    const unsigned char *cell = text;
    csv_row *row = &cursor->row;
    const bool is_padding = length == 0 && cursor->parser.delim_char == ' ';
    if (is_padding || row->count > MAX_COLUMNS)
        return;
    char *copy = row->text + cursor->used;
    if (length > 0)
        memcpy(copy, text, length);
    memset(copy + length, 0, PADDING);
    cursor->used += length + 1;
    copy = length > 0 && (isblank(cell[0]) || isblank(cell[length - 1])) ? trim(copy) : copy;
    GROW(cursor->memory, row->starts, row->count + 1)[row->count] = (size_t)(copy - row->text);
    row->count++;
    row->width = *copy ? row->count : row->width;
}

static void end_row(int, void *context) {
    ((csv_cursor *)context)->complete = true;
}

/* Every kind of line end reaches libcsv as LF. */
static bool feed_line(csv_cursor *cursor) {
    struct csv_parser *parser = &cursor->parser;
    const char *line = cursor->next.at;
    const size_t length = strcspn(line, "\r\n");
    cursor->next = (text_place){next_line(line + length), cursor->next.line + 1};
    /* A cell's zero takes the place of its separator. */
    GROW(cursor->memory, cursor->row.text,
         (size_t)(line - cursor->row.start.at) + length + PADDING);
    /* It would grow its buffer by a fixed amount, again and again. */
    csv_set_blk_size(parser, csv_get_buffer_size(parser) + length + 2);
    const bool fed = csv_parse(parser, line, length, take_cell, end_row, cursor) == length &&
                     csv_parse(parser, "\n", 1, take_cell, end_row, cursor) == 1;
    if (csv_error(parser) == CSV_ENOMEM)
        run_out_of_memory(length, 1);
    return fed;
}

static void begin_row(csv_cursor *cursor, text_place start, unsigned char options) {
    cursor->row = (csv_row){start, cursor->row.text, cursor->row.starts,
                            .has_stray_quotes = options == LENIENT};
    cursor->next = start;
    cursor->used = 0;
    cursor->complete = false;
    csv_set_opts(&cursor->parser, options);
}

bool csv_cursor_advance(csv_cursor *cursor, failure *why) {
    const text_place start = cursor->next;
    begin_row(cursor, start, STRICT);
    bool fed = feed_line(cursor);
    if (!fed) {
        csv_fini(&cursor->parser, nullptr, nullptr, nullptr);
        begin_row(cursor, start, LENIENT);
        fed = feed_line(cursor) && cursor->complete;
    }
    while (fed && !cursor->complete)
        fed = *cursor->next.at && cursor->next.at - start.at <= MAX_LINE && feed_line(cursor);
    if (!fed)
        return REFUSE(why,
                      "%s, line %zu: a quote opens a cell, and none closes it before a separator; "
                      "a quote within a quoted cell is written twice",
                      cursor->path, start.line);
    return cursor->row.count <= MAX_COLUMNS ||
           REFUSE(why, "%s, line %zu: it has more than the limit of %d columns", cursor->path,
                  start.line, MAX_COLUMNS);
}
