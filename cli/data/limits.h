/* What data may come to. docs/data.md lists the same. */
#ifndef CLI_DATA_LIMITS_H
#define CLI_DATA_LIMITS_H

#include <stdint.h>
#include <unistd.h>

constexpr int MAX_ROWS = INT32_MAX;
constexpr int MAX_FEATURES = INT32_MAX;
constexpr int MAX_CLASSES = 1 << 16;
constexpr int MAX_COLUMNS = 1 << 22;
constexpr int MAX_LINE = 128 << 20; /* bytes */

/* A short file may claim this much, and a longer one so much more for each of its bytes. */
constexpr int FREE_UNPACKED_BYTES = 256 << 20;
constexpr int UNPACKED_BYTES_PER_BYTE = 500;
constexpr int FREE_INDICES = 1 << 26;
constexpr int INDICES_PER_BYTE = 100;

static inline double memory_of_machine() {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

#endif
