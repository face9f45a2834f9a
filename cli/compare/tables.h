/* A comparison's table, and its tidy CSV files. */
#ifndef CLI_COMPARE_TABLES_H
#define CLI_COMPARE_TABLES_H

#include "compare/ranking.h"
#include "report/json.h"

/* A list with each curve's best setting, panel by panel. */
json_t *best_as_json(const grid *all, const ranking *ranked);

void print_best(const grid *all, const ranking *ranked, const json_t *best);

/* table.csv, runs.csv, curves.csv and, unless its text is NULL, config.ini. */
bool save_tables(const grid *all, const ranking *ranked, const json_t *best, const char *config,
                 const char *folder, failure *why);

#endif
