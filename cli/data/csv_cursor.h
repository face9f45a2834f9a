/* The rows of CSV text, one at a time and with their line numbers, through libcsv. */
#ifndef CLI_DATA_CSV_CURSOR_H
#define CLI_DATA_CSV_CURSOR_H

#include <csv.h>

#include "data/file.h"

typedef struct {
    const char *at;
    size_t line;
} text_place;

typedef struct {
    text_place start;
    char *text; /* the cells, trimmed, end to end, and padded */
    size_t *starts;
    size_t count;
    size_t width;          /* without the empty cells at its end */
    bool has_stray_quotes; /* within a cell, as in 5" disk */
} csv_row;

typedef struct {
    arena *memory;
    const char *path;
    text_place next;
    csv_row row; /* the last one read. To keep it, copy it and zero this. */
    struct csv_parser parser;
    size_t used; /* of the row's text */
    bool complete;
} csv_cursor;

csv_cursor csv_cursor_open(arena *memory, const char *path, text_place start, char separator);
void csv_cursor_close(csv_cursor *cursor);

/* A blank line is a row without cells. */
bool csv_cursor_advance(csv_cursor *cursor, failure *why);

/* Cells past the end are empty. */
static inline const char *cell_of(const csv_row *row, size_t column) {
    return column < row->count ? row->text + row->starts[column] : "";
}

#endif
