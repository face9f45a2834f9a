#include "vectors.h"

#include <math.h>

static float entry(pattern shape, size_t i, size_t count, uint64_t random) {
    float bell = (float)((random & 0xffff) + (random >> 16 & 0xffff) + (random >> 32)) / 32768 - 3;
    float sign = random & 1 ? 1 : -1;
    switch (shape) {
    case ZEROS:
        return sign * 0;
    case ALL_EQUAL:
        return sign * 0.25F;
    case FEW_LEVELS:
        return roundf(2 * bell);
    case RISING:
        return (float)i;
    case FALLING:
        return -(float)(count - i);
    case HEAVY_TAILS:
        return ldexpf(bell, (int)(random % 61) - 30);
    case LAYERS:
        return ldexpf(bell, (int)(i * 7 / count * 5 % 7) * 8 - 24);
    case MOSTLY_ZERO:
        return random % 499 == 0 ? bell : 0;
    case ONE_CLUSTER:
        return i >= count / 3 && i < count / 3 + count / 50 ? bell : 0;
    case NEAR_SUBNORMAL:
        return bell * 0x1p-126F;
    default:
        return bell;
    }
}

void fill_vector(float *values, size_t count, pattern shape, uint64_t seed) {
    for (size_t i = 0; i < count; i++)
        values[i] = entry(shape, i, count, next_random(&seed));
}
