/*
 * The kept values of one batch. The narrow formats send a sign and a level per value, for a
 * magnitude of base + step * level. Kept values all lie above a threshold, so no level is spent
 * near zero.
 */
#include "kernels/dtypes.h"
#include "kernels/planes.h"
#include "kernels/rounding.h"

typedef struct {
    float base;
    float step;
} level_fit;

/* Means are summed as integers, which gives one result in any order and so on any vector width. */
enum { FIXED_ONE = 1 << 23 };

INLINE float fixed_mean(int32_t sum, size_t count, float top) {
    return (float)((double)sum / ((double)count * FIXED_ONE) * (double)top);
}

/* One level at the mean; or two, at the means of the values on either side of it. */
static level_fit fit_means(const float *magnitude, size_t count, float top, bool two,
                           int32_t *level) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        level[i] = (int32_t)(magnitude[i] / top * FIXED_ONE);
        sum += level[i];
    }
    const int32_t split = two ? sum / (int32_t)count : FIXED_ONE;
    int32_t upper_sum = 0;
    int32_t upper_count = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t upper = level[i] > split;
        upper_sum += level[i] & -upper;
        upper_count += upper;
        level[i] = upper;
    }
    float base = fixed_mean(sum - upper_sum, count - (size_t)upper_count, top);
    return (level_fit){base,
                       upper_count ? fixed_mean(upper_sum, (size_t)upper_count, top) - base : 0};
}

/* Even steps from the smallest magnitude to the largest. */
static level_fit fit_range(const float *magnitude, size_t count, float top, int32_t top_level,
                           int32_t *level) {
    ectl_key bottom = ECTL_KEY_MASK;
    for (size_t i = 0; i < count; i++) {
        ectl_key key = ectl_key_of(magnitude[i]);
        bottom = key < bottom ? key : bottom;
    }
    const float base = ectl_magnitude_of(bottom);
    const float range = top > base ? top - base : 1;
    for (size_t i = 0; i < count; i++)
        level[i] = (int32_t)((magnitude[i] - base) / range * (float)top_level + 0.5F);
    return (level_fit){base, (top - base) / (float)top_level};
}

static void pack_levels(ectl_value_format format, const ectl_batch *batch, uint8_t *target) {
    const size_t count = batch->count;
    const unsigned width = ectl_value_bits(format);
    _Alignas(64) float magnitude[ECTL_BATCH];
    _Alignas(64) int32_t code[ECTL_BATCH] = {0};
    vi largest = {0};
    EACH_VECTOR(count, {
        vi keys = vf_keys(vf_load(batch->value + i, lanes));
        vi_store(magnitude + i, keys, LANES);
        largest = vi_max(largest, keys);
    });
    const float top = ectl_magnitude_of(vi_largest(largest));
    level_fit fit = width <= 2 ? fit_means(magnitude, count, top, width == 2, code)
                               : fit_range(magnitude, count, top, (1 << (width - 1)) - 1, code);
    for (size_t i = 0; i < count; i++)
        code[i] = code[i] << 1 | (batch->value[i] < 0);
    memcpy(target, &fit, ectl_fit_size(format));
    pack_planes(code, count, width, target + ectl_fit_size(format));
}

static void unpack_levels(ectl_value_format format, const uint8_t *source, ectl_batch *batch) {
    level_fit fit = {0, 0};
    _Alignas(64) int32_t code[ECTL_BATCH];
    memcpy(&fit, source, ectl_fit_size(format));
    unpack_planes(source + ectl_fit_size(format), batch->count, ectl_value_bits(format), code);
    EACH_VECTOR(batch->count, {
        vi codes = vi_load(code + i, LANES);
        vf magnitude = fit.base + fit.step * __builtin_convertvector(codes >> 1, vf);
        vf_store(batch->value + i, with_sign(magnitude, codes), lanes);
    });
}

INLINE void pack_floats(ectl_dtype dtype, const ectl_batch *batch, uint8_t *target) {
    EACH_VECTOR(batch->count, {
        prefetch(target, i * ectl_dtype_size(dtype) + PREFETCH_BYTES);
        store_as(target, dtype, i, vf_load(batch->value + i, lanes), lanes);
    });
}

INLINE void unpack_floats(ectl_dtype dtype, const uint8_t *source, ectl_batch *batch) {
    EACH_VECTOR(batch->count, {
        prefetch(source, (i + (size_t)2 * ECTL_BATCH) * ectl_dtype_size(dtype));
        vf_store(batch->value + i, load_as_float(source, dtype, i, lanes), LANES);
    });
}

static void pack_powers(unsigned width, const ectl_rounding *how, ectl_rungs *table,
                        const ectl_batch *batch, uint8_t *target) {
    _Alignas(64) int32_t code[ECTL_BATCH] = {0};
    round_to_powers(how, table,
                    &(ectl_piece){batch->value, batch->count, batch->first, code, {batch, 0}});
    pack_planes(code, batch->count, width, target);
}

static void unpack_powers(unsigned width, const uint8_t *source, ectl_rungs *table,
                          ectl_batch *batch) {
    _Alignas(64) int32_t code[ECTL_BATCH];
    unpack_planes(source, batch->count, width, code);
    values_of_powers((ectl_shape){width, true, (1 << width) / 2 - 1}, table, code, batch->count,
                     batch->value);
}

/* The values are finite and not zero. `target` is the payload's start. Only powers use `how`. */
static void pack_values(const ectl_payload *payload, const ectl_rounding *how, ectl_rungs *table,
                        const ectl_batch *batch, uint8_t *target) {
    target += ectl_values_after(payload, batch->first);
    if (payload->format == ECTL_VALUES_FP32)
        pack_floats(ECTL_FP32, batch, target);
    else if (payload->format == ECTL_VALUES_BF16)
        pack_floats(ECTL_BF16, batch, target);
    else if (payload->format == ECTL_VALUES_POWERS)
        pack_powers(payload->width, how, table, batch, target);
    else
        pack_levels(payload->format, batch, target);
}

static void unpack_values(const ectl_payload *payload, ectl_rungs *table, ectl_batch *batch) {
    const uint8_t *source = payload->data + ectl_values_after(payload, batch->first);
    if (payload->format == ECTL_VALUES_FP32)
        unpack_floats(ECTL_FP32, source, batch);
    else if (payload->format == ECTL_VALUES_BF16)
        unpack_floats(ECTL_BF16, source, batch);
    else if (payload->format == ECTL_VALUES_POWERS)
        unpack_powers(payload->width, source, table, batch);
    else
        unpack_levels(payload->format, source, batch);
}
