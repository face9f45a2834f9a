/* Scaled integer rounding: Definition 15. */
#include "compress/tiling.h"

static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    const double error = (double)dim / (4 * spec->size * spec->size);
    ectl_constants found = ectl_absolute_constants(
        (ectl_abc){.B = 2, .C = 2 * error, .b = 0.5, .c = error / 2}, error);
    found.poster.C *= 4;
    found.poster.c *= 4;
    return found;
}

static ectl_payload largest_payload(const ectl_spec *, uint64_t dim) {
    return ectl_tiled_payload(dim, ECTL_VALUES_STEPS, ECTL_RAW_WIDTH);
}

static ectl_quantiser quantiser(const ectl_spec *spec, uint64_t) {
    return (ectl_quantiser){.kind = ECTL_TO_STEPS, .ladder.lowest = 1 / spec->size};
}

const ectl_family ectl_round_int = {
    .item = {"round-int", "round-int:1000",
             "each entry to the nearest multiple of 1 / that number"},
    .value = ECTL_SIZE,
    .poster = {15, "?ynyyyyyy"},
    .constants = constants,
    .largest_payload = largest_payload,
    .quantiser = quantiser,
    .encode = ectl_encode_tiles,
};
