/*
 * The kept values of one batch, which starts at entry `first`. The narrow formats send a sign and a
 * level per value, for a magnitude of base + step * level. Kept values all lie above a threshold,
 * so no level is spent near zero.
 */
#include "kernels/dtypes.h"
#include "kernels/planes.h"
#include "kernels/rounding.h"

typedef struct {
    float base;
    float step;
} level_fit;

/* Means are summed as integers, which gives one result in any order and so on any vector width. */
constexpr int FIXED_ONE = 1 << 23;

INLINE float fixed_mean(int32_t sum, size_t count, float top) {
    return (float)((double)sum / ((double)count * (double)FIXED_ONE) * (double)top);
}

/* One level at the mean; or two, at the means of the values on either side of it. */
ROUTINE level_fit fit_means(const float *values, size_t count, float top, bool two,
                            int32_t *level) {
    vi sums = {};
    EACH_VECTOR(count, {
        vi fixed = __builtin_convertvector(
            (vf)vf_keys(vf_load(values + i, lanes)) / top * (float)FIXED_ONE, vi);
        vi_store(level + i, fixed, LANES);
        sums += fixed;
    });
    const int32_t sum = (int32_t)vu_sum((vu)sums);
    const int32_t split = two ? sum / (int32_t)count : FIXED_ONE;
    vi upper_sums = {};
    vi upper_counts = {};
    EACH_VECTOR(count, {
        vi fixed = vi_load(level + i, lanes);
        vi upper = fixed > split;
        upper_sums += fixed & upper;
        upper_counts -= upper;
        vi_store(level + i, upper & 1, LANES);
    });
    const int32_t upper_sum = (int32_t)vu_sum((vu)upper_sums);
    const size_t upper_count = vu_sum((vu)upper_counts);
    float base = fixed_mean(sum - upper_sum, count - upper_count, top);
    return (level_fit){base, upper_count ? fixed_mean(upper_sum, upper_count, top) - base : 0};
}

/* Even steps from the smallest magnitude to the largest. */
ROUTINE level_fit fit_range(const float *values, size_t count, float top, int32_t top_level,
                            int32_t *level) {
    const ectl_key bottom = least_reaching(values, count, INT32_MIN, 1);
    const float base = ectl_magnitude_of(bottom);
    const float range = top > base ? top - base : 1;
    EACH_VECTOR(count, {
        vf magnitude = (vf)vi_max(vf_keys(vf_load(values + i, lanes)), vi_all(bottom));
        vf steps = (magnitude - base) / range * (float)top_level + 0.5F;
        vi_store(level + i, __builtin_convertvector(steps, vi), LANES);
    });
    return (level_fit){base, (top - base) / (float)top_level};
}

ROUTINE void pack_levels(ectl_value_format format, const float *values, size_t count,
                         uint8_t *target) {
    const unsigned width = ectl_value_bits(format);
    SCRATCH(int32_t, code, ECTL_BATCH);
    const float top = ectl_magnitude_of(peak(values, ECTL_FP32, count));
    level_fit fit = width <= 2 ? fit_means(values, count, top, width == 2, code)
                               : fit_range(values, count, top, (1 << (width - 1)) - 1, code);
    EACH_VECTOR(count,
                vi_store(code + i,
                         signed_code(vi_load(code + i, LANES), vf_load(values + i, lanes)), LANES));
    memcpy(target, &fit, ectl_fit_size(format));
    pack_planes(code, count, width, target + ectl_fit_size(format));
}

ROUTINE void unpack_levels(ectl_value_format format, const uint8_t *source, float *values,
                           size_t count) {
    level_fit fit = {0, 0};
    SCRATCH(int32_t, code, ECTL_BATCH);
    memcpy(&fit, source, ectl_fit_size(format));
    unpack_planes(source + ectl_fit_size(format), count, ectl_value_bits(format), code);
    EACH_VECTOR(count, {
        vi codes = vi_load(code + i, LANES);
        vf magnitude = fit.base + fit.step * __builtin_convertvector(codes >> 1, vf);
        vf_store(values + i, with_sign(magnitude, codes), lanes);
    });
}

INLINE void pack_floats(ectl_dtype dtype, const float *values, size_t count, uint8_t *target) {
    EACH_VECTOR(count, {
        prefetch(target, i * ectl_dtype_size(dtype) + PREFETCH_BYTES);
        store_as(target, dtype, i, vf_load(values + i, lanes), lanes);
    });
}

INLINE void unpack_floats(ectl_dtype dtype, const uint8_t *source, float *values, size_t count) {
    EACH_VECTOR(count, {
        prefetch(source, (i + (size_t)2 * ECTL_BATCH) * ectl_dtype_size(dtype));
        vf_store(values + i, load_as_float(source, dtype, i, lanes), LANES);
    });
}

ROUTINE void pack_powers(unsigned width, const ectl_rounding *how, ectl_rungs *table, size_t first,
                         const float *values, size_t count, uint8_t *target) {
    SCRATCH(int32_t, code, ECTL_BATCH);
    const ectl_piece piece = {values, count, first, code, {values, 0}};
    round_to_powers(how, table, &piece);
    pack_planes(code, count, width, target);
}

ROUTINE void unpack_powers(unsigned width, const uint8_t *source, ectl_rungs *table, float *values,
                           size_t count) {
    SCRATCH(int32_t, code, ECTL_BATCH);
    unpack_planes(source, count, width, code);
    const values_target to = {values, false};
    values_of_powers((ectl_shape){width, true, (1 << width) / 2 - 1}, table, code, count, to);
}

/* In any format but powers. The values are finite and not zero. `target` is the payload's start. */
ROUTINE void pack_plain_values(const ectl_payload *payload, size_t first, size_t count,
                               const float *values, uint8_t *target) {
    target += ectl_values_after(payload, first);
    if (payload->format == ECTL_VALUES_FP32)
        pack_floats(ECTL_FP32, values, count, target);
    else if (payload->format == ECTL_VALUES_BF16)
        pack_floats(ECTL_BF16, values, count, target);
    else
        pack_levels(payload->format, values, count, target);
}

ROUTINE void pack_values(const ectl_payload *payload, const ectl_rounding *how, ectl_rungs *table,
                         size_t first, size_t count, const float *values, uint8_t *target) {
    if (payload->format == ECTL_VALUES_POWERS)
        pack_powers(payload->width, how, table, first, values, count,
                    target + ectl_values_after(payload, first));
    else
        pack_plain_values(payload, first, count, values, target);
}

ROUTINE void unpack_values(const ectl_payload *payload, ectl_rungs *table, size_t first,
                           size_t count, float *values) {
    const uint8_t *source = payload->data + ectl_values_after(payload, first);
    if (payload->format == ECTL_VALUES_FP32)
        unpack_floats(ECTL_FP32, source, values, count);
    else if (payload->format == ECTL_VALUES_BF16)
        unpack_floats(ECTL_BF16, source, values, count);
    else if (payload->format == ECTL_VALUES_POWERS)
        unpack_powers(payload->width, source, table, values, count);
    else
        unpack_levels(payload->format, source, values, count);
}

#ifndef LANES_ARE_THREADS
INLINE ectl_key peak_of_fit(ectl_value_format format, const uint8_t *source) {
    level_fit fit = {0, 0};
    memcpy(&fit, source, ectl_fit_size(format));
    const int32_t top_level = (1 << (ectl_value_bits(format) - 1)) - 1;
    const ectl_key bottom = ectl_key_of(fit.base);
    const ectl_key top = ectl_key_of(fit.base + fit.step * (float)top_level);
    return top > bottom ? top : bottom;
}

/* No key of a sparse payload's values exceeds this. */
static ectl_key peak_of_values(const ectl_payload *payload) {
    const ectl_value_format format = payload->format;
    if (format == ECTL_VALUES_FP32 || format == ECTL_VALUES_BF16)
        return peak(payload->data + payload->values_at,
                    format == ECTL_VALUES_FP32 ? ECTL_FP32 : ECTL_BF16, payload->count);
    ectl_rungs table;
    ectl_rungs_open(&table, payload->ladder);
    ectl_key largest = 0;
    for (size_t first = 0; first < payload->count; first += ECTL_BATCH) {
        const uint8_t *source = payload->data + ectl_values_after(payload, first);
        const size_t count = ectl_min(ECTL_BATCH, payload->count - first);
        SCRATCH(float, values, ECTL_BATCH);
        if (format == ECTL_VALUES_POWERS)
            unpack_values(payload, &table, first, count, values);
        const ectl_key found = format == ECTL_VALUES_POWERS ? peak(values, ECTL_FP32, count)
                                                            : peak_of_fit(format, source);
        largest = found > largest ? found : largest;
    }
    return largest;
}
#endif
