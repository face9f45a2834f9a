/* A compressor that rounds every entry, as data, so that CPUs and GPUs follow one description. */
#ifndef ECTL_COMPRESS_QUANTISER_H
#define ECTL_COMPRESS_QUANTISER_H

#include <float.h>

#include "kernels/kernels.h"

typedef enum {
    ECTL_TO_POWERS,
    ECTL_TO_POWERS_BELOW_NORM, /* which must be known first, so the vector is read twice */
    ECTL_TO_STEPS,
    ECTL_TO_SIGNS, /* times the norm */
} ectl_quantiser_kind;

typedef struct {
    ectl_quantiser_kind kind;
    ectl_ladder ladder; /* whose lowest level is multiplied by the norm, with signs */
    unsigned levels;    /* of powers */
    double p;           /* of the norm; 0 if none is needed */
    bool random;
} ectl_quantiser;

/* Only powers below the norm read `norm`. Returns false if nothing is to be sent. */
ECTL_INLINE bool ectl_prepare_rounding(ectl_quantiser quantiser, double norm, uint64_t seed,
                                       ectl_rounding *how) {
    ectl_ladder ladder = quantiser.ladder;
    unsigned top = quantiser.levels;
    if (quantiser.kind == ECTL_TO_POWERS_BELOW_NORM) {
        if (!(norm >= (double)FLT_MIN))
            return false;
        ladder.lowest = norm;
        for (top = 1; top < quantiser.levels && ladder.lowest / ladder.base >= (double)FLT_MIN;
             top++)
            ladder.lowest /= ladder.base;
    }
    *how = (ectl_rounding){.ladder = ladder,
                           .top = (int32_t)top,
                           .levels_per_binade = top ? 1 / ectl_log2(ladder.base) : 0,
                           .lowest_binade = top ? ectl_log2(ladder.lowest) : 0,
                           .random = quantiser.random,
                           .stream = {seed, 0}};
    return true;
}

/* What the levels stand for in the message. */
ECTL_INLINE ectl_ladder ectl_sent_ladder(ectl_quantiser quantiser, const ectl_rounding *how,
                                         double norm, double scale) {
    const double lowest = how->ladder.lowest * (quantiser.kind == ECTL_TO_SIGNS ? norm : 1) * scale;
    return (ectl_ladder){how->top ? lowest : (double)(float)lowest, how->ladder.base};
}

/* For a compressor that can enlarge values, with a bound on what it sends. */
ECTL_INLINE unsigned ectl_output_alarm(double magnitude) {
    return magnitude <= (double)ectl_magnitude_of(ECTL_KEY_ENLARGED_LIMIT) ? 0
                                                                           : ECTL_VALUE_TOO_LARGE;
}

/* For a payload in which no key exceeds `peak`. */
ECTL_INLINE unsigned ectl_quantiser_alarm(const ectl_rounding *how, ectl_key peak) {
    return ectl_output_alarm(ectl_magnitude_of(peak)) | ectl_output_alarm(how->ladder.lowest);
}

#endif
