/* Fits one panel into its bytes. */
#ifndef ECTL_COMPRESS_PANEL_ENCODER_H
#define ECTL_COMPRESS_PANEL_ENCODER_H

#include "compress/subspace.h"

/* A small panel touches little of it. */
typedef struct {
    _Alignas(64) float values[ECTL_PANEL_ENTRIES];
    ectl_subspace found;
    _Alignas(64) int32_t codes[ECTL_PANEL_LONG_SIDE];
    uint8_t bytes[ECTL_LAYER_BYTES + sizeof(uint64_t)];
} ectl_panel_encoder;

/* The panel's rows are in `values`, end to end, and do not last. */
void ectl_encode_panel(ectl_panel_encoder *encoder, const ectl_kernels *kernels,
                       const ectl_panel *panel, ectl_stream stream, double scale, uint8_t *target);

#endif
