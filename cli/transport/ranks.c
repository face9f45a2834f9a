#include "transport/ranks.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/mpi/link.h"
#include "transport/threads.h"

enum { PARCEL, FAILURE };

static const mpi_link *mpi;
static rank_place place = {0, 1, 1};

bool ranks_join(failure *why) {
    if (!getenv("OMPI_COMM_WORLD_SIZE") && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        return true;
    /* The build puts it on the run path. Open MPI's own plugins need its symbols. */
    void *module = dlopen("libecontrol-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    mpi = module ? dlsym(module, "econtrol_mpi") : nullptr;
    if (!mpi)
        return GIVE_UP(why,
                       "this is an MPI job, but econtrol was built without MPI (%s); install Open "
                       "MPI and build again",
                       dlerror());
    place = mpi->start();
    return true;
}

size_t own_rank() {
    return place.number;
}

size_t rank_count() {
    return place.count;
}

size_t cpus_of_rank() {
    return smaller(usable_cpus(),
                   larger((size_t)sysconf(_SC_NPROCESSORS_ONLN) / place.on_this_host, 1));
}

item_range items_of(size_t rank, size_t count) {
    const uint32_t ranks = (uint32_t)place.count;
    return (item_range){ectl_first_owned((uint32_t)rank, count, ranks),
                        ectl_first_owned((uint32_t)rank + 1, count, ranks)};
}

typedef struct {
    mailbox *box;
    size_t first_failed;
    size_t failures;
} trading;

static void *give_room(void *context, size_t rank, size_t size, int tag) {
    trading *job = context;
    mailbox *box = job->box;
    if (tag == FAILURE) {
        job->first_failed = smaller(job->first_failed, rank);
        job->failures++;
    }
    box->arrived[rank] = (ectl_bytes){GROW(&box->memory, box->rooms[rank], size), size};
    return box->rooms[rank];
}

[[noreturn]] static void end_all(const trading *job) {
    const failure *why = job->box->arrived[job->first_failed].data;
    if (place.number == 0 && job->failures < place.count)
        fprintf(stderr, "econtrol: rank %zu: %s\n", job->first_failed, why->message);
    else if (place.number == 0)
        fprintf(stderr, "econtrol: %s\n", why->message);
    fflush(stdout);
    mpi->finish();
    _Exit(why->exit_code);
}

static void open_mailbox(mailbox *box) {
    if (box->rooms)
        return;
    box->rooms = NEW(&box->memory, uint8_t *, place.count);
    box->arrived = NEW(&box->memory, ectl_bytes, place.count);
    box->outgoing = NEW(&box->memory, ectl_bytes, place.count);
}

static const ectl_bytes *to_all(mailbox *box, const void *data, size_t size) {
    open_mailbox(box);
    for (size_t rank = 0; rank < place.count; rank++)
        box->outgoing[rank] = (ectl_bytes){data, size};
    return box->outgoing;
}

static const ectl_bytes *trade(mailbox *box, const ectl_bytes *to_each, int tag) {
    open_mailbox(box);
    box->arrived[place.number] = to_each[place.number];
    trading job = {box, tag == FAILURE ? place.number : SIZE_MAX, tag == FAILURE};
    if (place.count > 1)
        mpi->trade(to_each, tag, give_room, &job);
    if (job.failures > 0)
        end_all(&job);
    return box->arrived;
}

const ectl_bytes *ranks_trade(mailbox *box, const ectl_bytes *to_each) {
    for (size_t rank = 0; rank < place.count; rank++)
        box->bytes_sent += rank == place.number ? 0 : to_each[rank].size;
    return trade(box, to_each, PARCEL);
}

const ectl_bytes *ranks_share(mailbox *box, const void *data, size_t size) {
    return ranks_trade(box, to_all(box, data, size));
}

void ranks_sum(double *values, size_t count) {
    if (place.count == 1)
        return;
    mailbox box = {};
    const ectl_bytes *given = ranks_share(&box, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t rank = 0; rank < place.count; rank++)
            sum += ((const double *)given[rank].data)[i];
        values[i] = sum;
    }
    arena_release(&box.memory);
}

void ranks_follow_first(void *data, size_t size) {
    mailbox box = {};
    memmove(data, ranks_share(&box, data, place.number == 0 ? size : 0)->data, size);
    arena_release(&box.memory);
}

void ranks_leave(const failure *why) {
    if (!mpi)
        return;
    mailbox box = {};
    trade(&box, to_all(&box, why, why ? sizeof *why : 0), why ? FAILURE : PARCEL);
    arena_release(&box.memory);
    mpi->finish();
}
