/* What `econtrol plan` prints. */
#ifndef CLI_REPORT_PLAN_TABLES_H
#define CLI_REPORT_PLAN_TABLES_H

#include "report/json.h"
#include "theory/promise.h"

/* An object with the problem's constants, and empty lists "results" and "uncovered". */
json_t *findings_as_json(const problem *task, const findings *found);

json_t *promise_as_json(const recipe *plan, ectl_goal goal, const promise *made);

void print_plan(const json_t *report);

#endif
