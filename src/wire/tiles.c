#include "wire/tiles.h"

static size_t count_at(const ectl_payload *payload, ectl_cursor cursor) {
    return ectl_min(ECTL_TILE, payload->dim - cursor.entry);
}

static ectl_cursor after(const ectl_payload *payload, ectl_cursor cursor) {
    size_t size =
        ectl_tile_size(count_at(payload, cursor), ectl_shape_of(payload, cursor.entry).width);
    return (ectl_cursor){cursor.entry + ECTL_TILE, cursor.place + size};
}

size_t ectl_tiles_end(const ectl_payload *payload) {
    const size_t stride = ectl_shape_size(payload->format);
    const size_t last = (payload->dim - 1) / ECTL_TILE;
    size_t widths = 0;
    for (size_t tile = 0; tile < last; tile++)
        widths += payload->data[payload->directory_at + tile * stride] % ECTL_HAS_ZERO;
    return payload->values_at +
           after(payload, (ectl_cursor){last * ECTL_TILE, widths * ectl_tile_size(ECTL_TILE, 1)})
               .place;
}

static const uint8_t *codes_at(const ectl_payload *payload, ectl_cursor cursor) {
    return payload->data + payload->values_at + cursor.place;
}

/* What no tile's shape exceeds. */
static ectl_shape largest_shape(const ectl_payload *payload) {
    ectl_shape largest = {};
    for (size_t entry = 0; entry < payload->dim; entry += ECTL_TILE) {
        const ectl_shape shape = ectl_shape_of(payload, entry);
        largest.width = shape.width > largest.width ? shape.width : largest.width;
        largest.top = shape.top > largest.top ? shape.top : largest.top;
    }
    return largest;
}

bool ectl_tiles_are_sound(const ectl_kernels *kernels, const ectl_payload *payload,
                          ectl_key *peak) {
    const ectl_shape largest = largest_shape(payload);
    *peak = ectl_peak_of_levels(payload, largest);
    if (payload->format == ECTL_VALUES_POWERS)
        return largest.width <= 1 + ECTL_LEVEL_BITS && largest.top < ECTL_MAX_LEVELS;
    for (ectl_cursor at = {0, 0}; largest.width > 1 + ECTL_STEP_BITS && at.entry < payload->dim;
         at = after(payload, at)) {
        const unsigned width = ectl_shape_of(payload, at.entry).width;
        if (width == ECTL_RAW_WIDTH) {
            ectl_key key = kernels->peak(codes_at(payload, at), ECTL_FP32, count_at(payload, at));
            *peak = key > *peak ? key : *peak;
        } else if (width > 1 + ECTL_STEP_BITS) {
            return false;
        }
    }
    return true;
}

ectl_range ectl_tile_decode(const ectl_kernels *kernels, const ectl_payload *payload,
                            ectl_cursor *cursor, ectl_rungs *rungs, uint64_t index, float *values,
                            bool past_cache) {
    while (cursor->entry + ECTL_TILE <= index)
        *cursor = after(payload, *cursor);
    const size_t count = count_at(payload, *cursor);
    kernels->unpack_tile(payload->format, ectl_shape_of(payload, index), codes_at(payload, *cursor),
                         count, rungs, values, past_cache);
    return (ectl_range){cursor->entry, cursor->entry + count};
}
