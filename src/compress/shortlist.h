/* The entries that a sparse compressor may send, listed span by span, and their packing. */
#ifndef ECTL_COMPRESS_SHORTLIST_H
#define ECTL_COMPRESS_SHORTLIST_H

#include <stdatomic.h>

#include "method/sweep.h"

/* The usual one; its working memory lies on the stack, which clients share. */
constexpr int ECTL_SPAN = 8192;
constexpr int ECTL_MAX_SPAN = 1 << 16; /* offsets take 16 bits */

typedef struct {
    uint64_t dim;
    size_t span_length;
    size_t span_count;
    ectl_range *spans;    /* where each span's entries lie: in any order, but without gaps */
    ectl_entries entries; /* `capacity` of them */
    size_t capacity;
    _Atomic size_t total; /* counts on past the capacity; zero it to start again */
    uint64_t *staged_highs;
} ectl_shortlist;

/* `list` starts zeroed. Release it even if this fails. */
bool ectl_shortlist_allocate(ectl_shortlist *list, uint64_t dim, size_t span_length,
                             size_t capacity, unsigned threads);
void ectl_shortlist_release(ectl_shortlist *list);

/* The part of the vector that a span covers. */
ectl_range ectl_span_range(const ectl_shortlist *list, size_t span);

/* Threads may put different spans at once. */
void ectl_shortlist_put(ectl_shortlist *list, size_t span, ectl_entries entries, size_t count);

/* These two are for spans of at most the usual length. The first lists what passes the cut, and
 * returns how many did. The second gives the p-norm of the listed entries that pass. */
size_t ectl_shortlist_fill(ectl_shortlist *list, ectl_step *step, ectl_sweep_mode mode,
                           ectl_cut cut);
double ectl_shortlist_norm(const ectl_shortlist *list, const ectl_kernels *kernels, ectl_cut cut,
                           double p);

/* Writes the payload's `count` entries, which pass the cut. Only powers need `rounding`. */
ectl_payload ectl_shortlist_pack(const ectl_shortlist *list, const ectl_step *step, ectl_cut cut,
                                 ectl_payload payload, const ectl_rounding *rounding,
                                 uint8_t *target);

#endif
