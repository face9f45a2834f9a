/* What the compressors that round every entry share: the walk that writes a tiled payload. */
#ifndef ECTL_COMPRESS_TILING_H
#define ECTL_COMPRESS_TILING_H

#include "compress/compressor.h"

/* The `encode` of a family that has a `quantiser`. One with a norm needs ectl_tile_norms_create().
 */
ectl_payload ectl_encode_tiles(const ectl_spec *spec, void *tile_norms, ectl_step *step,
                               uint8_t *target);

#endif
