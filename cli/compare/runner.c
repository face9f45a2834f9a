#include "compare/runner.h"

#include <pthread.h>

#include "transport/threads.h"

typedef struct {
    grid *all;
    journal *finished;
    size_t *queue;
    size_t length;
    size_t workers;

    pthread_mutex_t lock; /* for the rest, the results and the grid's memory */
    size_t next;
    size_t done;
    double under_way; /* the shares that are done of the runs that are not */
    progress bar;
    failure *why;
    bool failed;
} campaign;

typedef struct {
    campaign *shared;
    double share;
} post;

static void report_share(post *own, double share) {
    campaign *shared = own->shared;
    shared->under_way += share - own->share;
    own->share = share;
    progress_show(&shared->bar, ((double)shared->done + shared->under_way) / (double)shared->length,
                  "%zu of %zu runs", shared->done, shared->length);
}

static void relay(void *context, double share) {
    post *own = context;
    pthread_mutex_lock(&own->shared->lock);
    report_share(own, share);
    pthread_mutex_unlock(&own->shared->lock);
}

static bool follows_divergence(const grid *all, const grid_run *run) {
    for (const grid_run *earlier = runs_of(all, run->setting); earlier < run; earlier++)
        if (earlier->result.status == DIVERGED)
            return true;
    return false;
}

/* Its log and reason lie in `working`. */
static record attempt(arena *working, post *own, train_options options) {
    options.runs_at_once = own->shared->workers;
    options.threads = own->shared->all->asked->threads / own->shared->workers;
    progress bar = progress_open();
    bar.relay = relay;
    bar.context = own;
    const problem *task = nullptr;
    outcome result = {};
    failure cause;
    if (!open_problem(working, &options, &task, &cause) ||
        !make_recipe(working, task, &options, &result.plan, &cause) ||
        (!fit(working, nullptr, &bar, &result, &cause) && !result.diverged))
        return (record){.status = REFUSED, .reason = arena_format(working, "%s", cause.message)};
    return (record){result.diverged ? DIVERGED : DONE,
                    nullptr,
                    result.plan.steps.size,
                    result.plan.codec.eta,
                    result.plan.codec.beta,
                    task->rounds_per_epoch,
                    result.log,
                    result.log_count};
}

static void keep(campaign *shared, grid_run *run, record result) {
    arena *memory = shared->all->memory;
    if (result.status == REFUSED)
        result.reason = arena_format(memory, "%s", result.reason);
    else
        result.log = memcpy(NEW(memory, measurement, result.log_count), result.log,
                            result.log_count * sizeof *result.log);
    run->result = result;
    if (result.status != REFUSED && !shared->failed)
        shared->failed = !journal_add(shared->finished, run, shared->why);
}

static void work(void *context, const worker *) {
    campaign *shared = context;
    post own = {shared, 0};
    pthread_mutex_lock(&shared->lock);
    while (shared->next < shared->length && !shared->failed) {
        grid_run *run = &shared->all->runs[shared->queue[shared->next++]];
        if (!follows_divergence(shared->all, run)) {
            arena working = {};
            pthread_mutex_unlock(&shared->lock);
            const record result = attempt(&working, &own, run->options);
            pthread_mutex_lock(&shared->lock);
            keep(shared, run, result);
            arena_release(&working);
        }
        shared->done++;
        report_share(&own, 0);
    }
    pthread_mutex_unlock(&shared->lock);
}

/* Every setting gets its first seed before any gets a second, so that few diverge twice. */
static void fill_queue(campaign *shared) {
    const grid *all = shared->all;
    for (size_t seed = 0, seen = 0; seen < all->run_count; seed++)
        for (const setting *each = all->settings; each < all->settings + all->setting_count;
             each++) {
            if (seed >= each->run_count)
                continue;
            seen++;
            const grid_run *run = &all->runs[each->first_run + seed];
            if (run->result.status == PENDING && !follows_divergence(all, run))
                shared->queue[shared->length++] = each->first_run + seed;
        }
}

bool run_grid(grid *all, journal *finished, failure *why) {
    campaign shared = {.all = all,
                       .finished = finished,
                       .queue = NEW(all->memory, size_t, all->run_count),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .bar = progress_open(),
                       .why = why};
    fill_queue(&shared);
    shared.workers = larger(smaller(all->asked->threads, shared.length), 1);
    fprintf(stderr, "Comparing in %s: %zu of %zu runs to do\n", finished->folder, shared.length,
            all->run_count);
    run_workers(shared.workers, work, &shared);
    progress_close(&shared.bar);
    /* Also those that had already begun, so that the outcome does not depend on the timing. */
    for (grid_run *run = all->runs; run < all->runs + all->run_count; run++)
        if (follows_divergence(all, run))
            run->result = (record){.status = DROPPED};
    return !shared.failed;
}
