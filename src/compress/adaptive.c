/* Adaptive random sparsification, Definition 6: a tile is drawn by its 1-norm, and then an entry.
 */
#include "base/memory.h"
#include "compress/norms.h"
#include "wire/writer.h"

static ectl_constants constants(const ectl_spec *, uint64_t dim) {
    return ectl_contractive_constants(1, 1 / (double)dim, 1 / (double)dim);
}

static ectl_payload largest_payload(const ectl_spec *, uint64_t dim) {
    return ectl_sparse_payload(dim, 1, ECTL_VALUES_FP32);
}

/* An index with probability in proportion to its weight. Some weight must be above 0. */
static size_t pick(const double *weights, size_t count, uint64_t wide_number) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    const double aim = total * (((double)(wide_number >> 11) + 1) * 0x1p-53);
    size_t picked = 0;
    for (double sum = weights[0]; sum < aim && picked + 1 < count;)
        sum += weights[++picked];
    return picked;
}

static ectl_payload write_entry(const ectl_step *step, size_t index, float value, uint8_t *target) {
    uint64_t staged_highs[(ECTL_MAX_DIM >> ECTL_MAX_LOW_BITS) / 64 + 8];
    ectl_draft draft = {.kernels = step->machine.kernels,
                        .payload = largest_payload(nullptr, step->dim),
                        .target = target,
                        .staged_highs = staged_highs,
                        .writers = 1};
    ectl_writer writer;
    ectl_draft_begin(&draft);
    ectl_writer_open(&writer, &draft, 0, (ectl_range){0, 1});
    ectl_writer_feed(&writer, index, (ectl_entries){&value, &(uint16_t){}}, 1);
    ectl_draft_finish(&draft);
    return draft.payload;
}

static ectl_payload encode(const ectl_spec *, void *tile_norms, ectl_step *step, uint8_t *target) {
    if (ectl_advance_for_norm(step, 1, tile_norms) == 0 || step->alarms & ECTL_GRADIENT_TOO_LARGE)
        return ectl_empty_payload(step->dim);
    uint32_t numbers[ECTL_DRAWN];
    step->machine.kernels->draw((ectl_stream){step->seed, 0}, 0, 1, numbers);
    const size_t tiles = ectl_ceil_div(step->dim, ECTL_TILE);
    const size_t begin = ECTL_TILE * pick(tile_norms, tiles, ectl_wide_number(numbers, 0));
    const size_t count = ectl_min(ECTL_TILE, step->dim - begin);

    float v[ECTL_TILE];
    double magnitudes[ECTL_TILE] = {};
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, step, ECTL_REPLAY);
    ectl_sweep_read(&sweep, begin, begin + count, v);
    for (size_t i = 0; i < count; i++)
        magnitudes[i] = fabsf(v[i]);
    const size_t entry = pick(magnitudes, count, ectl_wide_number(numbers, 1));
    if (ectl_key_of(v[entry]) <= ECTL_KEY_NEGLIGIBLE)
        return ectl_empty_payload(step->dim);
    return write_entry(step, begin + entry, v[entry], target);
}

const ectl_family ectl_adaptive = {
    .item = {"adaptive", "adaptive", "one entry, drawn in proportion to its magnitude"},
    .poster = {6, "yyyynynyy"},
    .random = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = ectl_tile_norms_create,
    .destroy = ectl_release,
    .encode = encode,
};
