/* What the text of a table's cell stands for. */
#ifndef CLI_DATA_CELLS_H
#define CLI_DATA_CELLS_H

#include "data/numbers.h"
#include "data/vocabulary.h"

typedef struct {
    vocabulary missing;
    char decimal; /* or 0: either, and then digits may not be grouped */
} cell_rules;

typedef struct {
    enum { MISSING_CELL, NUMBER_CELL, GROUPED_CELL, TEXT_CELL } kind;
    double value;
    char mark;     /* the decimal mark in it, unless the rules give that */
    bool doubtful; /* as 1,234 is, where the mark could also group digits */
} cell_meaning;

static inline bool is_missing(const cell_rules *rules, const char *text) {
    return *text == '\0' || has_word(&rules->missing, text);
}

/* `text` is padded. */
cell_meaning read_cell(const cell_rules *rules, const char *text, precision wanted);

#endif
