/* What `econtrol zoo` prints. */
#ifndef CLI_REPORT_ZOO_TABLES_H
#define CLI_REPORT_ZOO_TABLES_H

#include "report/json.h"
#include "theory/trial.h"

json_t *abc_as_json(const char *name, ectl_abc abc);
json_t *constants_as_json(const ectl_constants *constants);
json_t *trial_as_json(const trial *done);

/* Each takes a list of the above. */
void print_constants(const json_t *rows);
void print_where_the_poster_differs(const json_t *rows);
void print_trials(const json_t *rows);

#endif
