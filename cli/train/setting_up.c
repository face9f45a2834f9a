/* The memory and the codecs of a run. */
#include "train/loop.h"

/*
 * A small model costs more to pass between cores than to work out again, so then each worker has
 * its own server, as each machine would. They all take the same steps.
 */
enum { LARGEST_REPLICATED = 1 << 17 };

static learner started(training *run) {
    learner made = learner_open(&run->memory, run->plan->options->optimizer, run->task->dim);
    run->task->start(run->task, made.x);
    return made;
}

static ectl_status open_replica(training *run, const ectl_settings *codec, replica *opened,
                                ectl_error *error) {
    const problem *task = run->task;
    const uint32_t clients = (uint32_t)task->clients;
    opened->messages = NEW(&run->memory, ectl_bytes, clients);
    opened->direction = NEW(&run->memory, float, task->dim);
    opened->model = started(run);
    ectl_status status = ectl_server_create(codec, clients, &opened->server, error);
    if (status == ECTL_OK)
        status = ectl_server_set_weights(opened->server, task->weights, error);
    if (status == ECTL_OK && is_method(&run->plan->codec, "neolithic"))
        status = ectl_client_create(codec, ECTL_MAX_CLIENTS - 1, &opened->downlink.codec, error);
    return status;
}

static ectl_status open_parts(training *run, ectl_error *error) {
    const size_t threads = run->plan->options->threads;
    ectl_settings codec = run->plan->settings;
    ectl_status status = ECTL_OK;
    for (size_t i = 0; status == ECTL_OK && i < run->workers; i++) {
        run->benches[i].gradient = NEW(&run->memory, float, run->task->dim);
        status = estimator_room_open(&run->memory, &run->source, &run->benches[i].estimator, error);
    }
    codec.threads = (unsigned)(threads / run->replica_count);
    for (size_t i = 0; status == ECTL_OK && i < run->replica_count; i++)
        status = open_replica(run, &codec, &run->replicas[i], error);
    codec.threads = (unsigned)(threads / run->workers);
    for (uint32_t i = 0; status == ECTL_OK && i < run->task->clients; i++) {
        if (run->mixing.known)
            run->clients[i].own = started(run);
        status = ectl_client_create(&codec, i, &run->clients[i].codec, error);
    }
    return status;
}

bool training_open(training *run, const recipe *plan, progress *bar, failure *why) {
    const problem *task = plan->task;
    const train_options *options = plan->options;
    *run = (training){
        .plan = plan,
        .task = task,
        .bar = bar,

        .alarm_loss = INFINITY,
        .source = {task, options->estimator, options->seed, batches_in_round(&plan->codec)},
        .workers = smaller(options->threads, task->clients)};
    run->replica_count = task->dim <= LARGEST_REPLICATED ? run->workers : 1;
    run->replicas = NEW(&run->memory, replica, run->replica_count);
    run->clients = NEW(&run->memory, participant, task->clients);
    run->benches = NEW(&run->memory, workbench, run->workers);
    run->mean =
        average_open(&run->memory, options->iterate, fmax(1 - plan->steps.size * plan->mu / 2, 0),
                     options->seed, task->dim);
    if (is_method(&plan->codec, "choco"))
        run->mixing = (gossip){task, options->graph, (float)plan->codec.eta,
                               NEW(&run->memory, float, task->clients * task->dim)};
    ectl_error error;
    return library_ok(open_parts(run, &error), &error, why);
}

static void dismiss(participant *client) {
    ectl_client_destroy(client->codec);
    arena_release(&client->memory);
}

void training_close(training *run) {
    for (size_t i = 0; i < run->task->clients; i++)
        dismiss(&run->clients[i]);
    for (size_t i = 0; i < run->replica_count; i++) {
        ectl_server_destroy(run->replicas[i].server);
        dismiss(&run->replicas[i].downlink);
    }
    for (size_t i = 0; i < run->workers; i++)
        estimator_room_close(&run->benches[i].estimator);
    arena_release(&run->memory);
    *run = (training){0};
}
