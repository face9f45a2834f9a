/* A table's cells as they were read, before they become features. */
#ifndef CLI_DATA_SHEET_H
#define CLI_DATA_SHEET_H

#include <float.h>
#include <math.h>

#include "data/reading.h"
#include "data/schema.h"
#include "data/table.h"

constexpr int NO_WORD = INT32_MAX;
constexpr int FEW_WORDS = 20;

/* A missing one is NaN or NO_WORD. */
typedef union {
    float number;
    uint32_t word;
} sheet_cell;

typedef struct {
    size_t place;       /* among the training data's columns; SIZE_MAX if it is none of them */
    bool is_declared;   /* its type is not up to its cells */
    size_t first_line;  /* with a value */
    size_t *word_lines; /* where each came first */
    size_t missing;
} column_tally;

typedef struct {
    arena *memory;
    const reading *how;
    const char *unit; /* what `line` counts */
    size_t line;
    schema own;
    column_tally *tallies;
    sheet_cell *cells;
    double *labels; /* those that are numbers again, in full precision */
    size_t rows;
    size_t dropped;
    size_t first_dropped_line;
} sheet;

/* Gives the columns their roles. `names` and `like` may be NULL. */
bool sheet_open(arena *memory, const char *path, const char *const *names, size_t width,
                const reading *how, const schema *like, sheet *cells, failure *why);

/* A row is begun, gets a cell in each column that is read, and is then counted in `rows`. */
bool sheet_begin_row(sheet *cells, size_t line, failure *why);
bool sheet_put_number(sheet *cells, size_t column, double value, failure *why);
bool sheet_put_word(sheet *cells, size_t column, const char *word, failure *why);
bool sheet_put_missing(sheet *cells, size_t column, failure *why);

/* In the place of those, for a row without a label that is not to be predicted. */
bool sheet_drop_row(sheet *cells, failure *why);

/* Refuses what is more likely a slip than data. */
bool sheet_close(const sheet *cells, failure *why);

static inline sheet_cell *cells_of_row(const sheet *cells, size_t row) {
    return cells->cells + row * cells->own.column_count;
}

/* For a column that is known to hold numbers. It takes only a finite float. */
static inline bool sheet_try_number(const sheet *cells, size_t column, double value) {
    if (!(fabs(value) <= FLT_MAX))
        return false;
    cells_of_row(cells, cells->rows)[column].number = (float)value;
    if (column == cells->own.label)
        cells->labels[cells->rows] = value;
    return true;
}

/* The list of the words that mark a missing cell. */
static inline const char *missing_words(const reading *how, const schema *like) {
    return how->missing ? how->missing : like && like->missing ? like->missing : USUALLY_MISSING;
}

static inline bool is_read(const table_column *column) {
    return column->role != IGNORED_COLUMN || column->type == WORDS;
}

/* Names and words are saved as JSON, which has no other encoding. */
bool check_utf8(const char *text, const char *path, size_t line, failure *why);

/*
 * The rows, with the features of `inputs`. Numbers are not yet scaled, and missing ones are NaN.
 * The sheet is used up, unless it was read to predict.
 */
table encode_sheet(arena *memory, const sheet *cells, const schema *inputs);

#endif
