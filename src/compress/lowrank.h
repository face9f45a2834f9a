#ifndef ECTL_COMPRESS_LOWRANK_H
#define ECTL_COMPRESS_LOWRANK_H

#include "compress/compressor.h"

/* Every payload's sizes. Its directory, of `values_at` bytes, is written unless that is NULL. */
ectl_payload ectl_lowrank_layout(const ectl_spec *spec, uint64_t dim, uint8_t *directory);

#endif
