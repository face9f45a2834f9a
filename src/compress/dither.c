/* Definitions 10 and 11. The norm must be known first, so they read the vector twice. */
#include "compress/dither.h"

#include <float.h>

#include "base/memory.h"
#include "compress/norms.h"
#include "compress/tiling.h"

double ectl_dither_growth(const ectl_spec *spec, uint64_t count) {
    const double below_lowest = ectl_power((double)count, 1 / fmin(spec->norm, 2)) /
                                ectl_whole_power(spec->base, spec->levels - 1);
    return (spec->base + 1 / spec->base + 2) / 4 + below_lowest * fmin(1, below_lowest);
}

bool ectl_dither_prepare(const ectl_spec *spec, double norm, ectl_step *step, ectl_rounding *how) {
    if (step->alarms & ECTL_GRADIENT_TOO_LARGE || norm < (double)FLT_MIN)
        return false;
    ectl_ladder ladder = {norm, spec->base};
    unsigned top = 1;
    for (; top < spec->levels && ladder.lowest / ladder.base >= (double)FLT_MIN; top++)
        ladder.lowest /= ladder.base;
    ectl_step_check_output(step, ladder.lowest);
    *how = ectl_rounding_to_powers(ladder, top, step);
    return true;
}

static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    return ectl_unbiased_constants(ectl_dither_growth(spec, dim));
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_tiled_payload(dim, ECTL_VALUES_POWERS, ectl_code_width(spec->levels));
}

static ectl_payload encode(const ectl_spec *spec, void *tile_norms, ectl_step *step,
                           uint8_t *target) {
    ectl_tiling job = {.step = step,
                       .mode = ECTL_REPLAY,
                       .round = step->machine.kernels->round_to_powers,
                       .payload = largest_payload(spec, step->dim),
                       .target = target};
    if (!ectl_dither_prepare(spec, ectl_advance_for_norm(step, spec->norm, tile_norms), step,
                             &job.how))
        return ectl_empty_payload(step->dim);
    ectl_tiling_run(&job);
    return ectl_tiling_finish(&job, job.how.ladder);
}

const ectl_family ectl_dither_exp = {
    .item = {"dither-exp", "dither-exp:7,base=4,norm=inf",
             "each entry, without bias, to 0 or one of that many levels, which fall from the "
             "vector's norm by the base"},
    .value = ECTL_LEVELS,
    .options = 1 << ECTL_BASE | 1 << ECTL_NORM,
    .poster = {10, "yyyynynyy"},
    .random = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = encode,
};

const ectl_family ectl_dither_natural = {
    .item = {"dither-natural", "dither-natural:15", "dither-exp in base 2"},
    .value = ECTL_LEVELS,
    .options = 1 << ECTL_NORM,
    .poster = {11, "yyyynynyy"},
    .random = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = encode,
};
