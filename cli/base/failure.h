/* Why the command stops. Functions that can fail fill one in and return false. */
#ifndef CLI_BASE_FAILURE_H
#define CLI_BASE_FAILURE_H

#include "econtrol.h"

constexpr int EXIT_DONE = 0;
constexpr int EXIT_FAILED = 1;
constexpr int EXIT_BAD_INPUT = 2;

typedef struct {
    int exit_code;
    char message[1024];
} failure;

/* For text that quotes files, whose bytes must not steer the terminal. */
void make_printable(char *text);

void failure_set(failure *why, int exit_code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Macros, so that static analysis sees the false. */
#define REFUSE(why, ...) (failure_set(why, EXIT_BAD_INPUT, __VA_ARGS__), false)
#define GIVE_UP(why, ...) (failure_set(why, EXIT_FAILED, __VA_ARGS__), false)

/* Passes on the outcome of a call to the library. */
bool library_ok(ectl_status status, const ectl_error *error, failure *why);

#endif
