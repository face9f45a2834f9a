/* The signs, times one magnitude: Definitions 16 and 17. A tile with a zero needs a second bit. */
#include "base/memory.h"
#include "compress/norms.h"
#include "compress/tiling.h"

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    (void)spec;
    return ectl_tiled_payload(dim, ECTL_VALUES_STEPS, ectl_code_width(1));
}

static ectl_payload encode(const ectl_spec *spec, void *tile_norms, ectl_step *step,
                           uint8_t *target) {
    const bool mean = spec->family == &ectl_sign;
    ectl_tiling job = {.step = step,
                       .mode = ECTL_ADVANCE,
                       .round = step->machine.kernels->round_to_signs,
                       .tile_norms = tile_norms,
                       .p = mean ? 1 : 2,
                       .payload = largest_payload(spec, step->dim),
                       .target = target};
    ectl_tiling_run(&job);
    const double norm = ectl_join_norms(tile_norms, ectl_ceil_div(step->dim, ECTL_TILE), job.p);
    return ectl_tiling_finish(&job,
                              (ectl_ladder){.lowest = mean ? norm / (double)step->dim : norm});
}

static ectl_constants norm_constants(const ectl_spec *spec, uint64_t dim) {
    (void)spec;
    ectl_constants constants = ectl_unbiased_constants((double)dim); /* whose moments it shares */
    constants.unbiased = false;
    return constants;
}

static ectl_constants mean_constants(const ectl_spec *spec, uint64_t dim) {
    (void)spec;
    const double share = 1 / (double)dim;
    ectl_constants constants = ectl_contractive_constants(1, share, share);
    constants.poster = (ectl_abc){.B = 4 - 2 * share, .b = share / 2};
    return constants;
}

const ectl_family ectl_dither_biased = {
    .item = {"dither-biased", "dither-biased", "the signs, times the vector's 2-norm"},
    .poster = {16, "?ynnynnyy"},
    .constants = norm_constants,
    .largest_payload = largest_payload,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = encode,
};

const ectl_family ectl_sign = {
    .item = {"sign", "sign", "the signs, times the mean magnitude"},
    .poster = {17, "?yyyyynyy"},
    .constants = mean_constants,
    .largest_payload = largest_payload,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = encode,
};
