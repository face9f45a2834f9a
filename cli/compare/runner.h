/* Does a grid's pending runs, one on each core. */
#ifndef CLI_COMPARE_RUNNER_H
#define CLI_COMPARE_RUNNER_H

#include "compare/journal.h"

bool run_grid(grid *all, journal *finished, failure *why);

#endif
