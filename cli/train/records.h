/*
 * The checkpoint's file: records of bytes, with a version and a checksum. Only the first rank
 * touches it, so the ranks need no common file system, and all ranks make the same calls.
 */
#ifndef CLI_TRAIN_RECORDS_H
#define CLI_TRAIN_RECORDS_H

#include <xxhash.h>

#include "report/drafts.h"
#include "transport/ranks.h"

#define CHECKPOINT_NAME "checkpoint"
#define EVERY_RANK SIZE_MAX

typedef struct {
    arena memory;
    draft target; /* its file is the one that is read, too */
    XXH3_state_t *hash;
    uint64_t left; /* to read */
    uint8_t *room;
    ectl_bytes *outgoing;
    mailbox box;
} records;

/* The checkpoint before stays until this one is whole and on the disk. */
void records_create(records *file, const char *folder);
void records_put(records *file, size_t from_rank, const void *data, size_t size);
bool records_publish(records *file, failure *why);

/* Checks the whole file first. Close it even if this fails. */
bool records_open(records *file, const char *folder, failure *why);

/* The next record, which lasts until the one after. It is empty on other ranks, and past the end.
 */
ectl_bytes records_take(records *file, size_t to_rank);
void records_close(records *file);

#endif
