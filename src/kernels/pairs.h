/*
 * The encoder's large products take whole numbers of 16 bits, two to a lane. That halves their
 * work, and their sums are exact in any order.
 */
#ifndef ECTL_KERNELS_PAIRS_H
#define ECTL_KERNELS_PAIRS_H

#include "kernels/layers.h"

/* The largest magnitudes in a rounded panel, and in what it is multiplied by. */
constexpr int PANEL_STEPS = 2047;
constexpr int FACTOR_STEPS = 1023;

static_assert((int64_t)PANEL_STEPS * FACTOR_STEPS * ECTL_PANEL_LONG_SIDE <= INT32_MAX,
              "no sum overflows");

/* In two's complement, with zeros above. Ties go to even. */
INLINE vi nearest_16(vf x) {
    return (vi)(x + 0x1.8p23F) & 0xffff;
}

/* An odd number of cache lines, so that a column is spread over the cache's sets. */
INLINE size_t column_wise_stride(size_t columns) {
    return ectl_padded(columns) | ECTL_WIDEST_VECTOR;
}

#endif
