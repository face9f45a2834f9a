#ifndef ECTL_BASE_NUMBERS_H
#define ECTL_BASE_NUMBERS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the formats are copied as they lie");
static_assert(sizeof(size_t) == sizeof(uint64_t), "sizes are 64-bit");

/* For what a GPU works out too. Such a function must also be C++. */
#ifdef __CUDACC__
#define ECTL_INLINE static inline __host__ __device__
#else
#define ECTL_INLINE static inline
#endif

/*
 * A key is a float's bits without the sign. Keys order as magnitudes do, with infinity and then
 * NaN on top, so one integer comparison serves selection and range checks alike.
 */
typedef int32_t ectl_key;

#define ECTL_KEY_OF_POWER(exponent) ((127 + (exponent)) << 23)

constexpr int ECTL_KEY_MASK = INT32_MAX;
constexpr int ECTL_KEY_INFINITY = ECTL_KEY_OF_POWER(128);
constexpr int ECTL_KEY_NEGLIGIBLE = ECTL_KEY_OF_POWER(-126) - 1; /* the largest subnormal */

/* From a gradient and a state below these two, two more rounds stay below the third. */
constexpr int ECTL_KEY_GRADIENT_LIMIT = ECTL_KEY_OF_POWER(112);
constexpr int ECTL_KEY_STATE_LIMIT = ECTL_KEY_OF_POWER(120);
constexpr int ECTL_KEY_VALUE_LIMIT = ECTL_KEY_OF_POWER(124);
/* For that, no compressor may exceed this. */
constexpr int ECTL_KEY_ENLARGED_LIMIT = ECTL_KEY_OF_POWER(121);

ECTL_INLINE ectl_key ectl_key_of(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & ECTL_KEY_MASK;
}

/* A floor for selection: zeros and subnormal numbers are never sent, however low the cut lies. */
ECTL_INLINE ectl_key ectl_floor_at(ectl_key key) {
    return key > ECTL_KEY_NEGLIGIBLE ? key : ECTL_KEY_NEGLIGIBLE;
}

ECTL_INLINE float ectl_magnitude_of(ectl_key key) {
    float value;
    memcpy(&value, &key, sizeof value);
    return value;
}

/* A float in a caller's buffer of bytes. */
typedef float __attribute__((aligned(1), may_alias)) ectl_loose_float;

typedef struct {
    size_t begin;
    size_t end;
} ectl_range;

ECTL_INLINE size_t ectl_min(size_t a, size_t b) {
    return a < b ? a : b;
}

ECTL_INLINE size_t ectl_max(size_t a, size_t b) {
    return a > b ? a : b;
}

ECTL_INLINE size_t ectl_ceil_div(size_t a, size_t b) {
    return (a + b - 1) / b;
}

#endif
