/* For low-rank factors. Each lane adds up its own sum, in order, so no width changes a result. */
#include "kernels/kernels.h"

enum { ROWS_AT_ONCE = 8 }; /* enough sums to hide the delay of an addition */

INLINE void multiply_block(const ectl_product *job, const float *const *rows, size_t row,
                           size_t column, size_t lanes) {
    vf sums[ROWS_AT_ONCE] = {{0}};
    const float *right = job->right + column;
    for (size_t k = 0, at = 0; k < job->inner; k++, at += job->left_step, right += job->columns) {
        const vf shared = vf_load(right, lanes);
        UNROLL(8)
        for (size_t i = 0; i < ROWS_AT_ONCE; i++)
            sums[i] += rows[i][at] * shared;
    }
    char *target = (char *)job->target + (row * job->target_stride + column) * sizeof(float);
    const size_t stride = job->target_stride * sizeof(float);
    const size_t count = job->rows - row;
    const bool adds = job->adds;
    const float factor = job->factor;
    UNROLL(8)
    for (size_t i = 0; i < ROWS_AT_ONCE; i++, target += stride)
        if (i < count)
            vf_store(target, vf_flush(adds ? vf_load(target, lanes) + factor * sums[i] : sums[i]),
                     lanes);
}

static void multiply(const ectl_product *job) {
    for (size_t row = 0; row < job->rows; row += ROWS_AT_ONCE) {
        const float *rows[ROWS_AT_ONCE];
        for (size_t i = 0; i < ROWS_AT_ONCE; i++)
            rows[i] = job->left + ectl_min(row + i, job->rows - 1) * job->left_stride;
        EACH_VECTOR(job->width, multiply_block(job, rows, row, i, lanes));
    }
}

/*
 * A magnitude rounds up from somewhere between 0.5 and 0.625, which its place decides. That spares
 * bits, and equal magnitudes do not all vanish at the same step.
 */
static ectl_code_sums round_factor(const float *values, size_t count, float per_step,
                                   int32_t *codes) {
    const ectl_key highest = ectl_key_of(ECTL_LARGEST_LEVEL);
    vi nonzero = {0};
    vi total = {0};
    EACH_VECTOR(count, {
        const vi bits = vi_load(values + i, lanes);
        const vu hash = ((vu)vi_lane_numbers() + (uint32_t)i) * 0x9E3779B1U;
        const vf lift = 0.5F - 0x1p-19F * __builtin_convertvector((vi)(hash >> 16), vf);
        const vi steps = vi_min(vf_keys((vf)bits * per_step), vi_all(highest));
        const vi level = __builtin_convertvector((vf)steps + lift, vi);
        const vi code = vi_max(2 * level - 1 - (bits >> 31), vi_all(0));
        nonzero += vi_min(code, vi_all(1));
        total += code;
        vi_store(codes + i, code, lanes);
    });
    return (ectl_code_sums){vu_sum((vu)nonzero), vu_sum((vu)total)};
}

/* The sum of (code - less) >> shift, over the codes of `less` or more. */
static uint32_t sum_quotients(const int32_t *codes, size_t count, int32_t less, unsigned shift) {
    vi total = {0};
    EACH_VECTOR(count, total += vi_max(vi_load(codes + i, lanes) - less, vi_all(0)) >> shift);
    return vu_sum((vu)total);
}
