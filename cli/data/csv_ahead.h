/*
 * Threads skim the next lines, by the columns and words that are known so far. The reader still
 * takes every line in order, and uses theirs only if it starts where a row does. So no number of
 * threads changes a result.
 */
#ifndef CLI_DATA_CSV_AHEAD_H
#define CLI_DATA_CSV_AHEAD_H

#include "data/csv_skim.h"

typedef struct {
    const char *end;   /* of the text */
    const char *reach; /* lines that start before it have been looked at */
    struct skimmed_stretch *stretches;
    size_t count; /* of those, one for each thread */
    size_t current;
} csv_ahead;

csv_ahead csv_ahead_open(arena *memory, const char *body, const char *end, size_t threads);
void csv_ahead_close(csv_ahead *ahead);

/* Does as csv_skim_line() would, if the line has been skimmed to its end. Else returns false. */
bool csv_ahead_take(csv_ahead *ahead, csv_skim *skim, const sheet *cells, char decimal,
                    text_place *place);

#endif
