/* Stores that bypass the caches. They spare reading the lines that a long output overwrites. */
#ifndef ECTL_BASE_PAST_CACHE_H
#define ECTL_BASE_PAST_CACHE_H

#include "base/numbers.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

constexpr int ECTL_PAST_CACHE_UNIT = 16; /* bytes */

/* A shorter output may still be in cache for its reader. */
static inline bool ectl_pays_past_cache(size_t size) {
    return size >= 32 << 20;
}

static inline bool ectl_suits_past_cache(const void *target) {
    return (uintptr_t)target % ECTL_PAST_CACHE_UNIT == 0;
}

/* Whole units, to a target that suits. */
static inline void ectl_copy_past_cache(void *target, const void *source, size_t size) {
#ifdef __SSE2__
#pragma GCC unroll 4
    for (size_t i = 0; i < size / ECTL_PAST_CACHE_UNIT; i++)
        _mm_stream_si128((__m128i *)target + i, _mm_loadu_si128((const __m128i *)source + i));
#else
    memcpy(target, source, size);
#endif
}

/* Until this, another thread may not see the copies. */
static inline void ectl_finish_past_cache() {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

#endif
