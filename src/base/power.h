/* Powers from +, * and / alone. libm's differ in the last bit between systems, and bytes must not.
 */
#ifndef ECTL_BASE_POWER_H
#define ECTL_BASE_POWER_H

#include <math.h>

#include "base/numbers.h"

ECTL_INLINE double ectl_whole_power(double base, unsigned exponent) {
    double product = 1;
    for (; exponent > 0; exponent /= 2, base *= base)
        product *= exponent % 2 ? base : 1;
    return product;
}

/* Of a normal number above 0, to about 1e-12. */
ECTL_INLINE double ectl_log2(double x) {
    const uint64_t root_of_half = 0x3fe6a09e667f3bcd;
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int64_t exponent = (int64_t)(bits - root_of_half) >> 52;
    bits -= (uint64_t)exponent << 52;
    memcpy(&x, &bits, sizeof x);
    const double ratio = (x - 1) / (x + 1);
    double series = 0;
    for (int odd = 13; odd > 0; odd -= 2)
        series = 1.0 / odd + ratio * ratio * series;
    return (double)(int32_t)exponent + 2 * M_LOG2E * ratio * series;
}

/* Likewise. It stops at 2^-1000. */
ECTL_INLINE double ectl_exp2(double x) {
    const double rounder = 0x1.8p52;
    x = x < -1000 ? -1000 : x;
    double shifted = x + rounder;
    const double rest = (x - (shifted - rounder)) * M_LN2;
    double series = 1;
    for (int term = 10; term > 0; term--)
        series = 1 + rest * series * (1.0 / term);
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&shifted, &bits, sizeof bits);
    return series * shifted;
}

/* For x >= 0 and an exponent above 0. */
ECTL_INLINE double ectl_power(double x, double exponent) {
    if (x == 0 || exponent == 1)
        return x;
    if (exponent == 2)
        return x * x;
    return exponent == 0.5 ? sqrt(x) : ectl_exp2(exponent * ectl_log2(x));
}

#endif
