/* What data may come to. docs/data.md lists the same. */
#ifndef CLI_DATA_LIMITS_H
#define CLI_DATA_LIMITS_H

#include <stdint.h>
#include <unistd.h>

enum {
    MAX_ROWS = INT32_MAX,
    MAX_FEATURES = INT32_MAX,
    MAX_CLASSES = 1 << 16,
    MAX_COLUMNS = 1 << 22,
    MAX_LINE = 128 << 20, /* bytes */

    /* A short file may claim this much, and a longer one so much more for each of its bytes. */
    FREE_UNPACKED_BYTES = 256 << 20,
    UNPACKED_BYTES_PER_BYTE = 500,
    FREE_INDICES = 1 << 26,
    INDICES_PER_BYTE = 100,
};

static inline double memory_of_machine(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

#endif
