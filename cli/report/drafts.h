/* Files that appear whole or not at all. */
#ifndef CLI_REPORT_DRAFTS_H
#define CLI_REPORT_DRAFTS_H

#include <stdio.h>

#include "base/arena.h"
#include "base/failure.h"

typedef struct {
    FILE *file; /* NULL if it could not be made */
    const char *path;
    const char *final_path;
    const char *folder;
} draft;

/* With its parents. */
bool make_folder(arena *memory, const char *folder, failure *why);

draft draft_open(arena *memory, const char *folder, const char *name);

/* Closes them, and gives them their names if all are whole. */
bool drafts_publish(const draft *drafts, size_t count, failure *why);

void draft_discard(draft unwanted);

/* Those that killed processes left of that file. No other may be writing one. */
void remove_stale_drafts(arena *memory, const char *folder, const char *name);

#endif
