/* Exponential dithering: rounding without bias onto 0, N / base^(levels - 1), ..., N / base, N. */
#ifndef ECTL_COMPRESS_DITHER_H
#define ECTL_COMPRESS_DITHER_H

#include "compress/compressor.h"

/* H: the most by which dithering `count` values multiplies their mean squared norm. */
double ectl_dither_growth(const ectl_spec *spec, uint64_t count);

ectl_quantiser ectl_dithering(const ectl_spec *spec, uint64_t dim);

#endif
