/* A list of JSON objects as aligned text, so that a report and its JSON cannot disagree. */
#ifndef CLI_REPORT_COLUMNS_H
#define CLI_REPORT_COLUMNS_H

#include "report/json.h"

typedef struct {
    const char *title;
    const char *key;
    const char *inner; /* the key within that value, or NULL */
    const char *unit;  /* NULL: a plain number; "%": a share */
    int digits;        /* 0: four */
} column;

/* Texts stand left and numbers right. A column without any value is left out. */
void print_columns(const json_t *rows, const column *columns, size_t count);

#endif
