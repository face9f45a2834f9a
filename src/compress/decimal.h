/* Numbers in a SPEC. They are read digit by digit: exactly, and in any locale. */
#ifndef ECTL_COMPRESS_DECIMAL_H
#define ECTL_COMPRESS_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

constexpr int ECTL_DECIMAL_SIZE = 24;

/* digits * 10^exponent, with no zeros at the end of the digits. */
typedef struct {
    uint64_t digits;
    int exponent;
} ectl_decimal;

/* Whether the text is a number above 0, as in 12, 0.5 or 1e-3. Digits beyond the 15th are cut. */
bool ectl_decimal_read(const char *text, size_t length, ectl_decimal *number);

double ectl_decimal_value(ectl_decimal number);

/* The number times 10^shift, or 0 if that is not whole or is past 10^15. */
uint64_t ectl_decimal_whole(ectl_decimal number, int shift);

/* The exponent must lie between -99 and 99. */
void ectl_decimal_write(ectl_decimal number, char text[ECTL_DECIMAL_SIZE]);

#endif
