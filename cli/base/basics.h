#ifndef CLI_BASE_BASICS_H
#define CLI_BASE_BASICS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

constexpr int CACHE_LINE = 64;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Compiles a plain loop for the widest vectors that the CPU has. Results stay the same. Only for
 * static functions: clang 14 cannot link to others.
 */
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__SANITIZE_THREAD__)
#define WIDE
#elif __GNUC__ >= 12
#define WIDE __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#endif

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Either may be NULL. */
static inline bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows `prefix` in `text`, or NULL. */
static inline const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

/* `count` if the word is none of them. */
static inline size_t place_among(const char *word, const char *const *words, size_t count) {
    size_t i = 0;
    while (i < count && !same_text(word, words[i]))
        i++;
    return i;
}

static inline double seconds_now() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
