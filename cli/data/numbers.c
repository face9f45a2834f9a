#include "data/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

const double powers_of_ten[LARGEST_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12,
    1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25,
    1e26, 1e27, 1e28, 1e29, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37};

double round_slowly(const char *start, const char *end, char mark) {
    arena working = {};
    const size_t length = (size_t)(end - start);
    char *copy = memcpy(NEW(&working, char, length + 1), start, length);
    char *point = memchr(copy, mark, length);
    if (point)
        *point = '.';
    const double value = strtod(copy, nullptr);
    arena_release(&working);
    return value;
}

numeral numeral_of(double value) {
    numeral written;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(written.text, sizeof written.text, "%.*g", digits, value);
        if (strtod(written.text, nullptr) == value)
            break;
    }
    return written;
}

/* Fails where the error of the scaling could change the last digit, and for extreme sizes. */
static bool round_to_digits(double size, int digits, uint32_t *figures, int *exponent) {
    if (!(size > 1e-60 && size < 1e30))
        return false;
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    /* That of the power of two below it, and so perhaps one too low. */
    *exponent = (int)(((double)(bits >> 52) - 1023) * (M_LN2 / M_LN10) + 100) - 100;
    int shift = digits - 1 - *exponent;
    for (; shift > LARGEST_POWER; shift -= LARGEST_POWER)
        size *= powers_of_ten[LARGEST_POWER];
    double scaled = shift < 0 ? size / powers_of_ten[-shift] : size * powers_of_ten[shift];
    const bool is_low = scaled >= powers_of_ten[digits];
    scaled /= powers_of_ten[is_low];
    *exponent += is_low;
    *figures = (uint32_t)scaled;
    const double rest = scaled - *figures;
    *figures += rest > 0.5;
    if (*figures == powers_of_ten[digits]) {
        *figures /= 10;
        ++*exponent;
    }
    return fabs(rest - 0.5) > 1e-5;
}

size_t write_rounded(numeral *written, double value, int digits) {
    uint32_t figures;
    int exponent;
    if (!round_to_digits(fabs(value), digits, &figures, &exponent))
        return (size_t)snprintf(written->text, sizeof written->text, "%.*g", digits, value);
    const bool has_exponent = exponent < -4 || exponent >= digits;
    const int whole = has_exponent || exponent < 0 ? 1 : exponent + 1;
    int decimals = digits - 1 - (has_exponent ? 0 : exponent);
    for (; decimals > 0 && figures % 10 == 0; decimals--)
        figures /= 10;
    char *first = written->text + (value < 0);
    char *end = first + whole + (decimals > 0) + decimals;
    written->text[0] = '-';
    first[whole] = '.';
    for (int place = whole + decimals; place-- > 0; figures /= 10)
        first[place + (place >= whole)] = (char)('0' + figures % 10);
    if (has_exponent) {
        *end++ = 'e';
        *end++ = exponent < 0 ? '-' : '+';
        *end++ = (char)('0' + abs(exponent) / 10);
        *end++ = (char)('0' + abs(exponent) % 10);
    }
    *end = '\0';
    return (size_t)(end - written->text);
}
