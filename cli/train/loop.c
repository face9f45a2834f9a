#include "train/loop.h"

#include <inttypes.h>

#include "base/vectors.h"
#include "transport/threads.h"

static const double LOSS_MEMORY = 20; /* rounds */

static void send(participant *client, const float *vector, size_t dim) {
    size_t bound = ectl_client_message_bound(client->codec);
    GROW(&client->memory, client->message, bound);
    client->status = ectl_client_encode(client->codec, &(ectl_input){.data = vector, .length = dim},
                                        1, client->message, bound, &client->size, &client->error);
}

static void take_turn(const training *run, turn now, const float *shared_x) {
    participant *client = &run->clients[now.client];
    const workbench *bench = &run->benches[now.worker];
    float *g = bench->gradient;
    const float *x = run->mixing.known ? client->own.x : shared_x;
    client->loss = estimate_gradient(&run->source, &bench->estimator, now, x, g);
    if (!run->mixing.known) {
        send(client, g, run->task->dim);
        return;
    }
    learner_step(&client->own, run->plan->options->optimizer, step_at(&run->plan->steps, now.round),
                 g);
    send(client, x, run->task->dim);
    ectl_client_read(client->codec, NULL, known_of(&run->mixing, now.client), NULL);
}

static bool has_sent(const participant *client, replica *own) {
    own->status = client->status;
    if (client->status != ECTL_OK)
        own->error = client->error;
    return client->status == ECTL_OK;
}

/* Leaves the direction as the clients would receive it. */
static bool gather(const training *run, replica *own) {
    const problem *task = run->task;
    for (size_t i = 0; i < task->clients; i++) {
        if (!has_sent(&run->clients[i], own))
            return false;
        own->messages[i] = (ectl_bytes){run->clients[i].message, run->clients[i].size};
    }
    if (run->mixing.graph == RING)
        return true;
    own->status =
        ectl_server_aggregate(own->server, own->messages, task->clients,
                              &(ectl_output){own->direction, task->dim, ECTL_FP32}, 1, &own->error);
    if (own->status != ECTL_OK || !own->downlink.codec)
        return own->status == ECTL_OK;
    send(&own->downlink, own->direction, task->dim);
    if (has_sent(&own->downlink, own))
        own->status = ectl_message_decode(own->downlink.message, own->downlink.size, 0, task->dim,
                                          own->direction, &own->error);
    return own->status == ECTL_OK;
}

static void count_bytes(training *run) {
    const size_t clients = run->task->clients;
    const participant *downlink = &run->replicas->downlink;
    uint64_t sent = 0;
    for (size_t i = 0; i < clients; i++)
        sent += run->clients[i].size;
    run->bytes_up += sent;
    if (run->mixing.known)
        run->bytes_down += sent * gossip_neighbours(&run->mixing);
    else
        run->bytes_down +=
            clients * (downlink->codec ? downlink->size : run->task->dim * sizeof(float));
}

static void keep_accounts(training *run) {
    if (run->replicas->status != ECTL_OK) {
        run->pause_at = run->round;
        return;
    }
    count_bytes(run);
    double loss = 0;
    for (size_t i = 0; i < run->task->clients; i++)
        loss += run->task->weights[i] * run->clients[i].loss;
    run->round++;
    run->recent_loss += (loss - run->recent_loss) / fmin((double)run->round, LOSS_MEMORY);
    if (!(run->recent_loss <= run->alarm_loss))
        run->pause_at = run->round;
    const uint64_t rounds = run->plan->steps.rounds;
    progress_show(run->bar, (double)run->round / (double)rounds,
                  "loss %.4g  round %" PRIu64 "/%" PRIu64, run->recent_loss, run->round, rounds);
}

static void read_last(const training *run, float *x) {
    const problem *task = run->task;
    if (!run->mixing.known) {
        memcpy(x, run->replicas->model.x, task->dim * sizeof *x);
        return;
    }
    memset(x, 0, task->dim * sizeof *x);
    for (size_t i = 0; i < task->clients; i++)
        add_multiple(x, (float)task->weights[i], run->clients[i].own.x, task->dim);
}

/* As in the theorems, the mean is over the points at which gradients are taken, after a warm-up. */
static void add_to_mean(training *run, const worker *self) {
    if (run->mean.kind == ECTL_LAST_ITERATE || run->round < run->plan->codec.warmup)
        return;
    if (self->number == 0) {
        read_last(run, run->benches->gradient);
        average_add(&run->mean, run->benches->gradient);
    }
    if (run->mixing.known)
        workers_meet(self);
}

static void mix(const training *run, const worker *self, size_t first, size_t end) {
    const replica *own = &run->replicas[self->number % run->replica_count];
    for (size_t client = first; client < end && own->status == ECTL_OK; client++)
        gossip_mix(&run->mixing, client, own->direction, run->clients[client].own.x);
    workers_meet(self);
}

static void work(void *context, const worker *self) {
    training *run = context;
    const size_t first = run->task->clients * self->number / self->count;
    const size_t end = run->task->clients * (self->number + 1) / self->count;
    const float *x = run->replicas[self->number % run->replica_count].model.x;
    while (run->round < run->pause_at) {
        const uint64_t round = run->round;
        add_to_mean(run, self);
        for (size_t client = first; client < end; client++)
            take_turn(run, (turn){round, client, self->number}, x);
        workers_meet(self);
        for (replica *own = run->replicas + self->number; own < run->replicas + run->replica_count;
             own += self->count)
            if (gather(run, own) && !run->mixing.known)
                learner_step(&own->model, run->plan->options->optimizer,
                             step_at(&run->plan->steps, round), own->direction);
        if (self->number == 0)
            keep_accounts(run);
        workers_meet(self);
        if (run->mixing.known)
            mix(run, self, first, end);
    }
}

/* EC-Ideal's h is the first vector that a client sends. No step goes with it. */
static bool send_gradients_at_optimum(training *run) {
    const problem *task = run->task;
    for (size_t i = 0; i < task->clients; i++) {
        task->exact_gradient(task, i, run->plan->optimum, run->benches->gradient);
        send(&run->clients[i], run->benches->gradient, task->dim);
        run->bytes_up += run->clients[i].size;
    }
    for (size_t i = 0; i < run->replica_count; i++)
        gather(run, &run->replicas[i]);
    return run->replicas->status == ECTL_OK;
}

void training_run_until(training *run, uint64_t rounds) {
    run->pause_at = rounds;
    if (run->round > 0 || !run->plan->optimum || send_gradients_at_optimum(run))
        run_workers(run->workers, work, run);
}

void training_read(const training *run, float *x) {
    read_last(run, x);
    average_read(&run->mean, x);
}
