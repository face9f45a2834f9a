/* Packs a run of a sparse payload's entries. Several writers can fill one payload side by side. */
#ifndef ECTL_WIRE_WRITER_H
#define ECTL_WIRE_WRITER_H

#include "base/team.h"
#include "kernels/kernels.h"

/* The payload being written. Bits of two writers can share a word, so the highs are staged. */
typedef struct {
    const ectl_kernels *kernels;
    ectl_payload payload;
    const ectl_rounding *rounding; /* for values that are powers */
    uint8_t *target;
    uint64_t *staged_highs;
    unsigned writers;
    ectl_range touched[ECTL_MAX_THREADS]; /* per writer, in words of the highs */
} ectl_draft;

typedef struct {
    ectl_batch batch;
    ectl_draft *draft;
    unsigned number;
    size_t passing; /* entries still to come that belong to the writer before */
    size_t end;
    ectl_rungs rungs;
} ectl_writer;

/* Words of `staged_highs` that serve any payload of up to `count` entries. */
size_t ectl_staging_words(uint64_t dim, uint64_t count, unsigned writers);

void ectl_draft_begin(ectl_draft *draft);
void ectl_draft_finish(const ectl_draft *draft);

/*
 * The writer is fed from entry `entries.begin` on, until it is full. It packs whole batches only,
 * so it leaves the first few to the writer before it, and wants a few beyond `entries.end`.
 */
void ectl_writer_open(ectl_writer *writer, ectl_draft *draft, unsigned number, ectl_range entries);
void ectl_writer_feed(ectl_writer *writer, uint64_t span_begin, ectl_entries entries, size_t count);
bool ectl_writer_is_full(const ectl_writer *writer);

#endif
