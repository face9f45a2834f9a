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

ROUTINE void set_factor(fitted_factor *one, const float *values, size_t count, float effect) {
    vi peaks = vi_all(0);
    for (size_t i = 0; i < count; i += LANES)
        peaks = vi_max(peaks, vf_keys(vf_load(values + i, LANES)));
    const float largest = ectl_magnitude_of(vi_largest(peaks));
    if (is_first_lane())
        *one = (fitted_factor){values, (uint32_t)count, effect,
                               largest > 1e-20F ? (float)ECTL_LARGEST_LEVEL / largest : 0, 0};
}

/* The bits that a halving of its step adds. */
INLINE uint32_t slope_of(const fitted_factor *one) {
    return one->count < one->bits ? one->count : one->bits;
}

INLINE uint32_t bits_of(const fitted_factor *product) {
    const uint32_t weight_bits = 16;
    return product[0].bits + product[1].bits + weight_bits;
}

/* `levels` is for an effect of 1. */
INLINE factor_coding round_at(fitted_factor *one, float levels, int32_t *codes) {
    const float wanted = levels * one->effect;
    const factor_coding how =
        round_factor(one->values, one->count, wanted < one->finest ? wanted : one->finest, codes);
    if (is_first_lane())
        one->bits = how.bits;
    return how;
}

/*
 * Returns the fineness, which is log2 of the levels for an effect of 1, at which the factors fill
 * the bits. It is not finite if none fits. The search starts from the one given.
 */
ROUTINE double fill_bits(fitted_factor *factors, size_t count, size_t bits, double tolerance,
                         double fineness, int32_t *codes) {
    constexpr int MOST_TRIES = 24;
    double fits = -HUGE_VAL;
    double too_fine = HUGE_VAL;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const float levels = (float)ectl_exp2(fineness);
        crew_meets();
        EACH_DEALT (i, count)
            round_at(factors + i, levels, codes);
        crew_meets();
        size_t taken = 0;
        size_t slope = 0;
        for (fitted_factor *one = factors; one < factors + count; one++) {
            taken += one->bits;
            if (levels * one->effect < one->finest && one->effect > 0)
                slope += slope_of(one);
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

/* The product that takes most bits for what it removes, if it is not worth them. Else `rank`. */
INLINE size_t weakest_of(fitted_factor (*products)[2], size_t rank, double fineness) {
    /* What a bit removes from the squared error, at this step. */
    float least = (float)(0.17 * ectl_exp2(-2 * fineness));
    size_t weakest = rank;
    for (size_t i = 0; i < rank; i++) {
        const float strength = products[i]->effect;
        const float gain = strength * strength / (float)bits_of(products[i]);
        if (gain < least) {
            least = gain;
            weakest = i;
        }
    }
    return weakest;
}

/* Returns how many products are left, and raises the fineness to about what their bits allow. */
ROUTINE size_t drop_weak(fitted_factor (*products)[2], size_t rank, double *fineness) {
    for (size_t weakest; rank > 1 && (weakest = weakest_of(products, rank, *fineness)) < rank;) {
        const float freed = (float)bits_of(products[weakest]);
        for (rank--; weakest < rank; weakest++)
            for (size_t side = 0; side < 2; side++)
                products[weakest][side] = products[weakest + 1][side];
        uint32_t slope = 1;
        for (size_t i = 0; i < 2 * rank; i++)
            slope += slope_of(&products[i / 2][i % 2]);
        const float move = fminf(freed / (float)slope, 2);
        for (size_t i = 0; i < 2 * rank; i++)
            products[i / 2][i % 2].bits +=
                (uint32_t)(move * (float)slope_of(&products[i / 2][i % 2]));
        *fineness += (double)move;
    }
    return rank;
}

#endif
