/*
 * The processes of a run under mpirun; otherwise there is one, and a trade is a copy of a pointer.
 * All ranks make the same trades in the same order, from their first thread. A rank that fails
 * tells the others in the place of its next trade, and all then exit with its message.
 */
#ifndef CLI_TRANSPORT_RANKS_H
#define CLI_TRANSPORT_RANKS_H

#include "base/arena.h"
#include "base/basics.h"
#include "base/failure.h"

/* Starts MPI if a launcher has started this process. */
bool ranks_join(failure *why);

/* Under MPI, it returns only if `why` is NULL on all. */
void ranks_leave(const failure *why);

size_t own_rank();
size_t rank_count();

/* The CPUs at hand, if all ranks on this host are to have as many. */
size_t cpus_of_rank();

typedef struct {
    size_t first;
    size_t end;
} item_range;

/* A rank's clients or slices, of that many. */
item_range items_of(size_t rank, size_t count);

/* It starts zeroed, and its memory is to be released. */
typedef struct {
    arena memory;
    uint8_t **rooms;
    ectl_bytes *arrived;
    ectl_bytes *outgoing;
    uint64_t bytes_sent;
} mailbox;

/* Both return what each rank sent to this one, until the mailbox's next trade. It is aligned. */
const ectl_bytes *ranks_trade(mailbox *box, const ectl_bytes *to_each);
const ectl_bytes *ranks_share(mailbox *box, const void *data, size_t size);

/* In the order of the ranks, so all get the same. Exact where only one rank's is not 0. */
void ranks_sum(double *values, size_t count);

/* Overwrites the data with the first rank's. */
void ranks_follow_first(void *data, size_t size);

#endif
