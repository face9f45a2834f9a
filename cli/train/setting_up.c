/* The memory and the codecs of a run. */
#include "train/loop.h"

/*
 * A small model costs more to pass between cores than to work out again, so then each worker has
 * its own server, as each machine would. They all take the same steps.
 */
constexpr int LARGEST_REPLICATED = 1 << 17;
constexpr int MOST_CLIENTS_REPLICATED = 256;

static learner started(training *run) {
    learner made = learner_open(&run->memory, run->plan->options->optimizer, run->task->dim);
    run->task->start(run->task, made.x);
    return made;
}

static ectl_status open_client(training *run, size_t number, ectl_error *error) {
    const size_t slices = run->plan->exchange.slices;
    participant *client = client_of(run, number);
    client->codecs = NEW(&run->memory, ectl_client *, slices);
    client->messages = NEW(&run->memory, ectl_bytes, slices);
    if (run->mixing.known || run->plan->options->sends_updates)
        client->own = started(run);
    ectl_status status = ECTL_OK;
    for (size_t i = 0; status == ECTL_OK && i < slices; i++) {
        const ectl_settings codec =
            slice_settings(run->plan, i, run->plan->options->threads / run->workers);
        status = ectl_client_create(&codec, (uint32_t)number, &client->codecs[i], error);
    }
    return status;
}

static ectl_status open_parts(training *run, ectl_error *error) {
    ectl_status status = ECTL_OK;
    for (size_t i = 0; status == ECTL_OK && i < run->workers; i++) {
        run->benches[i].gradient = NEW(&run->memory, float, run->task->dim);
        if (run->plan->options->sends_updates)
            run->benches[i].update = NEW(&run->memory, float, run->task->dim);
        status = estimator_room_open(&run->memory, &run->source, &run->benches[i].estimator, error);
    }
    for (replica *own = run->replicas;
         status == ECTL_OK && own < run->replicas + run->replica_count; own++) {
        own->direction = NEW(&run->memory, float, run->task->dim);
        own->model = started(run);
        status = exchange_open(&own->servers, run->plan,
                               run->plan->options->threads / run->replica_count, error);
    }
    for (size_t i = run->own.first; status == ECTL_OK && i < run->own.end; i++)
        status = open_client(run, i, error);
    return status;
}

bool training_open(training *run, const recipe *plan, progress *bar, failure *why) {
    const problem *task = plan->task;
    const train_options *options = plan->options;
    const item_range own = items_of(own_rank(), task->clients);
    const size_t clients = own.end - own.first;
    *run = (training){
        .plan = plan,
        .task = task,
        .bar = bar,
        .alarm_loss = INFINITY,
        .save_at = INFINITY,
        .own = own,
        .source = {task, options->estimator, options->seed, batches_in_round(&plan->codec)},
        .workers = smaller(options->threads, clients)};
    run->replica_count =
        task->dim <= LARGEST_REPLICATED && clients <= MOST_CLIENTS_REPLICATED && rank_count() == 1
            ? run->workers
            : 1;
    run->replicas = NEW(&run->memory, replica, run->replica_count);
    run->clients = NEW(&run->memory, participant, clients);
    for (size_t i = 0; i < COUNT_OF(run->rosters); i++)
        run->rosters[i].clients = NEW(&run->memory, uint32_t, clients);
    run->benches = NEW(&run->memory, workbench, run->workers);
    run->mean =
        average_open(&run->memory, options->iterate, fmax(1 - plan->steps.size * plan->mu / 2, 0),
                     options->seed, task->dim);
    if (plan->codec.gossips)
        run->mixing = (gossip){task, options->graph, (float)plan->codec.eta,
                               NEW(&run->memory, float, task->clients * task->dim)};
    ectl_error error;
    return library_ok(open_parts(run, &error), &error, why);
}

void training_close(training *run) {
    for (participant *client = run->clients; client < client_of(run, run->own.end); client++) {
        for (size_t i = 0; client->codecs && i < run->plan->exchange.slices; i++)
            ectl_client_destroy(client->codecs[i]);
        arena_release(&client->memory);
    }
    for (size_t i = 0; i < run->replica_count; i++)
        exchange_close(&run->replicas[i].servers);
    for (size_t i = 0; i < run->workers; i++)
        estimator_room_close(&run->benches[i].estimator);
    arena_release(&run->memory);
    *run = (training){};
}
