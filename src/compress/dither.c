/* Definitions 10 and 11. */
#include "compress/dither.h"

#include "base/memory.h"
#include "compress/norms.h"
#include "compress/tiling.h"

double ectl_dither_growth(const ectl_spec *spec, uint64_t count) {
    const double below_lowest = ectl_power((double)count, 1 / fmin(spec->norm, 2)) /
                                ectl_whole_power(spec->base, spec->levels - 1);
    return (spec->base + 1 / spec->base + 2) / 4 + below_lowest * fmin(1, below_lowest);
}

ectl_quantiser ectl_dithering(const ectl_spec *spec, uint64_t) {
    return (ectl_quantiser){.kind = ECTL_TO_POWERS_BELOW_NORM,
                            .ladder.base = spec->base,
                            .levels = spec->levels,
                            .p = spec->norm,
                            .random = true};
}

static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    return ectl_unbiased_constants(ectl_dither_growth(spec, dim));
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_tiled_payload(dim, ECTL_VALUES_POWERS, ectl_code_width(spec->levels));
}

/* The two differ only in whether the base can be chosen. */
#define DITHERING                                                                                  \
    .value = ECTL_LEVELS, .random = true, .constants = constants,                                  \
    .largest_payload = largest_payload, .quantiser = ectl_dithering,                               \
    .create = ectl_tile_norms_create, .destroy = ectl_release, .encode = ectl_encode_tiles

const ectl_family ectl_dither_exp = {
    .item = {"dither-exp", "dither-exp:7,base=4,norm=inf",
             "each entry, without bias, to 0 or one of that many levels, which fall from the "
             "vector's norm by the base"},
    .options = 1 << ECTL_BASE | 1 << ECTL_NORM,
    .poster = {10, "yyyynynyy"},
    DITHERING,
};

const ectl_family ectl_dither_natural = {
    .item = {"dither-natural", "dither-natural:15", "dither-exp in base 2"},
    .options = 1 << ECTL_NORM,
    .poster = {11, "yyyynynyy"},
    DITHERING,
};
