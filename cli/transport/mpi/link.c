/* MPI's default handler ends the job on any error, so no call is checked. */
#include "transport/mpi/link.h"

#include <mpi.h>
#include <stdlib.h>

static int own;
static int count;
static MPI_Request *requests; /* a send for each rank, and then a receive */
static int *awaited;

static rank_place start(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm host;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    requests = calloc(2 * (size_t)count, sizeof(MPI_Request));
    awaited = calloc((size_t)count, sizeof *awaited);
    if (!requests || !awaited)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return (rank_place){(size_t)own, (size_t)count, (size_t)neighbours};
}

/* A quick rank may already have sent its next parcel, so each is asked for by its sender. */
static void trade(const ectl_bytes *outgoing, int tag, room_giver *give, void *context) {
    int posted = 0;
    for (int offset = 1; offset < count; offset++) {
        const int rank = awaited[offset - 1] = (own + offset) % count;
        MPI_Isend(outgoing[rank].data, (int)outgoing[rank].size, MPI_BYTE, rank, tag,
                  MPI_COMM_WORLD, &requests[posted++]);
    }
    for (int left = count - 1, i = 0; left > 0; i = i + 1 < left ? i + 1 : 0) {
        int has_come;
        MPI_Message parcel;
        MPI_Status facts;
        MPI_Improbe(awaited[i], MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &parcel, &facts);
        if (!has_come)
            continue;
        int size;
        MPI_Get_count(&facts, MPI_BYTE, &size);
        MPI_Imrecv(give(context, (size_t)awaited[i], (size_t)size, facts.MPI_TAG), size, MPI_BYTE,
                   &parcel, &requests[posted++]);
        awaited[i] = awaited[--left];
    }
    MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
}

static void finish(void) {
    free(requests);
    free(awaited);
    MPI_Finalize();
}

const mpi_link econtrol_mpi = {start, trade, finish};
