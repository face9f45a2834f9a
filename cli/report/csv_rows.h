/* JSON objects with the same keys as the rows of a CSV file. */
#ifndef CLI_REPORT_CSV_ROWS_H
#define CLI_REPORT_CSV_ROWS_H

#include "report/json.h"

/* One cell, which cannot become a formula in a spreadsheet. */
void write_csv_text(FILE *file, const char *text);

/* The first row brings the header. */
void write_csv_row(FILE *file, json_t *row, bool first);

#endif
