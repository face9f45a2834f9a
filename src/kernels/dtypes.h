/* Access to the caller's arrays, whatever their element type. */
#ifndef ECTL_KERNELS_DTYPES_H
#define ECTL_KERNELS_DTYPES_H

#include "kernels/kernels.h"

INLINE vf widened(ectl_dtype dtype, vi bits) {
    return dtype == ECTL_BF16 ? vf_from_bf16(bits) : vf_from_fp16(bits);
}

INLINE vi narrowed(ectl_dtype dtype, vf x) {
    return dtype == ECTL_BF16 ? vf_to_bf16(x) : vf_to_fp16(x);
}

INLINE vf load_as_float(const void *array, ectl_dtype dtype, size_t i, size_t lanes) {
    const char *source = (const char *)array + i * ectl_dtype_size(dtype);
    return dtype == ECTL_FP32 ? vf_load(source, lanes)
                              : widened(dtype, vi_load_narrow(source, lanes));
}

INLINE void store_as(void *array, ectl_dtype dtype, size_t i, vf x, size_t lanes) {
    char *target = (char *)array + i * ectl_dtype_size(dtype);
    if (dtype == ECTL_FP32)
        vf_store(target, x, lanes);
    else
        vi_store_narrow(target, narrowed(dtype, x), lanes);
}

/* Where decoded values go. base/past_cache.h says which places suit the second way. */
typedef struct {
    float *values;
    bool past_cache;
} values_target;

INLINE void put_values(values_target to, size_t i, vf x, size_t lanes) {
    if (to.past_cache && lanes == LANES) {
        vi_store_past_cache(to.values + i, (vi)x);
        return;
    }
    prefetch(to.values + i, PREFETCH_BYTES);
    vf_store(to.values + i, x, lanes);
}

/* Calls an inline function with its first argument a constant, so each type gets its own loop. */
#define BY_DTYPE(function, dtype, ...)                                                             \
    ((dtype) == ECTL_FP32   ? function(ECTL_FP32, __VA_ARGS__)                                     \
     : (dtype) == ECTL_BF16 ? function(ECTL_BF16, __VA_ARGS__)                                     \
                            : function(ECTL_FP16, __VA_ARGS__))

#endif
