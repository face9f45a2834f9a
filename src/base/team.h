/* The threads of one handle. NULL stands for the calling thread alone. */
#ifndef ECTL_BASE_TEAM_H
#define ECTL_BASE_TEAM_H

#include "base/numbers.h"
#include "econtrol.h"

constexpr int ECTL_BYTES_WORTH_SHARING = 1 << 20; /* in a single pass */

typedef struct ectl_team ectl_team;

typedef struct {
    unsigned index;
    unsigned count;
} ectl_part;

typedef void ectl_task(void *context, ectl_part part);

/* Sizes the team for a vector of `dim` entries; `most` is the `threads` setting. */
ectl_status ectl_team_create(unsigned most, uint64_t dim, ectl_team **team, ectl_error *error);
void ectl_team_destroy(ectl_team *team);

unsigned ectl_team_size(const ectl_team *team);

/* Runs `task` once per member, and returns when all have finished. */
void ectl_team_run(ectl_team *team, ectl_task *task, void *context);

/* memcpy, which a large size shares out. */
void ectl_team_copy(ectl_team *team, void *target, const void *source, size_t size);

/* This part's contiguous share of `total` items, cut at multiples of `unit`. */
ectl_range ectl_share(ectl_part part, size_t total, size_t unit);

#endif
