/* The finished runs of a comparison, a line of JSON each, so that it can go on after a stop. */
#ifndef CLI_COMPARE_JOURNAL_H
#define CLI_COMPARE_JOURNAL_H

#include "compare/grid.h"

typedef struct {
    const char *folder;
    FILE *file;   /* locked */
    bool changed; /* so earlier plots are out of date */
} journal;

/*
 * Gives the grid the results that it has. A folder with other runs or files is refused, unless
 * they may be overwritten. Without a folder, it takes the first of comparison, comparison-2, ...
 * that fits.
 */
bool journal_open(grid *all, const char *folder, bool overwrite, journal *opened, failure *why);

bool journal_add(journal *self, const grid_run *run, failure *why);

void journal_close(journal *self);

#endif
