#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/status.h"

constexpr int ENTRIES_PER_THREAD = 1 << 19; /* below this, waking a thread costs what it saves */
constexpr int AUTOMATIC_LIMIT = 8;          /* by then the memory bus is full */
/* The thread-local data of the whole program comes out of this. */
constexpr int STACK_SIZE = 4 << 20;

typedef struct {
    ectl_team *team;
    unsigned index;
    pthread_t thread;
} member;

struct ectl_team {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t finished;
    ectl_task *task; /* NULL sends the members home */
    void *context;
    uint64_t generation;
    unsigned working;
    unsigned size;
    pid_t owner; /* threads do not survive a fork */
    member members[ECTL_MAX_THREADS];
};

static unsigned usable_cpus() {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

static void *serve(void *argument) {
    member *self = argument;
    ectl_team *team = self->team;
    pthread_mutex_lock(&team->lock);
    for (uint64_t done = 0;; done++) {
        while (team->generation == done)
            pthread_cond_wait(&team->posted, &team->lock);
        if (!team->task)
            break;
        pthread_mutex_unlock(&team->lock);
        team->task(team->context, (ectl_part){self->index, team->size});
        pthread_mutex_lock(&team->lock);
        if (--team->working == 0)
            pthread_cond_signal(&team->finished);
    }
    pthread_mutex_unlock(&team->lock);
    return nullptr;
}

static void post(ectl_team *team, ectl_task *task, void *context) {
    pthread_mutex_lock(&team->lock);
    team->task = task;
    team->context = context;
    team->working = team->size - 1;
    team->generation++;
    pthread_cond_broadcast(&team->posted);
    pthread_mutex_unlock(&team->lock);
}

/* Results do not depend on the size, so a team that the system keeps smaller still serves. */
static void recruit(ectl_team *team, size_t wanted) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (team->size = 1; team->size < wanted; team->size++) {
        member *next = &team->members[team->size];
        *next = (member){.team = team, .index = team->size};
        if (pthread_create(&next->thread, &attributes, serve, next) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
}

ectl_status ectl_team_create(unsigned most, uint64_t dim, ectl_team **team, ectl_error *error) {
    *team = nullptr;
    size_t wanted = most ? most : ectl_min(usable_cpus(), AUTOMATIC_LIMIT);
    wanted = ectl_min(ectl_min(wanted, ECTL_MAX_THREADS), dim / ENTRIES_PER_THREAD);
    if (wanted < 2)
        return ECTL_OK;
    ectl_team *made = ectl_allocate(1, sizeof *made);
    if (!made)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for threads");
    pthread_mutex_init(&made->lock, nullptr);
    pthread_cond_init(&made->posted, nullptr);
    pthread_cond_init(&made->finished, nullptr);
    made->owner = getpid();
    recruit(made, wanted);
    *team = made;
    return ECTL_OK;
}

void ectl_team_destroy(ectl_team *team) {
    if (team && team->owner == getpid()) {
        post(team, nullptr, nullptr);
        for (unsigned i = 1; i < team->size; i++)
            pthread_join(team->members[i].thread, nullptr);
        pthread_cond_destroy(&team->finished);
        pthread_cond_destroy(&team->posted);
        pthread_mutex_destroy(&team->lock);
    }
    ectl_release(team);
}

unsigned ectl_team_size(const ectl_team *team) {
    return team ? team->size : 1;
}

void ectl_team_run(ectl_team *team, ectl_task *task, void *context) {
    unsigned size = ectl_team_size(team);
    if (!team || team->owner != getpid()) {
        for (unsigned i = 0; i < size; i++)
            task(context, (ectl_part){i, size});
        return;
    }
    post(team, task, context);
    task(context, (ectl_part){0, size});
    pthread_mutex_lock(&team->lock);
    while (team->working > 0)
        pthread_cond_wait(&team->finished, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

ectl_range ectl_share(ectl_part part, size_t total, size_t unit) {
    size_t units = ectl_ceil_div(total, unit);
    return (ectl_range){ectl_min(units * part.index / part.count * unit, total),
                        ectl_min(units * (part.index + 1) / part.count * unit, total)};
}

typedef struct {
    char *target;
    const char *source;
    size_t size;
} copying;

static void copy_share(void *context, ectl_part part) {
    const copying *job = context;
    const ectl_range bytes = ectl_share(part, job->size, 64);
    memcpy(job->target + bytes.begin, job->source + bytes.begin, bytes.end - bytes.begin);
}

void ectl_team_copy(ectl_team *team, void *target, const void *source, size_t size) {
    ectl_team_run(size >= ECTL_BYTES_WORTH_SHARING ? team : nullptr, copy_share,
                  &(copying){target, source, size});
}
