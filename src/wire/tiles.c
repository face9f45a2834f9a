#include "wire/tiles.h"

enum { HAS_ZERO = 0x80 };

static size_t shape_at(const ectl_payload *payload, size_t tile) {
    return payload->directory_at + tile * ectl_shape_size(payload->format);
}

void ectl_shape_write(const ectl_payload *payload, size_t tile, ectl_shape shape, uint8_t *target) {
    uint8_t *bytes = target + shape_at(payload, tile);
    bytes[0] = (uint8_t)(shape.width | (shape.has_zero ? HAS_ZERO : 0));
    if (payload->format == ECTL_VALUES_POWERS)
        memcpy(bytes + 1, &(uint16_t){(uint16_t)shape.top}, sizeof(uint16_t));
}

static ectl_shape shape_of(const ectl_payload *payload, uint64_t entry) {
    const uint8_t *bytes = payload->data + shape_at(payload, entry / ECTL_TILE);
    return (ectl_shape){bytes[0] % HAS_ZERO, bytes[0] >= HAS_ZERO,
                        payload->format == ECTL_VALUES_POWERS ? bytes[1] | bytes[2] << 8 : 0};
}

static size_t count_at(const ectl_payload *payload, ectl_cursor cursor) {
    return ectl_min(ECTL_TILE, payload->dim - cursor.entry);
}

static ectl_cursor after(const ectl_payload *payload, ectl_cursor cursor) {
    size_t size = ectl_tile_size(count_at(payload, cursor), shape_of(payload, cursor.entry).width);
    return (ectl_cursor){cursor.entry + ECTL_TILE, cursor.place + size};
}

size_t ectl_tiles_end(const ectl_payload *payload) {
    const size_t stride = ectl_shape_size(payload->format);
    const size_t last = (payload->dim - 1) / ECTL_TILE;
    size_t widths = 0;
    for (size_t tile = 0; tile < last; tile++)
        widths += payload->data[payload->directory_at + tile * stride] % HAS_ZERO;
    return payload->values_at +
           after(payload, (ectl_cursor){last * ECTL_TILE, widths * ectl_tile_size(ECTL_TILE, 1)})
               .place;
}

static const uint8_t *codes_at(const ectl_payload *payload, ectl_cursor cursor) {
    return payload->data + payload->values_at + cursor.place;
}

/* What no tile's shape exceeds. */
static ectl_shape largest_shape(const ectl_payload *payload) {
    ectl_shape largest = {0};
    for (size_t entry = 0; entry < payload->dim; entry += ECTL_TILE) {
        const ectl_shape shape = shape_of(payload, entry);
        largest.width = shape.width > largest.width ? shape.width : largest.width;
        largest.top = shape.top > largest.top ? shape.top : largest.top;
    }
    return largest;
}

static ectl_key peak_of_steps(const ectl_payload *payload, unsigned width) {
    return ectl_key_of((float)payload->ladder.lowest * ldexpf(1, (int)width - 1));
}

bool ectl_tiles_are_sound(const ectl_kernels *kernels, const ectl_payload *payload,
                          ectl_key *peak) {
    const ectl_shape largest = largest_shape(payload);
    if (payload->format == ECTL_VALUES_POWERS) {
        *peak = ectl_key_of(ectl_rung(payload->ladder, (size_t)largest.top));
        return largest.width <= 1 + ECTL_LEVEL_BITS && largest.top < ECTL_MAX_LEVELS;
    }
    *peak = peak_of_steps(payload, (unsigned)ectl_min(largest.width, 1 + ECTL_STEP_BITS));
    for (ectl_cursor at = {0, 0}; largest.width > 1 + ECTL_STEP_BITS && at.entry < payload->dim;
         at = after(payload, at)) {
        const unsigned width = shape_of(payload, at.entry).width;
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
                            ectl_cursor *cursor, ectl_rungs *rungs, uint64_t index, float *values) {
    while (cursor->entry + ECTL_TILE <= index)
        *cursor = after(payload, *cursor);
    const size_t count = count_at(payload, *cursor);
    kernels->unpack_tile(payload->format, shape_of(payload, index), codes_at(payload, *cursor),
                         count, rungs, values);
    return (ectl_range){cursor->entry, cursor->entry + count};
}
