/*
 * Fits factors into their bits. All are rounded with one step, in units of their effect on the
 * panel, so a strong product gets more levels.
 */
#ifndef ECTL_KERNELS_RATE_CONTROL_H
#define ECTL_KERNELS_RATE_CONTROL_H

#include "base/power.h"
#include "kernels/factor_writer.h"
#include "kernels/peak.h"

typedef struct {
    const float *values;
    uint32_t count;
    float effect;  /* on the panel, of a change of 1 */
    float finest;  /* the most levels for a value of 1 */
    uint32_t bits; /* when it was last rounded */
} fitted_factor;

ROUTINE fitted_factor factor_of(const float *values, size_t count, float effect) {
    vi peaks = vi_all(0);
    for (size_t i = 0; i < count; i += LANES)
        peaks = vi_max(peaks, vf_keys(vf_load(values + i, LANES)));
    const float largest = ectl_magnitude_of(vi_largest(peaks));
    return (fitted_factor){values, (uint32_t)count, effect,
                           largest > 1e-20F ? ECTL_LARGEST_LEVEL / largest : 0, 0};
}

/* `levels` is for an effect of 1. */
INLINE factor_coding round_at(fitted_factor *one, float levels, int32_t *codes) {
    const float wanted = levels * one->effect;
    const factor_coding how =
        round_factor(one->values, one->count, wanted < one->finest ? wanted : one->finest, codes);
    one->bits = how.bits;
    return how;
}

/*
 * Returns the fineness, which is log2 of the levels for an effect of 1, at which the factors fill
 * the bits. It is not finite if none fits. The search starts from the one given.
 */
ROUTINE double fill_bits(fitted_factor *factors, size_t count, size_t bits, double tolerance,
                         double fineness, int32_t *codes) {
    enum { MOST_TRIES = 24 };
    double fits = -INFINITY;
    double too_fine = INFINITY;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const float levels = (float)ectl_exp2(fineness);
        size_t taken = 0;
        size_t slope = 0; /* bits for a halving of the step */
        for (fitted_factor *one = factors; one < factors + count; one++) {
            taken += round_at(one, levels, codes).bits;
            if (levels * one->effect < one->finest && one->effect > 0)
                slope += ectl_min(one->count, one->bits);
        }
        const double spare = (double)bits - (double)taken;
        if (spare >= 0 && (spare <= tolerance * (double)bits + 4 || slope == 0))
            return fineness;
        *(spare >= 0 ? &fits : &too_fine) = fineness;
        const double move = (spare - tolerance * (double)bits / 2 - 2) / (double)(slope + 1);
        fineness += move > 2 ? 2 : move < -2 ? -2 : move;
        if (too_fine - fits < 0.002)
            break;
        if (fineness <= fits || fineness >= too_fine || (tries > 3 && isfinite(too_fine - fits)))
            fineness = (fits + too_fine) / 2;
    }
    return fits;
}

/* Drops the weakest product if it takes more bits than it is worth. Returns how many are left. */
ROUTINE size_t drop_weak(fitted_factor (*products)[2], size_t rank, double fineness) {
    enum { WEIGHT_BITS = 16 };
    /* What a bit removes from the squared error, at this step. */
    double least = 0.17 * ectl_exp2(-2 * fineness);
    size_t weakest = rank;
    for (size_t i = 0; i < rank; i++) {
        const double strength = (double)products[i]->effect;
        const double gain =
            strength * strength / (products[i][0].bits + products[i][1].bits + WEIGHT_BITS);
        if (gain < least) {
            least = gain;
            weakest = i;
        }
    }
    if (rank == 1 || weakest == rank)
        return rank;
    for (size_t i = weakest; i + 1 < rank; i++)
        memcpy(products[i], products[i + 1], sizeof *products);
    return rank - 1;
}

#endif
