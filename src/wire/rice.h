/* A factor of a low-rank panel: small whole numbers in Rice codes. */
#ifndef ECTL_WIRE_RICE_H
#define ECTL_WIRE_RICE_H

#include "kernels/kernels.h"

/* The codes 0, 1, 2, 3... stand for the levels 0, 1, -1, 2... */
static inline int32_t ectl_level_of(int32_t code) {
    return (((code + 1) >> 1) ^ ((code & 1) - 1)) + 1 - (code & 1);
}

typedef struct {
    unsigned value_shift;
    unsigned gaps; /* 0: every code is sent; else runs of zeros are, with the shift `gaps - 1` */
    size_t bits;   /* the most that it takes */
} ectl_rice;

/* The shorter way to send them. */
ectl_rice ectl_rice_choose(const ectl_kernels *kernels, const int32_t *codes, size_t count,
                           ectl_code_sums sums);

/* The bits from `at` on must be zero, and 8 bytes past the last writable. Returns where it ends. */
size_t ectl_rice_write(ectl_rice how, const int32_t *codes, size_t count, uint8_t *bytes,
                       size_t at);

/* Writes `weight` times each level. Any bytes decode: those past the end count as all ones. */
size_t ectl_rice_read(ectl_bytes bytes, size_t at, float weight, float *values, size_t count);

#endif
