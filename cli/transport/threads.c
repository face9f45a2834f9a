#include "transport/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/basics.h"

/* A round can be over in microseconds, which is less than it takes to wake a thread. */
constexpr double SPIN_SECONDS = 200e-6;

struct crew {
    alignas(64) atomic_size_t arrivals; /* at all meetings so far */
    alignas(64) atomic_size_t sleepers;
    pthread_mutex_t lock;
    pthread_cond_t all_here;
    size_t count;
    bool may_spin;
    void (*body)(void *context, const worker *self);
    void *context;
};

size_t usable_cpus() {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

static bool spin_until(struct crew *crew, size_t arrivals) {
    for (double deadline = seconds_now() + SPIN_SECONDS; seconds_now() < deadline;) {
        for (int i = 0; i < 4000; i++)
            if (atomic_load_explicit(&crew->arrivals, memory_order_acquire) >= arrivals)
                return true;
        sched_yield(); /* the others may be waiting for this very CPU */
    }
    return false;
}

void workers_meet(const worker *self) {
    struct crew *crew = self->crew;
    if (self->count == 1)
        return;
    size_t before = crew->arrivals++;
    size_t complete = (before / self->count + 1) * self->count;
    bool last = before + 1 == complete;
    if (last ? crew->sleepers == 0 : crew->may_spin && spin_until(crew, complete))
        return;
    pthread_mutex_lock(&crew->lock);
    if (last)
        pthread_cond_broadcast(&crew->all_here);
    crew->sleepers++;
    while (crew->arrivals < complete)
        pthread_cond_wait(&crew->all_here, &crew->lock);
    crew->sleepers--;
    pthread_mutex_unlock(&crew->lock);
}

static void *work(void *argument) {
    worker *self = argument;
    struct crew *crew = self->crew;
    pthread_mutex_lock(&crew->lock); /* held until the crew is complete */
    self->count = crew->count;
    pthread_mutex_unlock(&crew->lock);
    crew->body(crew->context, self);
    return nullptr;
}

void run_workers(size_t count, void (*body)(void *context, const worker *self), void *context) {
    struct crew crew = {.lock = PTHREAD_MUTEX_INITIALIZER,
                        .all_here = PTHREAD_COND_INITIALIZER,
                        .may_spin = count <= usable_cpus(),
                        .body = body,
                        .context = context};
    worker workers[MAX_WORKERS];
    pthread_t threads[MAX_WORKERS];
    pthread_mutex_lock(&crew.lock);
    size_t started = 1;
    for (; started < smaller(count, MAX_WORKERS); started++) {
        workers[started] = (worker){&crew, started, 0};
        if (pthread_create(&threads[started], nullptr, work, &workers[started]) != 0)
            break;
    }
    crew.count = started;
    pthread_mutex_unlock(&crew.lock);
    work(&(worker){&crew, 0, 0});
    for (size_t i = 1; i < started; i++)
        pthread_join(threads[i], nullptr);
}
