/* Numbers that a user typed. */
#ifndef CLI_BASE_VALUES_H
#define CLI_BASE_VALUES_H

#include <stdint.h>

/* Whether all of `text` is such a number. A real one may be a percentage. */
bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *value);
bool parse_real(const char *text, double least, double most, double *value);

#endif
