#include "train/loop.h"

#include <inttypes.h>

#include "base/vectors.h"

constexpr double LOSS_MEMORY = 20; /* rounds */

static void send(const training *run, participant *client, const float *vector) {
    const size_t slices = run->plan->exchange.slices;
    size_t room = 0;
    for (size_t i = 0; i < slices; i++)
        room += ectl_client_message_bound(client->codecs[i]);
    /* A dense start's room is not kept for the messages after it. */
    if (room > client->room_size || room < client->room_size / 2) {
        arena_release(&client->memory);
        client->room = NEW(&client->memory, uint8_t, client->room_size = room);
    }
    client->status = ECTL_OK;
    for (size_t i = 0, at = 0; client->status == ECTL_OK && i < slices;
         at += client->messages[i++].size) {
        client->messages[i].data = client->room + at;
        client->status = ectl_client_encode(
            client->codecs[i], &(ectl_input){.data = vector, .length = run->task->dim}, 1,
            client->room + at, room - at, &client->messages[i].size, &client->error);
    }
}

/* The shared model, less what the client has yet to send. */
static void look_ahead(const training *run, const participant *client, const float *shared_x) {
    float *x = client->own.x;
    for (size_t i = 0; i < run->plan->exchange.slices; i++)
        ectl_client_read(client->codecs[i], x, nullptr, nullptr);
    for (size_t i = 0; i < run->task->dim; i++)
        x[i] = shared_x[i] - x[i];
}

static void send_update(const training *run, turn now, const float *shared_x) {
    participant *client = client_of(run, now.client);
    const workbench *bench = &run->benches[now.worker];
    const size_t dim = run->task->dim;
    look_ahead(run, client, shared_x);
    client->loss =
        estimate_gradient(&run->source, &bench->estimator, now, client->own.x, bench->gradient);
    memcpy(bench->update, client->own.x, dim * sizeof(float));
    learner_step(&client->own, run->plan->options->optimizer, step_at(&run->plan->steps, now.round),
                 bench->gradient);
    add_multiple(bench->update, -1, client->own.x, dim);
    send(run, client, bench->update);
}

static void take_turn(const training *run, turn now, const float *shared_x) {
    participant *client = client_of(run, now.client);
    const workbench *bench = &run->benches[now.worker];
    float *g = bench->gradient;
    const float *x = run->mixing.known ? client->own.x : shared_x;
    client->loss = estimate_gradient(&run->source, &bench->estimator, now, x, g);
    if (!run->mixing.known) {
        send(run, client, g);
        return;
    }
    learner_step(&client->own, run->plan->options->optimizer, step_at(&run->plan->steps, now.round),
                 g);
    send(run, client, x);
    ectl_client_read(*client->codecs, nullptr, known_of(&run->mixing, now.client), nullptr);
}

/* Every subset of that size is as likely. Where h starts at the gradient, all take part at first.
 */
static void call_roster(training *run, uint64_t round) {
    const size_t clients = run->task->clients;
    roster *called = &run->rosters[round % 2];
    size_t wanted =
        round == 0 && run->plan->codec.starts_at_gradient ? clients : run->plan->sampled;
    random_stream random = random_open(run->plan->options->seed, FOR_SAMPLING, 0, round);
    called->count = 0;
    for (size_t i = 0; i < run->own.end; i++) {
        if (wanted < clients - i && random_below(&random, (uint32_t)(clients - i)) >= wanted)
            continue;
        wanted--;
        if (i >= run->own.first)
            called->clients[called->count++] = (uint32_t)i;
    }
}

/* Leaves the direction as the clients would receive it. */
static void gather(const training *run, const roster *called, replica *own, const worker *crew) {
    if (crew->number == 0)
        exchange_begin(&own->servers, is_interrupted()                ? SAVE_AND_STOP
                                      : seconds_now() >= run->save_at ? SAVE
                                                                      : GO_ON);
    for (size_t i = 0; crew->number == 0 && i < called->count; i++) {
        const participant *client = client_of(run, called->clients[i]);
        exchange_fail(&own->servers, client->status, &client->error);
        exchange_add(&own->servers, client->messages,
                     run->task->weights[called->clients[i]] * client->loss);
    }
    if (run->mixing.graph != RING)
        exchange_finish(&own->servers, crew, own->direction);
}

/* Each client is told the relayed messages, or else the others' or the direction, whichever is
 * less. */
static void count_bytes(training *run) {
    const size_t clients = run->task->clients;
    const size_t dense = run->task->dim * sizeof(float);
    exchange *servers = &run->replicas->servers;
    const uint64_t sent = servers->news.bytes;
    run->bytes.up += sent;
    run->bytes.dense += servers->news.senders * dense;
    if (run->mixing.known)
        run->bytes.down += sent * gossip_neighbours(&run->mixing);
    else if (!*run->plan->exchange.downlink)
        run->bytes.down += smaller(sent * (clients - 1), clients * dense);
    for (size_t i = 0; *run->plan->exchange.downlink && i < run->plan->exchange.slices; i++)
        run->bytes.down += clients * servers->relayed[i].size;
}

static void keep_accounts(training *run) {
    const round_news *news = last_news(run);
    if (news->status != ECTL_OK) {
        run->pause_at = run->round;
        return;
    }
    count_bytes(run);
    const double loss = news->loss * ((double)run->task->clients / news->senders);
    call_roster(run, ++run->round);
    run->recent_loss += (loss - run->recent_loss) / fmin((double)run->round, LOSS_MEMORY);
    run->wish = (pause_wish)news->wish;
    if (!(run->recent_loss <= run->alarm_loss) || run->wish != GO_ON)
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
    for (size_t client = first; client < end && own->servers.news.status == ECTL_OK; client++)
        gossip_mix(&run->mixing, client, own->direction, run->clients[client].own.x);
    workers_meet(self);
}

static const worker ALONE = {.count = 1};

/* A worker has replicas to itself, or all share the slices of one. */
static void step_replicas(const training *run, const worker *self, uint64_t round) {
    const bool shared = run->replica_count == 1 && run->plan->exchange.slices > 1;
    const worker *crew = shared ? self : &ALONE;
    for (size_t i = shared ? 0 : self->number; i < run->replica_count; i += self->count) {
        replica *own = &run->replicas[i];
        gather(run, &run->rosters[round % 2], own, crew);
        if (crew->number > 0 || own->servers.news.status != ECTL_OK || run->mixing.known)
            continue;
        if (run->plan->options->sends_updates)
            add_multiple(own->model.x, -1, own->direction, run->task->dim);
        else
            learner_step(&own->model, run->plan->options->optimizer,
                         step_at(&run->plan->steps, round), own->direction);
    }
}

static void work(void *context, const worker *self) {
    training *run = context;
    const float *x = run->replicas[self->number % run->replica_count].model.x;
    while (run->round < run->pause_at) {
        const uint64_t round = run->round;
        const roster *called = &run->rosters[round % 2];
        const size_t first = called->count * self->number / self->count;
        const size_t end = called->count * (self->number + 1) / self->count;
        add_to_mean(run, self);
        for (size_t i = first; i < end; i++)
            (run->plan->options->sends_updates ? send_update : take_turn)(
                run, (turn){round, called->clients[i], self->number}, x);
        workers_meet(self);
        step_replicas(run, self, round);
        if (self->number == 0)
            keep_accounts(run);
        workers_meet(self);
        if (run->mixing.known)
            mix(run, self, first, end);
    }
}

/* EC-Ideal's h is the first vector that a client sends. No step goes with it. */
static bool send_gradients_at_optimum(training *run) {
    for (size_t i = run->own.first; i < run->own.end; i++) {
        run->task->exact_gradient(run->task, i, run->plan->optimum, run->benches->gradient);
        send(run, client_of(run, i), run->benches->gradient);
    }
    for (size_t i = 0; i < run->replica_count; i++)
        gather(run, run->rosters, &run->replicas[i], &ALONE);
    run->bytes.up += last_news(run)->bytes;
    return last_news(run)->status == ECTL_OK;
}

void training_run_until(training *run, uint64_t rounds) {
    exchange *servers = &run->replicas->servers;
    servers->up.bytes_sent = servers->down.bytes_sent = 0;
    run->pause_at = rounds;
    call_roster(run, run->round);
    if (run->round > 0 || !run->plan->optimum || send_gradients_at_optimum(run))
        run_workers(run->workers, work, run);
    run->bytes.network += servers->up.bytes_sent + servers->down.bytes_sent;
}

void training_read(const training *run, float *x) {
    read_last(run, x);
    average_read(&run->mean, x);
}
