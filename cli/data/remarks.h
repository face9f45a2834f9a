/* Saying what was taken for what. */
#ifndef CLI_DATA_REMARKS_H
#define CLI_DATA_REMARKS_H

#include "data/sheet.h"

/* A line, unless `file` is NULL. */
void remark(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first few of many items, and how many more there are. It starts zeroed. */
typedef struct {
    char text[512];
    size_t length;
    size_t shown;
    size_t count;
} brief_list;

void list_item(brief_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *list_text(brief_list *list);

/* Which columns are the label and the features. */
void remark_on_columns(FILE *file, const schema *inputs);

/* What this file lacks, and which of its columns are not used. */
void remark_on_cells(const sheet *cells);

#endif
