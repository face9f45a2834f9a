#include "model/loss.h"

#include <math.h>

/*
 * e^x for x <= 0, to about one rounding. Unlike expf it vectorises, and it stops at e^-40, so that
 * no gradient turns subnormal.
 */
static inline float exp_of_negative(float x) {
    const float rounder = 0x1.8p23F;
    x = x < -40 ? -40 : x;
    float shifted = x * (float)M_LOG2E + rounder;
    float power = shifted - rounder;
    float r = x - power * 0x1.62e4p-1F - power * 0x1.7f7d1cp-20F; /* ln 2 in two parts */
    float series = 1;
    for (int term = 7; term > 0; term--)
        series = 1 + r * series * (1 / (float)term);
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    float two_to_power;
    memcpy(&two_to_power, &bits, sizeof bits);
    return series * two_to_power;
}

/* Of numbers from 1 to the limit on classes: one logarithm serves many. */
static double sum_of_logs(const float *values, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at += 32) {
        double product = 1;
        for (size_t i = at; i < smaller(at + 32, count); i++)
            product *= (double)values[i];
        sum += log(product);
    }
    return sum;
}

static score squared_loss(const float *outputs, const float *targets, size_t rows, float scale,
                          float *slopes) {
    double squares = 0;
    for (size_t i = 0; i < rows; i++) {
        float residual = outputs[i] - targets[i];
        squares += (double)residual * (double)residual;
        slopes[i] = scale * residual;
    }
    return (score){squares / 2, 0};
}

WIDE static score logistic_loss(const float *outputs, const float *targets, size_t rows,
                                float scale, float *restrict slopes) {
    float totals[MAX_CHUNK] = {};
    for (size_t i = 0; i < rows; i++) {
        float sign = 2 * targets[i] - 1;
        float odds = exp_of_negative(-fabsf(outputs[i]));
        totals[i] = 1 + odds;
        slopes[i] = -sign * scale * (sign * outputs[i] > 0 ? odds : 1) / totals[i];
    }
    score sum = {sum_of_logs(totals, rows), 0};
    for (size_t i = 0; i < rows; i++) {
        bool correct = (outputs[i] > 0) == (targets[i] > 0);
        sum.loss += (double)(fabsf(outputs[i]) * (float)!correct);
        sum.correct += correct;
    }
    return sum;
}

WIDE static score softmax_loss(const float *outputs, size_t units, const float *targets,
                               size_t rows, float scale, float *restrict slopes) {
    float tops[MAX_CHUNK];
    float guesses[MAX_CHUNK];
    float totals[MAX_CHUNK];
    for (size_t i = 0; i < rows; i++) {
        tops[i] = outputs[i];
        guesses[i] = totals[i] = 0;
    }
    for (size_t unit = 1; unit < units; unit++) {
        for (size_t i = 0; i < rows; i++) {
            float output = outputs[unit * rows + i];
            guesses[i] = output > tops[i] ? (float)unit : guesses[i];
            tops[i] = output > tops[i] ? output : tops[i];
        }
    }
    for (size_t unit = 0; unit < units; unit++)
        for (size_t i = 0; i < rows; i++)
            totals[i] += slopes[unit * rows + i] =
                exp_of_negative(outputs[unit * rows + i] - tops[i]);
    score sum = {sum_of_logs(totals, rows), 0};
    for (size_t i = 0; i < rows; i++)
        totals[i] = scale / totals[i];
    for (size_t unit = 0; unit < units; unit++)
        for (size_t i = 0; i < rows; i++)
            slopes[unit * rows + i] *= totals[i];
    for (size_t i = 0; i < rows; i++) {
        size_t at = (size_t)targets[i] * rows + i;
        slopes[at] -= scale;
        sum.loss += (double)(tops[i] - outputs[at]);
        sum.correct += guesses[i] == targets[i];
    }
    return sum;
}

score loss_of(loss_kind kind, const float *outputs, size_t units, const float *targets, size_t rows,
              float scale, float *slopes) {
    if (kind == SQUARED)
        return squared_loss(outputs, targets, rows, scale, slopes);
    return kind == LOGISTIC ? logistic_loss(outputs, targets, rows, scale, slopes)
                            : softmax_loss(outputs, units, targets, rows, scale, slopes);
}
