/* MPI's default handler ends the job on any error, so no call is checked. */
#include "transport/mpi/link.h"

#include <mpi.h>
#include <stdlib.h>

/*
 * Over TCP, Open MPI sends more than 64 kB only once the receiver has answered. That answer queues
 * behind the data, so the two directions of a slow link would take turns. Pieces need no answer.
 */
enum { PIECE = 60000, ANNOUNCEMENT = 100, FURTHER_PIECE };

static int own;
static int count;
static int *awaited;
static struct {
    MPI_Request *items;
    int count;
    int capacity;
} requests;

static void *checked(void *block) {
    if (!block)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return block;
}

static MPI_Request *new_request() {
    if (requests.count == requests.capacity) {
        requests.capacity = 2 * requests.capacity + 64;
        requests.items =
            checked(realloc(requests.items, (size_t)requests.capacity * sizeof(MPI_Request)));
    }
    return &requests.items[requests.count++];
}

static rank_place start() {
    int provided;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm host;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    awaited = checked(calloc((size_t)count, sizeof *awaited));
    return (rank_place){(size_t)own, (size_t)count, (size_t)neighbours};
}

static int piece_at(size_t at, size_t size) {
    return size - at < PIECE ? (int)(size - at) : PIECE;
}

/* A long parcel's size goes ahead of it. */
static void post(const ectl_bytes *parcel, int rank, int tag) {
    if (parcel->size <= PIECE) {
        MPI_Isend(parcel->data, (int)parcel->size, MPI_BYTE, rank, tag, MPI_COMM_WORLD,
                  new_request());
        return;
    }
    MPI_Isend(&parcel->size, sizeof parcel->size, MPI_BYTE, rank, ANNOUNCEMENT, MPI_COMM_WORLD,
              new_request());
    for (size_t at = 0; at < parcel->size; at += PIECE)
        MPI_Isend((const char *)parcel->data + at, piece_at(at, parcel->size), MPI_BYTE, rank,
                  FURTHER_PIECE, MPI_COMM_WORLD, new_request());
}

/* A quick rank may already have sent its next parcel, so each is asked for by its sender. */
static bool collect(int rank, room_giver *give, void *context) {
    int has_come;
    MPI_Message first;
    MPI_Status facts;
    MPI_Improbe(rank, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &first, &facts);
    if (!has_come)
        return false;
    int length;
    MPI_Get_count(&facts, MPI_BYTE, &length);
    size_t size = (size_t)length;
    if (facts.MPI_TAG != ANNOUNCEMENT) {
        MPI_Imrecv(give(context, (size_t)rank, size, facts.MPI_TAG), length, MPI_BYTE, &first,
                   new_request());
        return true;
    }
    MPI_Mrecv(&size, sizeof size, MPI_BYTE, &first, MPI_STATUS_IGNORE);
    char *room = give(context, (size_t)rank, size, 0);
    for (size_t at = 0; at < size; at += PIECE)
        MPI_Irecv(room + at, piece_at(at, size), MPI_BYTE, rank, FURTHER_PIECE, MPI_COMM_WORLD,
                  new_request());
    return true;
}

static void trade(const ectl_bytes *outgoing, int tag, room_giver *give, void *context) {
    for (int offset = 1; offset < count; offset++) {
        const int rank = awaited[offset - 1] = (own + offset) % count;
        post(&outgoing[rank], rank, tag);
    }
    for (int left = count - 1, i = 0; left > 0; i = i + 1 < left ? i + 1 : 0)
        if (collect(awaited[i], give, context))
            awaited[i] = awaited[--left];
    MPI_Waitall(requests.count, requests.items, MPI_STATUSES_IGNORE);
    requests.count = 0;
}

static void finish() {
    free(requests.items);
    free(awaited);
    MPI_Finalize();
}

const mpi_link econtrol_mpi = {start, trade, finish};
