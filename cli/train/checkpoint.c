/* One walk over the run's state serves saving and loading. docs/message-format.md has the order. */
#include "train/checkpoint.h"

#include <float.h>
#include <limits.h>

#include "train/config.h"
#include "train/records.h"

/* Saved as it lies. */
typedef struct {
    measurement spent;
    uint64_t restarts;
    double step;
    double recent_loss;
    double alarm_loss;
    double decay_of_mean;
    double weight_of_mean;
    random_stream picking;
} standing;

static_assert(sizeof(measurement) == sizeof(uint64_t[13]) &&
                  sizeof(standing) == sizeof(uint64_t[20]),
              "the format has these");

typedef struct {
    records file;
    bool loads;
    bool fits;
    uint8_t *room;
} walk;

static void put(walk *self, size_t rank, const void *data, size_t size) {
    records_put(&self->file, rank == EVERY_RANK ? 0 : rank, data, size);
}

static void pass_from(walk *self, size_t rank, void *data, size_t size) {
    if (!self->loads) {
        put(self, rank, data, size);
        return;
    }
    const ectl_bytes record = records_take(&self->file, rank);
    self->fits &= record.size == size || (rank != EVERY_RANK && rank != own_rank());
    if (record.size == size && size > 0)
        memcpy(data, record.data, size);
}

static void pass_bytes(walk *self, void *data, size_t size) {
    pass_from(self, EVERY_RANK, data, size);
}

static void pass_optimizer(walk *self, size_t rank, learner *own) {
    pass_from(self, rank, own->moments, own->moment_count * sizeof(float));
    pass_from(self, rank, &own->steps, sizeof own->steps);
}

static void pass_learner(walk *self, learner *model) {
    pass_bytes(self, model->x, model->dim * sizeof(float));
    pass_optimizer(self, EVERY_RANK, model);
}

static void pass_client(walk *self, size_t rank, ectl_client *client) {
    if (self->loads) {
        const ectl_bytes state = records_take(&self->file, rank);
        self->fits &=
            !client || ectl_client_import(client, state.data, state.size, nullptr) == ECTL_OK;
        return;
    }
    const size_t size = client ? ectl_client_state_size(client) : 0;
    GROW(&self->file.memory, self->room, size);
    if (client)
        ectl_client_export(client, self->room, size, nullptr);
    put(self, rank, self->room, size);
}

static ectl_server *server_of(const replica *own, size_t number, bool receiver) {
    return receiver ? own->servers.slices[number].receiver : own->servers.slices[number].server;
}

static void pass_server(walk *self, const training *run, size_t number, bool receiver) {
    const ectl_exchange *shape = &run->plan->exchange;
    const size_t rank = shape->sharded && !receiver
                            ? ectl_owner((uint32_t)number, shape->slices, (uint32_t)rank_count())
                            : EVERY_RANK;
    const ectl_server *server = server_of(run->replicas, number, receiver);
    if (self->loads) {
        const ectl_bytes state = records_take(&self->file, rank);
        for (size_t i = 0; server && i < run->replica_count; i++)
            self->fits &= ectl_server_import(server_of(&run->replicas[i], number, receiver),
                                             state.data, state.size, nullptr) == ECTL_OK;
        return;
    }
    const size_t size = server ? ectl_server_state_size(server) : 0;
    GROW(&self->file.memory, self->room, size);
    if (server)
        ectl_server_export(server, self->room, size, nullptr);
    put(self, rank, self->room, size);
}

static void pass_state(walk *self, const training *run) {
    const size_t slices = run->plan->exchange.slices;
    const size_t dim = run->task->dim;
    pass_learner(self, &run->replicas->model);
    pass_bytes(self, run->mean.mean,
               run->mean.kind == ECTL_LAST_ITERATE ? 0 : dim * sizeof(double));
    for (size_t i = 0; i < slices; i++) {
        pass_server(self, run, i, false);
        pass_server(self, run, i, true);
    }
    for (size_t number = 0; number < run->task->clients; number++) {
        const size_t rank =
            ectl_owner((uint32_t)number, (uint32_t)run->task->clients, (uint32_t)rank_count());
        for (size_t i = 0; i < slices; i++)
            pass_client(self, rank,
                        rank == own_rank() ? client_of(run, number)->codecs[i] : nullptr);
        if (run->mixing.known)
            pass_learner(self, &client_of(run, number)->own);
        if (run->plan->options->sends_updates)
            pass_optimizer(self, rank,
                           rank == own_rank() ? &client_of(run, number)->own : &(learner){});
    }
}

static void pass_rest(walk *self, const training *run, const outcome *result) {
    if (run->round == run->plan->steps.rounds)
        pass_bytes(self, result->x, run->task->dim * sizeof(float));
    else
        pass_state(self, run);
}

bool save_checkpoint(const keeping *keep, training *run, const measurement *spent,
                     const outcome *result, failure *why) {
    walk self = {};
    const standing now = {
        *spent,          result->restarts, result->plan.steps.size, run->recent_loss,
        run->alarm_loss, run->mean.decay,  run->mean.total_weight,  run->mean.random};
    records_create(&self.file, keep->folder);
    put(&self, EVERY_RANK, keep->terms, strlen(keep->terms));
    put(&self, EVERY_RANK, &now, sizeof now);
    put(&self, EVERY_RANK, result->log, result->log_count * sizeof *result->log);
    pass_rest(&self, run, result);
    return records_publish(&self.file, why);
}

static bool check_terms(walk *self, const keeping *keep, failure *why) {
    arena *memory = &self->file.memory;
    const ectl_bytes saved = records_take(&self->file, EVERY_RANK);
    const char *terms = arena_format(memory, "%.*s", (int)smaller(saved.size, INT16_MAX),
                                     saved.data ? (const char *)saved.data : "");
    const char *difference = difference_of_terms(memory, terms, "there", keep->terms, "here");
    return !difference || REFUSE(why,
                                 "the checkpoint in %s is of another run: %s; give the same "
                                 "options, or another --out",
                                 keep->folder, difference);
}

static void copy_to_replicas(const training *run) {
    const learner *first = &run->replicas->model;
    for (replica *other = run->replicas + 1; other < run->replicas + run->replica_count; other++) {
        memcpy(other->model.x, first->x, first->dim * sizeof(float));
        memcpy(other->model.moments, first->moments, first->moment_count * sizeof(float));
        other->model.steps = first->steps;
    }
}

static bool is_within(double value, double most) {
    return value >= 0 && value <= most;
}

/* The checksum guards against accidents alone. */
static bool is_plausible(const standing *now, const training *run, const outcome *result) {
    const uint64_t rounds = run->plan->steps.rounds;
    bool plausible = now->step > 0 && now->step <= DBL_MAX && now->restarts <= INT_MAX &&
                     is_within(now->spent.seconds, DBL_MAX) && is_within(now->decay_of_mean, 1) &&
                     is_within(now->weight_of_mean,
                               run->mean.kind == ECTL_LAST_ITERATE ? 0 : (double)run->round);
    for (size_t i = 0; i < result->log_count; i++)
        plausible &=
            result->log[i].rounds <= run->round && is_within(result->log[i].seconds, DBL_MAX);
    if (run->round != rounds)
        return plausible && run->round < rounds;
    for (size_t i = 0; i < run->task->dim; i++)
        plausible &= isfinite(result->x[i]) != 0;
    return plausible && result->log_count > 0 && final_measurement(result)->rounds == rounds;
}

static bool load(walk *self, arena *memory, training *run, measurement *spent, outcome *result) {
    standing now = {};
    pass_bytes(self, &now, sizeof now);
    const ectl_bytes log = records_take(&self->file, EVERY_RANK);
    result->log_count = log.size / sizeof *result->log;
    if (log.size > 0)
        memcpy(GROW(memory, result->log, result->log_count + 1), log.data, log.size);
    *spent = now.spent;
    result->restarts = (unsigned)now.restarts;
    result->plan.steps.size = now.step;
    run->round = now.spent.rounds;
    run->recent_loss = now.recent_loss;
    run->alarm_loss = now.alarm_loss;
    run->mean.decay = now.decay_of_mean;
    run->mean.total_weight = now.weight_of_mean;
    run->mean.random = now.picking;
    pass_rest(self, run, result);
    copy_to_replicas(run);
    return self->fits && log.size % sizeof *result->log == 0 && self->file.left == 0 &&
           is_plausible(&now, run, result);
}

bool load_checkpoint(arena *memory, const keeping *keep, training *run, measurement *spent,
                     outcome *result, failure *why) {
    walk self = {.loads = true, .fits = true};
    const bool loaded =
        records_open(&self.file, keep->folder, why) && check_terms(&self, keep, why) &&
        (load(&self, memory, run, spent, result) ||
         REFUSE(why, "the checkpoint in %s does not fit its own settings", keep->folder));
    records_close(&self.file);
    return loaded;
}
