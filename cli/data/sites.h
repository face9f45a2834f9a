/* Data that lies in a file for each client. The ranks share its shape, and none of its rows. */
#ifndef CLI_DATA_SITES_H
#define CLI_DATA_SITES_H

#include "data/load.h"
#include "transport/ranks.h"

#define SITE_MARK "{rank}"

/* This rank's sites, end to end. */
typedef struct {
    data_set data;
    size_t *first_rows; /* of each of them, and one more for the end */
    bool test_is_own;   /* otherwise every rank has the whole test */
    uint64_t hash;      /* of all sites */
} site_data;

static inline bool names_sites(const char *path) {
    return path && strstr(path, SITE_MARK);
}

/* One more than the highest number that has a file here, so that a gap shows; at least 1. */
size_t count_sites(const char *pattern);

/* `test` may be NULL, one file, or a pattern too. */
bool load_sites(arena *memory, const char *pattern, const char *test, bool wants_test,
                const reading *how, size_t sites, site_data *loaded, failure *why);

#endif
