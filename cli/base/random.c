#include "base/random.h"

#include <math.h>

/* SplitMix64. */
static uint64_t next(random_stream *stream) {
    uint64_t x = stream->state += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

random_stream random_open(uint64_t seed, purpose use, uint64_t client, uint64_t round) {
    random_stream stream = {seed};
    const uint64_t parts[] = {use, client, round};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        stream.state = next(&stream) ^ parts[i];
    return (random_stream){next(&stream)};
}

uint32_t random_below(random_stream *stream, uint32_t limit) {
    return (uint32_t)(((unsigned __int128)next(stream) * limit) >> 64);
}

double random_uniform(random_stream *stream) {
    return ((double)(next(stream) >> 12) + 0.5) * 0x1p-52;
}

/* Of a positive float, to 2e-7. Unlike libm's, it vectorises. */
static inline float logarithm(float x) {
    const int32_t root_of_half = 0x3f3504f3;
    union {
        float value;
        int32_t bits;
    } near_one = {x};
    const int32_t exponent = (near_one.bits - root_of_half) >> 23;
    near_one.bits -= exponent * (1 << 23);
    const float s = (near_one.value - 1) / (near_one.value + 1);
    const float z = s * s;
    return (float)exponent * (float)M_LN2 +
           2 * s * (1 + z * (1.0F / 3 + z * (0.2F + z * (1.0F / 7))));
}

WIDE static void stretch(float *points, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float square = points[2 * i] * points[2 * i] + points[2 * i + 1] * points[2 * i + 1];
        const float factor = sqrtf(-2 * logarithm(square) / square);
        points[2 * i] *= factor;
        points[2 * i + 1] *= factor;
    }
}

/* Marsaglia's polar method: points in the unit disc, stretched. */
static void normal_pairs(random_stream *stream, float *points, size_t count) {
    random_stream own = *stream;
    for (size_t i = 0; i < count;) {
        const uint64_t bits = next(&own);
        const float x = points[2 * i] = (float)(int32_t)bits * 0x1p-31F;
        const float y = points[2 * i + 1] = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        i += (size_t)(x * x + y * y < 1) & (bits != 0);
    }
    *stream = own;
    stretch(points, count);
}

void random_normals(random_stream *stream, float *values, size_t count) {
    normal_pairs(stream, values, count / 2);
    if (count % 2 == 0)
        return;
    float last[2];
    normal_pairs(stream, last, 1);
    values[count - 1] = last[0];
}

void random_shuffle(random_stream *stream, uint32_t *items, size_t count) {
    for (size_t i = count; i > 1; i--) {
        uint32_t other = random_below(stream, (uint32_t)i);
        uint32_t item = items[i - 1];
        items[i - 1] = items[other];
        items[other] = item;
    }
}

/* Marsaglia and Tsang's method for shape + 1, then times U^(1/shape). */
double random_log_gamma(random_stream *stream, double shape) {
    const double d = shape + 2.0 / 3;
    for (;;) {
        float normal;
        random_normals(stream, &normal, 1);
        double x = normal;
        double v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(random_uniform(stream)) < x * x / 2 + d * (1 - v + log(v)))
            return log(d * v) + log(random_uniform(stream)) / shape;
    }
}
