#ifndef ECTL_KERNELS_PEAK_H
#define ECTL_KERNELS_PEAK_H

#include "kernels/dtypes.h"

/* Two maxima in turn, so that each waits less for the one before. */
INLINE vi peak_of(ectl_dtype dtype, const void *data, size_t count) {
    vi even = {};
    vi odd = {};
    EACH_VECTOR(count, {
        prefetch(data, i * ectl_dtype_size(dtype) + PREFETCH_BYTES);
        vi largest = vi_max(even, vf_keys(load_as_float(data, dtype, i, lanes)));
        even = odd;
        odd = largest;
    });
    return vi_max(even, odd);
}

/* The largest key. */
ROUTINE ectl_key peak(const void *data, ectl_dtype dtype, size_t count) {
    return vi_largest(BY_DTYPE(peak_of, dtype, data, count));
}

#endif
