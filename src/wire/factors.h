/* Decodes the panels of a low-rank payload. */
#ifndef ECTL_WIRE_FACTORS_H
#define ECTL_WIRE_FACTORS_H

#include "wire/panels.h"

/* A layer starts with its rank, and a bf16 weight for each product. The codes follow. */
ECTL_INLINE size_t ectl_layer_codes_at(size_t rank) {
    return 1 + 2 * rank;
}

ECTL_INLINE float ectl_weight_of(const uint8_t *layer, size_t product) {
    uint16_t half;
    memcpy(&half, layer + ectl_layer_codes_at(product), sizeof half);
    const uint32_t bits = (uint32_t)half << 16;
    float weight;
    memcpy(&weight, &bits, sizeof weight);
    return weight;
}

/* Any codes decode, so only ranks and weights can be wrong. */
bool ectl_panels_are_sound(const ectl_payload *payload, ectl_key *peak);

/* first += first_factor m, and the same for the second, where they are not NULL. */
typedef struct {
    void *first;
    float first_factor;
    void *second;
    float second_factor;
} ectl_targets;

/* The targets start at the panel, and have their rows that far apart. */
void ectl_panel_add(const ectl_kernels *kernels, const ectl_payload *payload,
                    const ectl_panel *panel, ectl_targets targets, size_t stride);

/* The targets start at the range. Each panel that it touches is decoded whole, and the walk
 * moves on to the last. */
void ectl_panels_add(const ectl_kernels *kernels, ectl_panel_walk *walk, ectl_range range,
                     ectl_targets targets);

#endif
