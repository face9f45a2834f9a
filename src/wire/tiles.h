/* A tiled payload: a directory of shapes, and then each tile's codes at the width that it needs. */
#ifndef ECTL_WIRE_TILES_H
#define ECTL_WIRE_TILES_H

#include "kernels/kernels.h"

constexpr int ECTL_HAS_ZERO = 0x80; /* added to the width */

ECTL_INLINE size_t ectl_shape_size(ectl_value_format format) {
    return format == ECTL_VALUES_POWERS ? 3 : 1;
}

ECTL_INLINE size_t ectl_shape_at(const ectl_payload *payload, uint64_t entry) {
    return payload->directory_at + entry / ECTL_TILE * ectl_shape_size(payload->format);
}

/* Of the tile that holds the entry, as is the next. */
ECTL_INLINE void ectl_shape_write(const ectl_payload *payload, uint64_t entry, ectl_shape shape,
                                  uint8_t *target) {
    uint8_t *bytes = target + ectl_shape_at(payload, entry);
    const uint16_t top = (uint16_t)shape.top;
    bytes[0] = (uint8_t)(shape.width | (shape.has_zero ? ECTL_HAS_ZERO : 0));
    if (payload->format == ECTL_VALUES_POWERS)
        memcpy(bytes + 1, &top, sizeof top);
}

ECTL_INLINE ectl_shape ectl_shape_of(const ectl_payload *payload, uint64_t entry) {
    const uint8_t *bytes = payload->data + ectl_shape_at(payload, entry);
    return (ectl_shape){(unsigned)bytes[0] % ECTL_HAS_ZERO, bytes[0] >= ECTL_HAS_ZERO,
                        payload->format == ECTL_VALUES_POWERS ? bytes[1] | bytes[2] << 8 : 0};
}

/* Bounds the keys in tiles that are no wider or higher than that shape, and not plain floats. */
ECTL_INLINE ectl_key ectl_peak_of_levels(const ectl_payload *payload, ectl_shape largest) {
    if (payload->format == ECTL_VALUES_POWERS)
        return ectl_key_of(ectl_rung(payload->ladder, (size_t)largest.top));
    const size_t width = ectl_min(largest.width, 1 + ECTL_STEP_BITS);
    return ectl_key_of((float)payload->ladder.lowest * ((float)(1U << width) / 2));
}

/* The size of the payload, from its directory. */
size_t ectl_tiles_end(const ectl_payload *payload);

/* Whether the shapes are valid. If so, no value's key exceeds `peak`. */
bool ectl_tiles_are_sound(const ectl_kernels *kernels, const ectl_payload *payload, ectl_key *peak);

/*
 * Moves the cursor on to the tile that holds `index`, and decodes that tile. Returns the tile's
 * part of the vector.
 */
ectl_range ectl_tile_decode(const ectl_kernels *kernels, const ectl_payload *payload,
                            ectl_cursor *cursor, ectl_rungs *rungs, uint64_t index, float *values,
                            bool past_cache);

#endif
