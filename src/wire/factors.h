/* Decodes the panels of a low-rank payload. */
#ifndef ECTL_WIRE_FACTORS_H
#define ECTL_WIRE_FACTORS_H

#include "wire/panels.h"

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
