/* What a finished run reports. */
#ifndef CLI_REPORT_SUMMARY_H
#define CLI_REPORT_SUMMARY_H

#include "report/json.h"
#include "train/fit.h"

void print_summary(const problem *task, const outcome *result);
json_t *summary_as_json(const problem *task, const outcome *result);
void write_metrics_csv(FILE *file, const outcome *result);

#endif
