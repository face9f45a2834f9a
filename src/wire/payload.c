#include "wire/payload.h"

#include "econtrol.h"
#include "wire/panels.h"
#include "wire/tiles.h"

constexpr int FEWEST_PER_LEAF = 16; /* on average; that keeps the counts to a 64th of the values */

ectl_payload ectl_dense_payload(uint64_t dim) {
    return (ectl_payload){
        .encoding = ECTL_DENSE, .dim = dim, .count = dim, .width = 32, .size = dim * sizeof(float)};
}

ectl_payload ectl_low_rank_payload(uint64_t dim) {
    return (ectl_payload){.encoding = ECTL_LOW_RANK, .dim = dim, .count = dim};
}

ectl_payload ectl_rounded_sparse_payload(uint64_t dim, uint64_t count, unsigned width) {
    return ectl_with_indices((ectl_payload){.encoding = ECTL_SPARSE,
                                            .format = ECTL_VALUES_POWERS,
                                            .dim = dim,
                                            .count = count,
                                            .width = width,
                                            .values_at = sizeof(ectl_ladder) + 1});
}

ectl_payload ectl_seeded_payload(uint64_t dim, uint64_t count) {
    ectl_payload payload = {.encoding = ECTL_SEEDED,
                            .dim = dim,
                            .count = count,
                            .width = 32,
                            .directory_at = sizeof payload.seed};
    while (payload.low_bits < ECTL_MAX_LOW_BITS &&
           count << payload.low_bits < FEWEST_PER_LEAF * dim)
        payload.low_bits++;
    payload.values_at = payload.directory_at + ectl_leaf_count(&payload);
    payload.size = ectl_values_after(&payload, count);
    return payload;
}

ectl_payload ectl_tiled_payload(uint64_t dim, ectl_value_format format, unsigned width) {
    ectl_payload payload = {
        .encoding = ECTL_TILED,
        .format = format,
        .dim = dim,
        .count = dim,
        .width = width,
        .directory_at = format == ECTL_VALUES_POWERS ? sizeof(ectl_ladder) : sizeof(float),
    };
    payload.values_at =
        payload.directory_at + ectl_ceil_div(dim, ECTL_TILE) * ectl_shape_size(format);
    payload.size = ectl_values_after(&payload, dim);
    return payload;
}

size_t ectl_index_size(const ectl_payload *payload) {
    if (payload->encoding == ECTL_SPARSE)
        return payload->size - payload->lows_at;
    return payload->encoding == ECTL_SEEDED ? payload->values_at : 0;
}

void ectl_payload_write_preamble(const ectl_payload *payload, uint8_t *target) {
    if (payload->encoding == ECTL_SEEDED)
        memcpy(target, &payload->seed, sizeof payload->seed);
    if (payload->format == ECTL_VALUES_STEPS)
        *(ectl_loose_float *)target = (float)payload->ladder.lowest;
    if (payload->format == ECTL_VALUES_POWERS)
        memcpy(target, &payload->ladder, sizeof payload->ladder);
    if (payload->format == ECTL_VALUES_POWERS && payload->encoding == ECTL_SPARSE)
        target[sizeof payload->ladder] = (uint8_t)payload->width;
}

static const char *read_preamble(ectl_payload *payload) {
    ectl_ladder *ladder = &payload->ladder;
    if (payload->encoding == ECTL_SEEDED)
        memcpy(&payload->seed, payload->data, sizeof payload->seed);
    if (payload->format == ECTL_VALUES_STEPS)
        ladder->lowest = *(const ectl_loose_float *)payload->data;
    if (payload->format == ECTL_VALUES_POWERS) {
        memcpy(ladder, payload->data, sizeof *ladder);
        if (!(ladder->base >= ECTL_SMALLEST_BASE && ladder->base <= ECTL_LARGEST_BASE))
            return "base";
    }
    return ladder->lowest >= 0 && isfinite(ladder->lowest) ? nullptr : "lowest level";
}

static const char *kind_fault(const ectl_payload *payload) {
    const bool listed = ectl_lists_entries(payload->encoding);
    const ectl_value_format format = payload->format;
    if (payload->encoding >= ECTL_ENCODINGS)
        return "encoding";
    if (payload->encoding == ECTL_TILED
            ? format != ECTL_VALUES_POWERS && format != ECTL_VALUES_STEPS
            : format > (payload->encoding == ECTL_SPARSE ? ECTL_VALUES_POWERS : ECTL_VALUES_FP32))
        return "value format";
    if (payload->count > (listed ? ectl_min(payload->dim, ECTL_MAX_KEPT) : 0) ||
        (payload->count == 0 && listed &&
         (payload->encoding == ECTL_SEEDED || format == ECTL_VALUES_POWERS)))
        return "number of entries";
    return nullptr;
}

static ectl_payload laid_out(const ectl_payload *kind, size_t available) {
    if (kind->encoding == ECTL_DENSE)
        return ectl_dense_payload(kind->dim);
    if (kind->encoding == ECTL_LOW_RANK)
        return ectl_low_rank_payload(kind->dim);
    if (kind->encoding == ECTL_SEEDED)
        return ectl_seeded_payload(kind->dim, kind->count);
    if (kind->encoding == ECTL_TILED)
        return ectl_tiled_payload(kind->dim, kind->format, 0);
    if (kind->format != ECTL_VALUES_POWERS)
        return ectl_sparse_payload(kind->dim, kind->count, kind->format);
    unsigned width = available > sizeof(ectl_ladder) ? kind->data[sizeof(ectl_ladder)] : 1;
    return ectl_rounded_sparse_payload(kind->dim, kind->count, width);
}

const char *ectl_payload_open(ectl_payload *payload, size_t available) {
    const char *fault = kind_fault(payload);
    if (fault)
        return fault;
    const uint8_t *data = payload->data;
    *payload = laid_out(payload, available);
    payload->data = data;
    if (payload->encoding == ECTL_LOW_RANK)
        return ectl_panels_open(payload, available);
    if (payload->values_at > available)
        return nullptr;
    if (payload->encoding == ECTL_TILED)
        payload->size = ectl_tiles_end(payload);
    else if (payload->format == ECTL_VALUES_POWERS &&
             (payload->width == 0 || payload->width > ECTL_LEVEL_BITS + 1))
        return "width";
    return read_preamble(payload);
}
