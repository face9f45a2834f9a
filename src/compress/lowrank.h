#ifndef ECTL_COMPRESS_LOWRANK_H
#define ECTL_COMPRESS_LOWRANK_H

#include "compress/compressor.h"

/* Every payload's sizes. Its directory, of `values_at` bytes, is written unless that is NULL. */
ectl_payload ectl_lowrank_layout(const ectl_spec *spec, uint64_t dim, uint8_t *directory);

ECTL_INLINE ectl_panel_job ectl_job_of_panel(const ectl_panel *panel, uint64_t seed, size_t number,
                                             double scale) {
    return (ectl_panel_job){panel->rows,
                            panel->columns,
                            panel->layering.layers,
                            panel->layering.size,
                            ectl_panel_seed(seed, number),
                            scale};
}

#endif
