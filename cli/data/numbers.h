/* Decimal numbers in padded text. The results are strtod's, which is several times slower. */
#ifndef CLI_DATA_NUMBERS_H
#define CLI_DATA_NUMBERS_H

#include "base/basics.h"

/* AS_FLOAT gives some double that rounds to the right float. */
typedef enum { AS_FLOAT, AS_DOUBLE } precision;

constexpr int MOST_DIGITS = 19;
constexpr int LARGEST_EXACT_POWER = 22;
constexpr int LARGEST_POWER = 37;

constexpr int NO_MARK = '\0'; /* only whole numbers are then read */

extern const double powers_of_ten[LARGEST_POWER + 1];

double round_slowly(const char *start, const char *end, char mark);

typedef struct {
    char text[32];
} numeral;

/* With no more digits than it takes to read it back. */
numeral numeral_of(double value);

/* As printf's %.*g writes it, but several times faster. `digits` is 1 to 9. Returns the length. */
size_t write_rounded(numeral *written, double value, int digits);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Appends a run of digits to `sum`, up to eight at a time and with no branch on their number. */
static inline const char *scan_digits(const char *at, uint64_t *sum) {
    static const uint32_t shifts[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t ones = 0x0101010101010101;
    for (;;) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= '0' * ones;
        const uint64_t others = ((word + 0x76 * ones) | word) & 0x80 * ones;
        const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
        word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
        *sum = *sum * shifts[count] + ((word * (UINT64_C(10000) << 32 | 1)) >> 32);
        at += count;
        if (others)
            return at;
    }
}

static inline const char *scan_exponent(const char *at, ptrdiff_t *exponent) {
    if ((*at | ' ') != 'e')
        return at;
    const char *end = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*end))
        return at;
    ptrdiff_t size = 0;
    for (; is_digit(*end); end++)
        size = size < INT32_MAX ? size * 10 + (*end - '0') : size;
    *exponent += at[1] == '-' ? -size : size;
    return end;
}

/* Whether an error in the last few bits could change the float that it rounds to. */
static inline bool is_between_floats(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ((bits + 8) & 0x1ffffff0) == 0x10000000;
}

/* Zeros at the front do not count. */
static inline bool has_few_digits(const char *first, ptrdiff_t count, char mark) {
    for (; count > MOST_DIGITS && (*first == '0' || *first == mark); first++)
        count -= *first == '0';
    return count <= MOST_DIGITS;
}

/* Returns the end of the number, or NULL if none starts here. It may be infinite. */
__attribute__((always_inline)) static inline const char *
scan_number(const char *start, char mark, precision wanted, double *value) {
    const char *first = start + (*start == '-' || *start == '+');
    const char *at = first;
    uint64_t digits = 0;
    for (; is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    ptrdiff_t count = at - first;
    ptrdiff_t exponent = 0;
    if (*at == mark && mark != NO_MARK) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    if (count == 0)
        return nullptr;
    at = scan_exponent(at, &exponent);
    const ptrdiff_t power = exponent < 0 ? -exponent : exponent;
    if (power <= LARGEST_POWER && has_few_digits(first, count, mark)) {
        static const double signs[] = {1, -1};
        const double whole = signs[*start == '-'] * (double)digits;
        *value = exponent < 0 ? whole / powers_of_ten[power] : whole * powers_of_ten[power];
        const bool rounded_once = digits >> 53 == 0 && power <= LARGEST_EXACT_POWER;
        if ((wanted == AS_FLOAT && !is_between_floats(*value)) || rounded_once)
            return at;
    }
    *value = round_slowly(start, at, mark);
    return at;
}

#endif
