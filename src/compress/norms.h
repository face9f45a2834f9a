/* The norm of the whole vector, from one norm per tile, so that threads do not change it. */
#ifndef ECTL_COMPRESS_NORMS_H
#define ECTL_COMPRESS_NORMS_H

#include "compress/compressor.h"

/* Working memory: a double for each tile. Free it with ectl_release(). */
void *ectl_tile_norms_create(const ectl_spec *spec, uint64_t dim, unsigned threads);

/* Advances the step, fills `tile_norms`, and returns the p-norm of v. */
double ectl_advance_for_norm(ectl_step *step, double p, double *tile_norms);

/* The p-norm of a vector whose pieces have these. */
double ectl_join_norms(const double *norms, size_t count, double p);

#endif
