#include "data/numbers.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

const double powers_of_ten[LARGEST_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12,
    1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25,
    1e26, 1e27, 1e28, 1e29, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37};

double round_slowly(const char *start, const char *end, char mark) {
    arena working = {0};
    const size_t length = (size_t)(end - start);
    char *copy = memcpy(NEW(&working, char, length + 1), start, length);
    char *point = memchr(copy, mark, length);
    if (point)
        *point = '.';
    const double value = strtod(copy, NULL);
    arena_release(&working);
    return value;
}

numeral numeral_of(double value) {
    numeral written;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(written.text, sizeof written.text, "%.*g", digits, value);
        if (strtod(written.text, NULL) == value)
            break;
    }
    return written;
}
