/* The plain cells at the start of a line, which are read at several times libcsv's speed. */
#ifndef CLI_DATA_CSV_SKIM_H
#define CLI_DATA_CSV_SKIM_H

#include "data/csv_cursor.h"
#include "data/numbers.h"
#include "data/sheet.h"

typedef struct {
    size_t column;
    const char *text; /* in the file, without quotes and blanks */
    size_t length;
} pending_cell;

/*
 * Only numbers and known words go straight into the row. Other cells would change the sheet's
 * tallies, so they are pending until the row is known to stay.
 */
typedef struct {
    char separator;
    bool takes_numbers; /* not if a number marks missing cells */

    size_t columns; /* how many of the last line's it passed */
    bool is_blank;  /* they were all empty */
    pending_cell *pending;
    size_t pending_count;
} csv_skim;

csv_skim csv_skim_open(arena *memory, size_t width, char separator, bool takes_numbers);

/* Moves `place` to the next line, or to the first cell that needs libcsv. */
void csv_skim_line(csv_skim *skim, const sheet *cells, char decimal, text_place *place);

/* Writes the number at this place into the row, and returns its end; NULL if there is none. */
__attribute__((always_inline)) static inline const char *
take_plain_number(const sheet *cells, size_t column, const char *at, char mark) {
    double value;
    const char *end =
        scan_number(at, mark, column == cells->own.label ? AS_DOUBLE : AS_FLOAT, &value);
    return end && sheet_try_number(cells, column, value) ? end : nullptr;
}

#endif
