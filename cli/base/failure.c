#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

void make_printable(char *text) {
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* the second set of controls, in UTF-8 */
            c[0] = c[1] = '?';
        if (*c < ' ' || *c == 0x7f)
            *c = '?';
    }
}

void failure_set(failure *why, int exit_code, const char *format, ...) {
    why->exit_code = exit_code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->message, sizeof why->message, format, arguments);
    va_end(arguments);
    make_printable(why->message);
}

bool library_ok(ectl_status status, const ectl_error *error, failure *why) {
    if (status != ECTL_OK)
        failure_set(why, status == ECTL_BAD_ARGUMENT ? EXIT_BAD_INPUT : EXIT_FAILED, "%s",
                    error->message);
    return status == ECTL_OK;
}
