#include "federation/broadcast.h"

#include "base/memory.h"
#include "base/status.h"
#include "federation/letters.h"

static const ectl_setup *setup_of(const ectl_broadcast *broadcast) {
    return &broadcast->sender.client->setup;
}

static size_t model_size(const ectl_broadcast *broadcast) {
    return setup_of(broadcast)->dim * sizeof(float);
}

ectl_status ectl_broadcast_create(ectl_broadcast *broadcast, const ectl_terms *terms,
                                  ectl_error *error) {
    ECTL_TRY(ectl_client_create(&terms->down, 0, &broadcast->sender.client, error));
    broadcast->sender.most_messages = ectl_most_messages(setup_of(broadcast), terms->down_adapts);
    broadcast->echo = ECTL_FIRST_ECHO;
    broadcast->published = ectl_allocate(model_size(broadcast), 1);
    broadcast->model = ectl_allocate(model_size(broadcast), 1);
    broadcast->recent = ectl_allocate(model_size(broadcast), 1);
    broadcast->work = ectl_allocate(model_size(broadcast), 1);
    broadcast->messages = ectl_allocate(ectl_sender_bound(broadcast->sender), 1);
    if (!broadcast->published || !broadcast->model || !broadcast->recent || !broadcast->work ||
        !broadcast->messages)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the hub's models");
    return ECTL_OK;
}

void ectl_broadcast_release(ectl_broadcast *broadcast) {
    ectl_client_destroy(broadcast->sender.client);
    ectl_release(broadcast->published);
    ectl_release(broadcast->model);
    ectl_release(broadcast->recent);
    ectl_release(broadcast->work);
    ectl_release(broadcast->messages);
}

/* The error is taken anew from the two models, so that rounding cannot build up. */
static void take_step(ectl_broadcast *broadcast, const float *restrict model) {
    ectl_client *client = broadcast->sender.client;
    const float *restrict at_nodes = broadcast->model;
    float *restrict published = broadcast->published;
    float *restrict e = client->carried;
    float *restrict step = broadcast->work;
    ectl_client_forget_sent(client);
    for (size_t i = 0, dim = client->setup.dim; i < dim; i++) {
        e[i] = published[i] - at_nodes[i];
        step[i] = model[i] - published[i];
        published[i] = model[i];
    }
}

/* Returns false if the nodes are better served by the whole model. Theirs then means nothing. */
static bool move_by_messages(ectl_broadcast *broadcast, const float *model, size_t *size) {
    const ectl_setup *setup = setup_of(broadcast);
    if (broadcast->position == 0 || setup->tuning.spec.family == &ectl_none)
        return false;
    take_step(broadcast, model);
    /* The nodes add the messages by this very call, so they arrive at the same bits. */
    return ectl_send(broadcast->sender, broadcast->work, broadcast->work, &broadcast->echo,
                     broadcast->messages, size, nullptr) == ECTL_OK &&
           *size < model_size(broadcast) &&
           ectl_add_messages((ectl_bytes){broadcast->messages, *size},
                             (ectl_output){broadcast->model, setup->dim, ECTL_FP32},
                             nullptr) == ECTL_OK &&
           ectl_check_federated(setup->machine, broadcast->model, setup->dim, "", nullptr) ==
               ECTL_OK;
}

static void remember(ectl_broadcast *broadcast, size_t size) {
    const size_t start = broadcast->position % model_size(broadcast);
    const size_t before_end = ectl_min(size, model_size(broadcast) - start);
    memcpy(broadcast->recent + start, broadcast->messages, before_end);
    memcpy(broadcast->recent, broadcast->messages + before_end, size - before_end);
}

ectl_status ectl_broadcast_publish(ectl_broadcast *broadcast, const float *model,
                                   ectl_error *error) {
    const ectl_setup *setup = setup_of(broadcast);
    ECTL_TRY(ectl_check_federated(setup->machine, model, setup->dim, "model", error));
    if (broadcast->position > 0 && memcmp(model, broadcast->published, model_size(broadcast)) == 0)
        return ECTL_OK;
    size_t size;
    if (move_by_messages(broadcast, model, &size)) {
        remember(broadcast, size);
    } else {
        ectl_copy(setup, broadcast->model, model, setup->dim);
        ectl_copy(setup, broadcast->published, model, setup->dim);
        size = model_size(broadcast); /* which puts every node too far behind for messages */
    }
    broadcast->position += size;
    broadcast->checksum = ectl_model_checksum(setup->machine, broadcast->model, setup->dim);
    return ECTL_OK;
}

ectl_catch_up ectl_broadcast_since(const ectl_broadcast *broadcast, uint64_t position) {
    const size_t size = ectl_min(broadcast->position - position, model_size(broadcast));
    return (ectl_catch_up){size == model_size(broadcast), size};
}

void ectl_broadcast_write(const ectl_broadcast *broadcast, ectl_catch_up needed, uint8_t *target) {
    if (needed.whole) {
        memcpy(target, broadcast->model, needed.size);
        return;
    }
    const size_t start = (broadcast->position - needed.size) % model_size(broadcast);
    const size_t before_end = ectl_min(needed.size, model_size(broadcast) - start);
    memcpy(target, broadcast->recent + start, before_end);
    memcpy(target + before_end, broadcast->recent, needed.size - before_end);
}
