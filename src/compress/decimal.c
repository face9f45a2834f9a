#include "compress/decimal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/power.h"

constexpr int MOST_DIGITS = 15;
constexpr int MOST_LEADING_ZEROS = 6;
constexpr int LARGEST_EXPONENT = 999;

constexpr uint64_t TOO_MANY_DIGITS = 1000000000000000;

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool read_exponent(const char *text, const char *end, int *exponent) {
    const bool negative = text < end && *text == '-';
    text += negative || (text < end && *text == '+');
    if (text == end)
        return false;
    int size = 0;
    for (; text < end && is_digit(*text) && size <= LARGEST_EXPONENT; text++)
        size = 10 * size + (*text - '0');
    *exponent += negative ? -size : size;
    return text == end;
}

bool ectl_decimal_read(const char *text, size_t length, ectl_decimal *number) {
    const char *end = text + length;
    *number = (ectl_decimal){0, 0};
    for (bool after_point = false;
         text < end && (is_digit(*text) || (*text == '.' && !after_point)); text++) {
        if (*text == '.') {
            after_point = true;
        } else if (number->digits < TOO_MANY_DIGITS / 10) {
            number->digits = 10 * number->digits + (uint64_t)(*text - '0');
            number->exponent -= after_point;
        } else {
            number->exponent += !after_point;
        }
    }
    if (number->digits == 0)
        return false;
    for (; number->digits % 10 == 0; number->digits /= 10)
        number->exponent++;
    return text == end ||
           ((*text == 'e' || *text == 'E') && read_exponent(text + 1, end, &number->exponent));
}

double ectl_decimal_value(ectl_decimal number) {
    double power = ectl_whole_power(10, (unsigned)abs(number.exponent));
    return number.exponent < 0 ? (double)number.digits / power : (double)number.digits * power;
}

uint64_t ectl_decimal_whole(ectl_decimal number, int shift) {
    number.exponent += shift;
    double value = ectl_decimal_value(number);
    return number.exponent >= 0 && value <= (double)TOO_MANY_DIGITS ? (uint64_t)value : 0;
}

void ectl_decimal_write(ectl_decimal number, char text[ECTL_DECIMAL_SIZE]) {
    static const char zeros[] = "000000000000000";
    char digits[MOST_DIGITS + 1];
    const int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits % TOO_MANY_DIGITS);
    const int before_point = count + number.exponent;
    if (before_point > MOST_DIGITS || before_point < -MOST_LEADING_ZEROS)
        snprintf(text, ECTL_DECIMAL_SIZE, "%c%s%se%d", digits[0], count > 1 ? "." : "", digits + 1,
                 (before_point - 1) % 100);
    else if (number.exponent >= 0)
        snprintf(text, ECTL_DECIMAL_SIZE, "%" PRIu64, ectl_decimal_whole(number, 0));
    else if (before_point > 0)
        snprintf(text, ECTL_DECIMAL_SIZE, "%.*s.%s", before_point, digits, digits + before_point);
    else
        snprintf(text, ECTL_DECIMAL_SIZE, "0.%.*s%s", -before_point, zeros, digits);
}
