/* What the compressors that round every entry share: the walk that writes a tiled payload. */
#ifndef ECTL_COMPRESS_TILING_H
#define ECTL_COMPRESS_TILING_H

#include "compress/compressor.h"

typedef struct {
    ectl_step *step;
    ectl_sweep_mode mode;
    ectl_rounder *round;
    ectl_rounding how;
    double *tile_norms; /* optional: gets each tile's p-norm on the way */
    double p;
    ectl_payload payload; /* at its widest */
    uint8_t *target;
} ectl_tiling;

/* Rounds and packs each tile, and shrinks the payload to its true size. */
void ectl_tiling_run(ectl_tiling *job);

/* Completes the payload, whose levels are to stand for this ladder times the step's scale. */
ectl_payload ectl_tiling_finish(ectl_tiling *job, ectl_ladder ladder);

/* For rounding onto a ladder of powers, without bias if the step's random numbers are given. */
ectl_rounding ectl_rounding_to_powers(ectl_ladder ladder, unsigned top, const ectl_step *random);

#endif
