/* What the user said about the files. Zero leaves a thing to the file. */
#ifndef CLI_DATA_READING_H
#define CLI_DATA_READING_H

#include <stdio.h>

#include "base/basics.h"

#define USUALLY_MISSING "?,NA,N/A,n/a,#N/A,NaN,nan,NULL,null"

constexpr int MOST_HEADER_ROWS = 10;

typedef struct {
    const char *label; /* a column */
    const char *site;
    const char *ignore; /* a list of columns */
    const char *categorical;
    const char *missing; /* a list of words */
    const char *encoding;
    uint64_t skip; /* lines */
    uint64_t header_rows;
    uint64_t first_index;
    bool has_skip;
    bool has_header_rows;
    bool has_first_index;
    bool drops_unlabelled;
    char separator;
    char decimal;

    size_t threads;
    bool predicts;               /* so labels are optional, and other columns' text is kept */
    const char *flag_for_tables; /* the name of one that was given, or NULL */
    FILE *remarks;               /* where to say what was taken for what, or NULL */
} reading;

/* Those that --separator names, in the order in which they are tried. */
constexpr int SEPARATOR_COUNT = 5;
static const char SEPARATORS[SEPARATOR_COUNT + 1] = "\t;|, ";
static const char *const separator_names[SEPARATOR_COUNT] = {"tab", "semicolon", "pipe", "comma",
                                                             "space"};

#endif
