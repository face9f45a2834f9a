/* Exponential dithering: rounding without bias onto 0, N / base^(levels - 1), ..., N / base, N. */
#ifndef ECTL_COMPRESS_DITHER_H
#define ECTL_COMPRESS_DITHER_H

#include "compress/compressor.h"

/* H: the most by which dithering `count` values multiplies their mean squared norm. */
double ectl_dither_growth(const ectl_spec *spec, uint64_t count);

/* For values whose norm is N. Returns false if nothing is to be sent. */
bool ectl_dither_prepare(const ectl_spec *spec, double norm, ectl_step *step, ectl_rounding *how);

#endif
