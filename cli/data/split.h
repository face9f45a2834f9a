/* Dealing rows to clients. */
#ifndef CLI_DATA_SPLIT_H
#define CLI_DATA_SPLIT_H

#include "data/table.h"

typedef struct {
    enum { SPLIT_IID, SPLIT_LABEL, SPLIT_DIRICHLET, SPLIT_COLUMN } kind;
    double value; /* the share that goes by label, or the concentration */
} split_rule;

bool parse_split(const char *text, split_rule *rule, failure *why);

typedef struct {
    const uint32_t *of_row;
    size_t count;
} row_groups;

/*
 * Returns a list for each client, none of them empty. There are at least as many rows. By a column,
 * the classes are the sites, and as many as the clients.
 */
row_list *split_rows(arena *memory, row_list rows, row_groups classes, split_rule rule,
                     size_t clients, uint64_t seed);

#endif
