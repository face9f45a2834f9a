/* The signs, times one magnitude: Definitions 16 and 17. A tile with a zero needs a second bit. */
#include "base/memory.h"
#include "compress/norms.h"
#include "compress/tiling.h"

static ectl_payload largest_payload(const ectl_spec *, uint64_t dim) {
    return ectl_tiled_payload(dim, ECTL_VALUES_STEPS, ectl_code_width(1));
}

static ectl_quantiser quantiser(const ectl_spec *spec, uint64_t dim) {
    const bool mean = spec->family == &ectl_sign;
    return (ectl_quantiser){
        .kind = ECTL_TO_SIGNS, .ladder.lowest = mean ? 1 / (double)dim : 1, .p = mean ? 1 : 2};
}

static ectl_constants norm_constants(const ectl_spec *, uint64_t dim) {
    ectl_constants constants = ectl_unbiased_constants((double)dim); /* whose moments it shares */
    constants.unbiased = false;
    return constants;
}

static ectl_constants mean_constants(const ectl_spec *, uint64_t dim) {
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
    .quantiser = quantiser,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = ectl_encode_tiles,
};

const ectl_family ectl_sign = {
    .item = {"sign", "sign", "the signs, times the mean magnitude"},
    .poster = {17, "?yyyyynyy"},
    .constants = mean_constants,
    .largest_payload = largest_payload,
    .quantiser = quantiser,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = ectl_encode_tiles,
};
