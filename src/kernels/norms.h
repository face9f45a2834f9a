/* The p-norm of some thousands of values at most, summed in one order on any vector width. */
#include "kernels/peak.h"

constexpr int SUMS = 32;

INLINE float sum_of_powers(bool squares, const float *values, size_t count, float factor) {
    vf sums[SUMS / LANES] = {};
    size_t at = 0;
    for (; at + SUMS <= count; at += SUMS) {
        for (size_t i = 0; i < SUMS / LANES; i++) {
            vf x = factor * vf_load(values + at + i * LANES, LANES);
            sums[i] += squares ? x * x : (vf)vf_keys(x);
        }
    }
    for (size_t half = SUMS / LANES / 2; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            sums[i] += sums[i + half];
    float sum = vf_sum(sums[0]);
    for (; at < count; at++)
        sum += squares ? (factor * values[at]) * (factor * values[at]) : factor * fabsf(values[at]);
    return sum;
}

ROUTINE double odd_norm(const float *values, size_t count, double p, double largest) {
    constexpr int AT_ONCE = 64;
    double sums[AT_ONCE] = {};
    for (size_t at = 0; at < count; at += AT_ONCE) {
        const size_t length = ectl_min(AT_ONCE, count - at);
        double logs[AT_ONCE];
        for (size_t i = 0; i < length; i++)
            logs[i] = ectl_log2(fabs((double)values[at + i]) * (1 / largest) + 0x1p-999);
        for (size_t i = 0; i < length; i++)
            sums[i] += ectl_exp2(p * logs[i]);
    }
    for (size_t i = 1; i < AT_ONCE; i++)
        sums[0] += sums[i];
    return largest * ectl_power(sums[0], 1 / p);
}

ROUTINE double norm(const float *values, size_t count, double p) {
    if (p == 1 || p == 2) {
        float sum =
            p == 1 ? sum_of_powers(false, values, count, 1) : sum_of_powers(true, values, count, 1);
        if (sum > 0x1p-80F && sum < INFINITY)
            return ectl_power(sum, 1 / p);
    }
    const float largest = ectl_magnitude_of(peak(values, ECTL_FP32, count));
    if (largest == 0 || isinf(p))
        return largest;
    if (p != 1 && p != 2)
        return odd_norm(values, count, p, largest);
    /* The sum left the range of a float. */
    const float factor = largest > 1 ? 0x1p-80F : 0x1p80F;
    return ectl_power(sum_of_powers(p == 2, values, count, factor), 1 / p) / (double)factor;
}
