/* Stores that bypass the caches. They spare reading the lines that a long output overwrites. */
#ifndef ECTL_BASE_PAST_CACHE_H
#define ECTL_BASE_PAST_CACHE_H

#include <stdbool.h>

#include "base/numbers.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A shorter output may still be in cache for its reader. */
static inline bool ectl_pays_past_cache(size_t size) {
#ifdef __SSE2__
    return size >= 32 << 20;
#else
    (void)size;
    return false;
#endif
}

static inline void ectl_copy_past_cache(void *target, const void *source, size_t size) {
    char *to = target;
    const char *from = source;
    size_t done = 0;
#ifdef __SSE2__
    done = ectl_min(-(uintptr_t)to % sizeof(__m128i), size);
    if (done > 0)
        memcpy(to, from, done);
#pragma GCC unroll 4
    for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i))
        _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
#endif
    if (done < size)
        memcpy(to + done, from + done, size - done);
}

/* Until this, another thread may not see the copies. */
static inline void ectl_finish_past_cache(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

#endif
