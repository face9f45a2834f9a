/*
 * A seeded payload. The vector is cut into leaves, and the payload says how many entries each one
 * keeps. Which they are follows from the seed and the leaf's number, so any leaf decodes alone.
 */
#ifndef ECTL_WIRE_LEAVES_H
#define ECTL_WIRE_LEAVES_H

#include "kernels/kernels.h"

bool ectl_leaves_are_sound(const ectl_payload *payload);

/* Moves the cursor past the leaves that lie below `index`, but not past the last entry. */
void ectl_leaves_skip(const ectl_payload *payload, ectl_cursor *cursor, uint64_t index);

/* Lists the indices of the next few leaves, and moves on. `subsets` starts with no leaves. */
void ectl_leaves_next(const ectl_kernels *kernels, const ectl_payload *payload, ectl_cursor *cursor,
                      ectl_subsets *subsets, ectl_batch *batch);

#endif
