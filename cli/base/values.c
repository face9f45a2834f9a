#include "base/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 && *value >= least &&
           *value <= most;
}

bool parse_real(const char *text, double least, double most, double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end > text && *end == '%') {
        *value /= 100;
        end++;
    }
    return end > text && *end == '\0' && *value >= least && *value <= most;
}
