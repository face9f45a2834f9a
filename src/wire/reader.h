/* Decodes a payload from front to back, range by range. */
#ifndef ECTL_WIRE_READER_H
#define ECTL_WIRE_READER_H

#include "wire/panels.h"

typedef struct {
    ectl_batch batch;
    size_t used; /* entries of the batch */
    ectl_cursor cursor;
    const ectl_payload *payload;
    const ectl_kernels *kernels;
    union {
        ectl_rungs rungs;
        ectl_subsets subsets; /* if seeded */
        ectl_panel_walk walk; /* if low-rank */
    };
} ectl_reader;

/* Whether the payload can be read. If so, no value's key exceeds `peak`. */
bool ectl_payload_is_sound(const ectl_kernels *kernels, const ectl_payload *payload,
                           ectl_key *peak);

/* The payload must be sound, and outlive the reader. */
void ectl_reader_open(ectl_reader *reader, const ectl_kernels *kernels,
                      const ectl_payload *payload);

/*
 * Each range starts at or after the last one's end, and the targets start at the range. The first
 * does target += weight m. The second does e -= m and h += beta m, where those are not NULL.
 * The third does target = m.
 */
void ectl_reader_add(ectl_reader *reader, ectl_range range, float weight, float *target);
void ectl_reader_take_in(ectl_reader *reader, ectl_range range, void *e, void *h, float beta);
void ectl_reader_write(ectl_reader *reader, ectl_range range, float *target);

/* Adds a single range. */
void ectl_payload_add(const ectl_kernels *kernels, const ectl_payload *payload, ectl_range range,
                      float weight, float *target);

#endif
