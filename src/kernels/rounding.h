/* Between values and codes on a ladder. A code is twice the level, plus 1 if the value is negative.
 */
#ifndef ECTL_KERNELS_ROUNDING_H
#define ECTL_KERNELS_ROUNDING_H

#include "kernels/peak.h"
#include "kernels/random.h"

constexpr int NEAR = 32; /* the most rungs for which a lookup is fastest */

typedef struct {
    vi least;
    vi greatest;
} extent;

INLINE extent no_extent() {
    return (extent){vi_all(INT32_MAX), {}};
}

INLINE void widen(extent *seen, vi x, size_t lanes) {
    vi beyond = lanes == LANES ? vi_all(0) : vi_lane_numbers() >= (int32_t)lanes;
    seen->least = vi_min(seen->least, x | (vi)((vu)beyond >> 1));
    seen->greatest = vi_max(seen->greatest, x & ~beyond);
}

INLINE vi signed_code(vi level, vf x) {
    return level + level + (vi)((vu)x >> 31);
}

INLINE void put_codes(const ectl_piece *piece, size_t i, size_t lanes, vf x, vi level,
                      extent *seen) {
    prefetch(piece->upcoming.data, i * piece->upcoming.item_size + PREFETCH_BYTES);
    vi_store(piece->codes + i, signed_code(level, x), LANES);
    widen(seen, level, lanes);
}

/* Of the numbers from `floor` up, with `ignored` bits cleared; INT32_MAX if there are none. */
INLINE int32_t least_reaching(const void *numbers, size_t count, int32_t ignored, int32_t floor) {
    vi least = vi_all(INT32_MAX);
    EACH_VECTOR(count, {
        vi x = vi_load((const int32_t *)numbers + i, lanes) & ~ignored;
        least = vi_min(least, (x - floor) & INT32_MAX);
    });
    return (int32_t)ectl_min((size_t)vi_smallest(least) + (size_t)floor, INT32_MAX);
}

/* A share of the gap between two levels, in 2^-32: random, or a half. */
INLINE vu share_of_gap(const uint32_t *numbers, size_t i) {
    return numbers ? (vu)vi_load(numbers + i, LANES) : vu_all(0x80000000U);
}

/*
 * In base 2 a level is a float's exponent, into which that share carries. If the ladder does not
 * start where floats do, 0 to its lowest rung is first mapped onto the binade below 1.
 */
INLINE extent round_binary(bool as_floats, const ectl_rounding *how, ectl_piece piece,
                           const uint32_t *numbers) {
    const float factor = (float)(1 / how->ladder.lowest);
    const vi top = vi_all(how->top);
    extent seen = no_extent();
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        vi key = vf_keys(x);
        if (!as_floats) {
            vf scaled = factor * (vf)key;
            key = vi_max((vi)scaled, (vi)(0.5F + 0.5F * scaled)) - ECTL_KEY_OF_POWER(-1);
        }
        vi level = (vi)(((vu)key + (share_of_gap(numbers, i) >> 9)) >> 23);
        put_codes(&piece, i, lanes, x, vi_min(level, top), &seen);
    });
    return seen;
}

/* If the base is 2, 4, 16 or 256, the rungs' keys lie 2^shift apart. For the others it is 0. */
INLINE int32_t shift_between_rungs(double base) {
    return base == 2 ? 23 : base == 4 ? 24 : base == 16 ? 25 : base == 256 ? 26 : 0;
}

INLINE vf needed_share(const uint32_t *numbers, size_t i) {
    return 0x1p-24F * __builtin_convertvector((vi)(share_of_gap(numbers, i) >> 8), vf);
}

/* For those bases, the rung below a value needs no table. */
INLINE extent round_by_shift(int32_t shift, const ectl_rounding *how, ectl_piece piece,
                             const uint32_t *numbers) {
    const ectl_key lowest = ectl_key_of((float)how->ladder.lowest);
    const float widening = (float)how->ladder.base - 1;
    const vi top = vi_all(how->top);
    extent seen = no_extent();
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        vi key = vf_keys(x);
        vi height = key - lowest;
        vi on_ladder = height > -1;
        height &= on_ladder;
        /* The rung of a zero is made zero, since a subnormal product would be slow. */
        vf rung = (vf)(((height & vi_all(-(1 << shift))) + lowest) & (key > 0));
        vf needed = needed_share(numbers, i);
        vf factor = (vf)vi_choose(on_ladder, (vi)(1 + widening * needed), (vi)needed);
        vi level = vi_count_greater((height >> shift) - on_ladder, key, (vi)(rung * factor));
        put_codes(&piece, i, lanes, x, vi_min(level, top), &seen);
    });
    return seen;
}

/* A key is a logarithm to within 0.043, which at any base that we take is under half a level. */
typedef struct {
    float slope;
    float offset;
} level_guess;

INLINE vi guess_level(level_guess guess, vi key) {
    return __builtin_convertvector(guess.slope * __builtin_convertvector(key, vf) + guess.offset,
                                   vi);
}

/*
 * `rungs` are levels `bottom` to `top`, one of which lies next to each value but zero. The value
 * then passes the boundary in the gap below that rung, or the one above it too, or neither.
 */
INLINE extent round_by_table(bool near, float base, level_guess guess, const float *rungs,
                             int32_t bottom, int32_t top, ectl_piece piece,
                             const uint32_t *numbers) {
    guess.offset -= (float)bottom;
    extent seen = no_extent();
    EACH_VECTOR(piece.count, {
        vi one = guess_level(guess, vf_keys(vf_load(piece.values + i, lanes)));
        vi_store(piece.codes + i, vi_min(vi_max(one, vi_all(0)), vi_all(top - bottom)), LANES);
    });
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        vi key = vf_keys(x);
        vi one = vi_load(piece.codes + i, LANES);
        vf rung = vf_lookup(rungs, near ? NEAR : top - bottom + 1, one);
        vf needed = needed_share(numbers, i);
        vf upward = 1 + (base - 1) * needed;
        vi level = one + (bottom - 1);
        vf downward = (vf)vi_max((vi)(upward * (1 / base)) & (level > 0), (vi)needed);
        level = vi_count_greater(level, key, (vi)(rung * downward));
        level = vi_count_greater(level, key, (vi)(rung * upward));
        put_codes(&piece, i, lanes, x, vi_min(vi_min(level, key), vi_all(top)), &seen);
    });
    return seen;
}

INLINE int32_t clamped(int32_t value, int32_t least, int32_t most) {
    return value > most ? most : value < least ? least : value;
}

INLINE extent round_any_base(const ectl_rounding *how, ectl_rungs *table, ectl_piece piece,
                             const uint32_t *numbers) {
    const double per_binade = how->levels_per_binade;
    const level_guess guess = {(float)(per_binade * 0x1p-23),
                               (float)(1.5 - per_binade * (127 - 0.043 + how->lowest_binade))};
    int32_t bottom = 1;
    int32_t top = how->top;
    if (top > NEAR) {
        ectl_key least = least_reaching(piece.values, piece.count, INT32_MIN, 1);
        ectl_key greatest = peak(piece.values, ECTL_FP32, piece.count);
        top = clamped(guess_level(guess, vi_all(greatest))[0] + 1, 1, top);
        bottom = clamped(guess_level(guess, vi_all(least))[0], 1, top);
    }
    const float base = (float)how->ladder.base;
    const float *rungs = ectl_rungs_from(table, (size_t)bottom, (size_t)top);
    return top - bottom < NEAR
               ? round_by_table(true, base, guess, rungs, bottom, top, piece, numbers)
               : round_by_table(false, base, guess, rungs, bottom, top, piece, numbers);
}

INLINE extent round_powers(const ectl_rounding *how, ectl_rungs *table, ectl_piece piece,
                           const uint32_t *numbers) {
    const int32_t shift = shift_between_rungs(how->ladder.base);
    if (how->ladder.base != 2)
        return shift ? round_by_shift(shift, how, piece, numbers)
                     : round_any_base(how, table, piece, numbers);
    return how->ladder.lowest == 0x1p-126 ? round_binary(true, how, piece, numbers)
                                          : round_binary(false, how, piece, numbers);
}

INLINE ectl_shape shape_between(int32_t lowest, int32_t top, bool has_zero) {
    return (ectl_shape){top > 0 ? ectl_code_width((uint32_t)(top - lowest + has_zero)) : 0,
                        has_zero, top};
}

/* To one of the two nearest powers: without bias if `how->random`, and else to the nearer. */
ROUTINE ectl_shape round_to_powers(const ectl_rounding *how, ectl_rungs *table,
                                   const ectl_piece *piece) {
    SCRATCH(uint32_t, numbers, ECTL_TILE);
    if (how->random)
        draw(how->stream, piece->first / ECTL_DRAWN, ectl_ceil_div(piece->count, ECTL_DRAWN),
             numbers);
    const extent seen = how->random ? round_powers(how, table, *piece, numbers)
                                    : round_powers(how, table, *piece, nullptr);
    const int32_t least = vi_smallest(seen.least);
    const int32_t top = vi_largest(seen.greatest);
    if (least > 0 || top < NEAR)
        return shape_between(least > 0 ? least : 1, top, least == 0);
    return shape_between(least_reaching(piece->codes, piece->count, 0, 2) / 2, top, true);
}

INLINE ectl_shape shape_of_steps(extent seen) {
    return shape_between(1, vi_largest(seen.greatest), vi_smallest(seen.least) == 0);
}

/* Ties go to the even step. From 2^23 steps up, the result is only known to be that large. */
INLINE vi nearest_step(vf x, float steps_per_unit) {
    return vf_keys(steps_per_unit * (vf)vf_keys(x) + 0x1p23F) - ECTL_KEY_OF_POWER(23);
}

/* To the nearest step. If there are too many, `codes` gets the rounded values themselves. */
ROUTINE ectl_shape round_to_steps(const ectl_rounding *how, ectl_rungs *, const ectl_piece *given) {
    const ectl_piece piece = *given;
    const float step = (float)how->ladder.lowest;
    const float steps_per_unit = (float)(1 / how->ladder.lowest);
    extent seen = no_extent();
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        put_codes(&piece, i, lanes, x, nearest_step(x, steps_per_unit), &seen);
    });
    const ectl_shape shape = shape_of_steps(seen);
    if (shape.top < 1 << ECTL_STEP_BITS)
        return shape;
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        vi level = nearest_step(x, steps_per_unit);
        vi rounded = (vi)(step * __builtin_convertvector(level, vf)) | ((vi)x & INT32_MIN);
        vi coarse = level < 1 << ECTL_STEP_BITS;
        vi_store(piece.codes + i, (rounded & coarse) | ((vi)x & ~coarse), LANES);
    });
    return (ectl_shape){ECTL_RAW_WIDTH, false, 0};
}

/* To one step, unless it is zero or subnormal. */
ROUTINE ectl_shape round_to_signs(const ectl_rounding *, ectl_rungs *, const ectl_piece *given) {
    const ectl_piece piece = *given;
    extent seen = no_extent();
    EACH_VECTOR(piece.count, {
        vf x = vf_load(piece.values + i, lanes);
        put_codes(&piece, i, lanes, x, vi_min((vi)x & ECTL_KEY_INFINITY, vi_all(1)), &seen);
    });
    return shape_of_steps(seen);
}

INLINE vf with_sign(vf magnitude, vi codes) {
    return (vf)((vu)magnitude ^ (vu)codes << 31);
}

/* `reach` is at least the number of rungs. */
INLINE void look_up_powers(int32_t reach, const float *rungs, int32_t highest, bool has_zero,
                           const int32_t *codes, size_t count, values_target to) {
    EACH_VECTOR(count, {
        vi code = vi_load(codes + i, lanes);
        vi level = vi_min(code >> 1, vi_all(highest));
        vi rung = (vi)vf_lookup(rungs, reach, level);
        put_values(to, i, with_sign((vf)(rung & (level >= (int32_t)has_zero)), code), lanes);
    });
}

/* The rungs are normal numbers, but for a lowest that stands for zero. */
INLINE void shift_to_powers(int32_t shift, float top, int32_t highest, bool has_zero,
                            const int32_t *codes, size_t count, values_target to) {
    const uint32_t lowest = (uint32_t)ectl_key_of(top) - ((uint32_t)highest << shift);
    const vi zero_level = vi_all(has_zero ? 0 : -1);
    EACH_VECTOR(count, {
        vi code = vi_load(codes + i, lanes);
        vi level = vi_min(code >> 1, vi_all(highest));
        vi rung = (vi)(((vu)level << (uint32_t)shift) + lowest);
        put_values(to, i, with_sign((vf)(rung & (level > zero_level)), code), lanes);
    });
}

INLINE void values_of_powers(ectl_shape shape, ectl_rungs *table, const int32_t *codes,
                             size_t count, values_target to) {
    const int32_t bottom = ectl_bottom_of(ECTL_VALUES_POWERS, shape);
    const int32_t highest = shape.top - bottom;
    const float *rungs = ectl_rungs_from(table, (size_t)bottom, (size_t)shape.top);
    const int32_t shift = shift_between_rungs(table->ladder.base);
    const bool has_zero = shape.has_zero || bottom == 0;
    if (shift && highest > 0 && rungs[has_zero] > 0x1p-126F &&
        ectl_key_of(rungs[highest]) < ECTL_KEY_INFINITY)
        shift_to_powers(shift, rungs[highest], highest, has_zero, codes, count, to);
    else if (highest < NEAR)
        look_up_powers(NEAR, rungs, highest, has_zero, codes, count, to);
    else
        look_up_powers(highest + 1, rungs, highest, has_zero, codes, count, to);
}

INLINE void values_of_steps(ectl_shape shape, float step, const int32_t *codes, size_t count,
                            values_target to) {
    const int32_t bottom = ectl_bottom_of(ECTL_VALUES_STEPS, shape);
    EACH_VECTOR(count, {
        vi code = vi_load(codes + i, lanes);
        vf magnitude = step * __builtin_convertvector((code >> 1) + bottom, vf);
        put_values(to, i, with_sign(magnitude, code), lanes);
    });
}

#endif
