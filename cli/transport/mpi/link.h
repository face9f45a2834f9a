/* All that the command asks of MPI. It lives in a module, which only a launched run loads. */
#ifndef CLI_TRANSPORT_MPI_LINK_H
#define CLI_TRANSPORT_MPI_LINK_H

#include "econtrol.h"

typedef struct {
    size_t number;
    size_t count;
    size_t on_this_host;
} rank_place;

/* Gives room for what a rank has sent. */
typedef void *room_giver(void *context, size_t rank, size_t size, int tag);

typedef struct {
    rank_place (*start)();
    /* Sends a parcel to every other rank, and takes one from each. The tag is 0, or 1 for a short
     * one. */
    void (*trade)(const ectl_bytes *outgoing, int tag, room_giver *give, void *context);
    void (*finish)();
} mpi_link;

extern const mpi_link econtrol_mpi;

#endif
