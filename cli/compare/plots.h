/* A comparison's figures: one for each x axis, with a plot for each panel and metric. */
#ifndef CLI_COMPARE_PLOTS_H
#define CLI_COMPARE_PLOTS_H

#include "compare/ranking.h"

bool save_plots(const grid *all, const ranking *ranked, const char *folder, failure *why);

void remove_plots(arena *memory, const char *folder);

#endif
