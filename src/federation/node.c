/* A node's side of the protocol. */
#include "federation/node.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/status.h"
#include "federation/terms.h"

static ectl_status initialise(ectl_node *node, const ectl_settings *settings, ectl_error *error) {
    ectl_terms terms = {};
    ECTL_TRY(ectl_terms_resolve(settings, &terms, error));
    ECTL_TRY(ectl_client_create(&terms.up, 0, &node->client, error));
    node->most_messages = ectl_most_messages(&node->client->setup, terms.up_adapts);
    node->seed = settings->seed;
    node->model = ectl_allocate(node->client->setup.dim, sizeof(float));
    node->next_model = ectl_allocate(node->client->setup.dim, sizeof(float));
    if (!node->model || !node->next_model)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the node's models");
    node->confirmed = node->client;
    node->pending = &node->twins[0];
    node->spare = &node->twins[1];
    ECTL_TRY(ectl_client_make_twin(node->client, node->pending, error));
    return ectl_client_make_twin(node->client, node->spare, error);
}

ectl_status ectl_node_create(const ectl_settings *settings, ectl_node **node, ectl_error *error) {
    *node = nullptr;
    ectl_node *made = ectl_allocate(1, sizeof *made);
    if (!made)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a node");
    const ectl_status status = initialise(made, settings, error);
    if (status == ECTL_OK)
        *node = made;
    else
        ectl_node_destroy(made);
    return status;
}

void ectl_node_destroy(ectl_node *node) {
    if (!node)
        return;
    ectl_client_release_vectors(&node->twins[0]);
    ectl_client_release_vectors(&node->twins[1]);
    ectl_client_destroy(node->client);
    ectl_release(node->model);
    ectl_release(node->next_model);
    ectl_release(node);
}

static ectl_status lacks_model(ectl_error *error) {
    return ECTL_FAIL(error, ECTL_OUT_OF_ORDER, "the order builds on a model that this node lacks");
}

/* The node may have more than the hub knows of, since its replies can be lost. */
static ectl_status apply_missed(ectl_node *node, const ectl_order *order, const uint8_t *body,
                                ectl_error *error) {
    const ectl_setup *setup = &node->client->setup;
    const uint64_t position = node->standing.position;
    if (order->session != node->standing.session || position == 0 || position > order->position ||
        order->position - position > order->body_size)
        return lacks_model(error);
    ectl_copy(setup, node->next_model, node->model, setup->dim);
    const size_t missed = order->position - position;
    return ectl_add_messages((ectl_bytes){body + order->body_size - missed, missed},
                             (ectl_output){node->next_model, setup->dim, ECTL_FP32}, error);
}

static ectl_status build_next_model(ectl_node *node, const ectl_order *order, const uint8_t *body,
                                    ectl_error *error) {
    const ectl_setup *setup = &node->client->setup;
    if (!order->whole)
        ECTL_TRY(apply_missed(node, order, body, error));
    else if (order->body_size == setup->dim * sizeof(float))
        ectl_copy(setup, node->next_model, body, setup->dim);
    else
        return ECTL_FAIL(error, ECTL_MALFORMED, "the order's model has the wrong length");
    if (ectl_model_checksum(setup->machine, node->next_model, setup->dim) != order->model_checksum)
        return lacks_model(error);
    return ectl_check_federated(setup->machine, node->next_model, setup->dim, "model", error);
}

/* Goes on from the state that the hub has, or from the start if the node has not that state. */
static void settle_last_update(ectl_node *node, const ectl_order *order) {
    ectl_standing *standing = &node->standing;
    if (standing->pending.order > 0 && ectl_same_label(order->accepted, standing->pending)) {
        ectl_swap_clients(&node->confirmed, &node->pending);
        standing->confirmed = standing->pending;
        standing->confirmed_echo = standing->pending_echo;
    }
    if (order->session != standing->session ||
        !ectl_same_label(order->accepted, standing->confirmed))
        standing->confirmed = (ectl_label){};
    standing->pending = (ectl_label){};
}

ectl_status ectl_node_follow(ectl_node *node, const void *order, size_t size, ectl_error *error) {
    const ectl_setup *setup = &node->client->setup;
    ectl_standing *standing = &node->standing;
    ectl_order header;
    ECTL_TRY(ectl_order_open(setup->machine, (ectl_bytes){order, size}, &header, error));
    if (header.settings_hash != setup->hash)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the hub has other settings than the node: the method, the compressor, "
                         "their options or the arrays differ");
    if (header.session == standing->session && header.number <= standing->order)
        return ECTL_FAIL(error, ECTL_OUT_OF_ORDER, "order %" PRIu64 " is late or repeated",
                         (uint64_t)header.number);
    ECTL_TRY(build_next_model(node, &header, (const uint8_t *)order + sizeof header, error));

    float *free_model = node->model;
    node->model = node->next_model;
    node->next_model = free_model;
    settle_last_update(node, &header);
    standing->session = header.session;
    standing->order = header.number;
    standing->position = header.position;
    return ECTL_OK;
}

static void prepare_pending(ectl_node *node) {
    if (node->standing.confirmed.order > 0)
        ectl_client_copy_state(node->pending, node->confirmed);
    else
        ectl_client_start_over(node->pending);
}

static ectl_status encode(ectl_node *node, const float *update, uint8_t *messages, size_t *size,
                          ectl_error *error) {
    ectl_client *client = node->pending;
    ECTL_TRY(
        ectl_check_federated(client->setup.machine, update, client->setup.dim, "update", error));
    prepare_pending(node);
    client->seed = node->seed + node->standing.order; /* all nodes are client 0 */
    float echo = node->standing.confirmed.order ? node->standing.confirmed_echo : ECTL_FIRST_ECHO;
    ECTL_TRY(ectl_send((ectl_sender){client, node->most_messages}, update, node->next_model, &echo,
                       messages, size, error));
    ectl_client_settle(client);
    node->standing.pending_echo = echo;
    return ECTL_OK;
}

size_t ectl_node_reply_bound(const ectl_node *node) {
    return ectl_longest_reply(&node->client->setup, node->most_messages);
}

ectl_status ectl_node_reply(ectl_node *node, const float *update, void *reply, size_t capacity,
                            size_t *size, ectl_error *error) {
    ectl_standing *standing = &node->standing;
    if (standing->order == 0 || standing->pending.order > 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the node has no order to reply to");
    ECTL_TRY(ectl_envelope_check_room(&ectl_reply_envelope, reply, capacity,
                                      update ? ectl_node_reply_bound(node) : ECTL_RECEIPT_SIZE,
                                      error));
    size_t body_size = 0;
    if (update)
        ECTL_TRY(encode(node, update, (uint8_t *)reply + sizeof(ectl_reply), &body_size, error));
    const ectl_reply header = {.kind = update ? ECTL_UPDATE : ECTL_RECEIPT,
                               .starts_over = standing->confirmed.order == 0,
                               .session = standing->session,
                               .number = standing->order,
                               .body_size = body_size};
    *size = ectl_reply_seal(node->client->setup.machine, header, reply);
    if (update)
        standing->pending = ectl_label_of((ectl_bytes){reply, *size});
    return ECTL_OK;
}

ectl_status ectl_node_read(ectl_node *node, float *model, float *h, ectl_error *error) {
    if (model)
        ectl_copy(&node->client->setup, model, node->model, node->client->setup.dim);
    if (!h)
        return ECTL_OK;
    if (node->standing.pending.order == 0)
        prepare_pending(node);
    return ectl_client_read(node->pending, nullptr, h, error);
}
