/* Plain arithmetic on arrays. */
#ifndef ECTL_KERNELS_DENSE_H
#define ECTL_KERNELS_DENSE_H

#include "kernels/checksum.h"
#include "kernels/peak.h"
#include "kernels/rule.h"

static bool exceeds(const float *values, size_t count, ectl_key key) {
    return vi_greater(peak_of(ECTL_FP32, values, count), vi_all(key));
}

static void add_scaled(void *target, const void *source, float factor, size_t count) {
    EACH_VECTOR(count, {
        vf sum = taken_in(load_as_float(target, ECTL_FP32, i, lanes), factor,
                          load_as_float(source, ECTL_FP32, i, lanes));
        store_as(target, ECTL_FP32, i, sum, lanes);
    });
}

INLINE void add_typed(ectl_dtype dtype, void *target, const float *source, float factor,
                      size_t count) {
    EACH_VECTOR(count, {
        prefetch(target, i * ectl_dtype_size(dtype) + PREFETCH_BYTES);
        vf sum = load_as_float(target, dtype, i, lanes) + factor * vf_load(source + i, lanes);
        store_as(target, dtype, i, sum, lanes);
    });
}

/* For the caller's arrays, in which nothing is flushed. */
static void add_to_output(void *target, ectl_dtype dtype, const float *source, float factor,
                          size_t count) {
    BY_DTYPE(add_typed, dtype, target, source, factor, count);
}

static void clear(float *values, size_t count) {
    EACH_VECTOR(count, {
        prefetch(values + i, PREFETCH_BYTES);
        vf_store(values + i, (vf){}, lanes);
    });
}

/* `target` starts at the range. Returns the first entry beyond the range. */
static size_t add_entries(const ectl_batch *batch, size_t entry, ectl_range range, float factor,
                          float *target) {
    for (; batch->index[entry] < range.end; entry++) {
        float *place = target + (batch->index[entry] - range.begin);
        prefetch(place, PREFETCH_BYTES);
        *place += factor * batch->value[entry];
    }
    return entry;
}

static void scale(float *values, float factor, size_t count) {
    EACH_VECTOR(count, vf_store(values + i, vf_flush(factor * vf_load(values + i, lanes)), lanes));
}

/*
 * The sum of the mixed 32-bit words, numbered from `first_word`; sums of pieces add up to the
 * whole's. If `copy` is given, the data is copied there on the way.
 */
static uint32_t checksum(const void *data, size_t size, size_t first_word, void *copy) {
    const uint8_t *bytes = data;
    size_t words = size / 4;
    vu sum = {};
    vu number = (vu)vi_lane_numbers() + (uint32_t)first_word;
    EACH_VECTOR(words, {
        prefetch(bytes, 4 * i + PREFETCH_BYTES);
        vi word = vi_load(bytes + 4 * i, lanes);
        vu mixed = mix((vu)word, number);
        sum += lanes == LANES ? mixed : (vu)vi_or_masked((vi){}, (vi)mixed, first_lanes(lanes));
        number += LANES;
        if (copy)
            vi_store((uint8_t *)copy + 4 * i, word, lanes);
    });
    if (size % 4 == 0)
        return vu_sum(sum);
    uint32_t last = 0;
    memcpy(&last, bytes + 4 * words, size % 4);
    if (copy)
        memcpy((uint8_t *)copy + 4 * words, &last, size % 4);
    return vu_sum(sum) + mix((vu){last}, (vu){(uint32_t)(first_word + words)})[0];
}

#endif
