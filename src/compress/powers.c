/* Rounding each entry to a power of the base: Definitions 7, 8 and 9. */
#include "compress/tiling.h"

/* The exponent of the largest power of the base that is at most 2^binades. */
static unsigned powers_within(double base, double binades) {
    return (unsigned)(binades / ectl_log2(base) + 1e-9);
}

/* The ladder runs from the smallest normal power to beyond any value. */
static unsigned top_level(double base) {
    return powers_within(base, 126) + powers_within(base, 124) + 2;
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_tiled_payload(dim, ECTL_VALUES_POWERS, ectl_code_width(top_level(spec->base)));
}

static ectl_quantiser quantiser(const ectl_spec *spec, uint64_t) {
    const double base = spec->base;
    return (ectl_quantiser){.kind = ECTL_TO_POWERS,
                            .ladder = {1 / ectl_whole_power(base, powers_within(base, 126)), base},
                            .levels = top_level(base),
                            .random = spec->family->random};
}

static ectl_constants unbiased_constants(const ectl_spec *spec, uint64_t) {
    ectl_constants constants = ectl_unbiased_constants((spec->base + 1 / spec->base + 2) / 4);
    constants.assumptions = ECTL_ASSUMPTION(5); /* no draw is off by more than the base */
    return constants;
}

static ectl_constants biased_constants(const ectl_spec *spec, uint64_t) {
    const double most_gain = 2 * spec->base / (spec->base + 1);
    const double least_gain = 2 / (spec->base + 1);
    ectl_constants constants =
        ectl_contractive_constants(most_gain * most_gain, least_gain, most_gain * least_gain);
    constants.poster.b = least_gain * least_gain / most_gain;
    return constants;
}

const ectl_family ectl_round_unbiased = {
    .item = {"round-unbiased", "round-unbiased:4",
             "each entry to one of the two nearest powers of the base, without bias"},
    .value = ECTL_BASE,
    .poster = {7, "yynynynyy"},
    .random = true,
    .constants = unbiased_constants,
    .largest_payload = largest_payload,
    .quantiser = quantiser,
    .encode = ectl_encode_tiles,
};

const ectl_family ectl_round_biased = {
    .item = {"round-biased", "round-biased:2", "each entry to the nearest power of the base"},
    .value = ECTL_BASE,
    .poster = {8, "yyyyyynyy"},
    .constants = biased_constants,
    .largest_payload = largest_payload,
    .quantiser = quantiser,
    .encode = ectl_encode_tiles,
};

const ectl_family ectl_natural = {
    .item = {"natural", "natural", "round-unbiased in base 2"},
    .poster = {9, "yyyynynyy"},
    .random = true,
    .constants = unbiased_constants,
    .largest_payload = largest_payload,
    .quantiser = quantiser,
    .encode = ectl_encode_tiles,
};
