/* A tiled payload: a directory of shapes, and then each tile's codes at the width that it needs. */
#ifndef ECTL_WIRE_TILES_H
#define ECTL_WIRE_TILES_H

#include "kernels/kernels.h"

static inline size_t ectl_shape_size(ectl_value_format format) {
    return format == ECTL_VALUES_POWERS ? 3 : 1;
}

void ectl_shape_write(const ectl_payload *payload, size_t tile, ectl_shape shape, uint8_t *target);

/* The size of the payload, from its directory. */
size_t ectl_tiles_end(const ectl_payload *payload);

/* Whether the shapes are valid. If so, no value's key exceeds `peak`. */
bool ectl_tiles_are_sound(const ectl_kernels *kernels, const ectl_payload *payload, ectl_key *peak);

/*
 * Moves the cursor on to the tile that holds `index`, and decodes that tile. Returns the tile's
 * part of the vector.
 */
ectl_range ectl_tile_decode(const ectl_kernels *kernels, const ectl_payload *payload,
                            ectl_cursor *cursor, ectl_rungs *rungs, uint64_t index, float *values);

#endif
