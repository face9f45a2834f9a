/*
 * The hub's side of the protocol. One server of one client decodes for all nodes, with the saved
 * state of each in turn; a refused reply then leaves nothing to undo.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "base/status.h"
#include "federation/broadcast.h"
#include "federation/letters.h"
#include "method/server.h"

typedef struct {
    uint64_t position;         /* of the latest model that it is known to have had */
    uint64_t open_order;       /* its number, or 0 */
    uint64_t ordered_position; /* of that order's model */
    ectl_label accepted;
    void *decoder_state; /* after that update; NULL before the first */
} member;

struct ectl_hub {
    uint64_t session;
    uint64_t orders;
    ectl_broadcast broadcast;
    ectl_server *decoder;
    size_t most_messages; /* in an update */
    member *members;
    size_t member_count;
};

static ectl_status initialise(ectl_hub *hub, const ectl_settings *settings, ectl_error *error) {
    ectl_terms terms = {};
    ECTL_TRY(ectl_terms_resolve(settings, &terms, error));
    ECTL_TRY(ectl_broadcast_create(&hub->broadcast, &terms, error));
    ECTL_TRY(ectl_server_create(&terms.up, 1, &hub->decoder, error));
    hub->most_messages = ectl_most_messages(&hub->decoder->setup, terms.up_adapts);
    return ECTL_OK;
}

ectl_status ectl_hub_create(const ectl_settings *settings, uint64_t session, ectl_hub **hub,
                            ectl_error *error) {
    *hub = nullptr;
    ectl_hub *made = ectl_allocate(1, sizeof *made);
    if (!made)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a hub");
    made->session = session;
    const ectl_status status = initialise(made, settings, error);
    if (status == ECTL_OK)
        *hub = made;
    else
        ectl_hub_destroy(made);
    return status;
}

void ectl_hub_destroy(ectl_hub *hub) {
    if (!hub)
        return;
    for (size_t i = 0; i < hub->member_count; i++)
        ectl_release(hub->members[i].decoder_state);
    ectl_release(hub->members);
    ectl_server_destroy(hub->decoder);
    ectl_broadcast_release(&hub->broadcast);
    ectl_release(hub);
}

ectl_status ectl_hub_publish(ectl_hub *hub, const float *model, ectl_error *error) {
    return ectl_broadcast_publish(&hub->broadcast, model, error);
}

static member member_numbered(const ectl_hub *hub, uint32_t node) {
    return node < hub->member_count ? hub->members[node] : (member){};
}

static ectl_status make_room_for(ectl_hub *hub, uint32_t node, ectl_error *error) {
    if (node >= ECTL_MAX_CLIENTS)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a node's number must be below 2^24");
    if (node < hub->member_count)
        return ECTL_OK;
    const size_t count = ectl_max(node + 1, 2 * hub->member_count);
    member *members = ectl_allocate(count, sizeof *members);
    if (!members)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the list of nodes");
    if (hub->members)
        memcpy(members, hub->members, hub->member_count * sizeof *members);
    ectl_release(hub->members);
    hub->members = members;
    hub->member_count = count;
    return ECTL_OK;
}

size_t ectl_hub_order_size(const ectl_hub *hub, uint32_t node) {
    return sizeof(ectl_order) + ECTL_CHECKSUM_SIZE +
           ectl_broadcast_since(&hub->broadcast, member_numbered(hub, node).position).size;
}

ectl_status ectl_hub_order(ectl_hub *hub, uint32_t node, void *order, size_t capacity, bool *whole,
                           ectl_error *error) {
    const ectl_broadcast *broadcast = &hub->broadcast;
    if (broadcast->position == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "publish a model before the first order");
    const size_t size = ectl_hub_order_size(hub, node);
    ECTL_TRY(ectl_envelope_check_room(&ectl_order_envelope, order, capacity, size, error));
    ECTL_TRY(make_room_for(hub, node, error));
    member *ordered = &hub->members[node];
    ordered->open_order = ++hub->orders;
    ordered->ordered_position = broadcast->position;

    const ectl_catch_up needed = ectl_broadcast_since(broadcast, ordered->position);
    const ectl_order header = {.whole = needed.whole,
                               .session = hub->session,
                               .number = ordered->open_order,
                               .body_size = needed.size,
                               .settings_hash = hub->decoder->setup.hash,
                               .position = broadcast->position,
                               .model_checksum = broadcast->checksum,
                               .accepted = ordered->accepted};
    memcpy(order, &header, sizeof header);
    ectl_broadcast_write(broadcast, needed, (uint8_t *)order + sizeof header);
    ectl_envelope_seal(&ectl_order_envelope, hub->decoder->setup.machine, order, size, nullptr);
    if (whole)
        *whole = needed.whole;
    return ECTL_OK;
}

static ectl_status load_decoder(ectl_hub *hub, const void *state, ectl_error *error) {
    if (state)
        return ectl_server_import(hub->decoder, state, ectl_server_state_size(hub->decoder), error);
    ectl_server_start_over(hub->decoder);
    return ECTL_OK;
}

static ectl_status decode(ectl_hub *hub, ectl_bytes messages, float *update, ectl_error *error) {
    const ectl_setup *setup = &hub->decoder->setup;
    const ectl_output sum = {update, setup->dim, ECTL_FP32};
    for (size_t count = 0; messages.size > 0; count++) {
        if (count == hub->most_messages)
            return ECTL_FAIL(error, ECTL_MALFORMED, "the update has more than %zu messages", count);
        ectl_bytes message;
        ECTL_TRY(ectl_next_message(&messages, &message, error));
        ECTL_TRY(count == 0 ? ectl_server_aggregate(hub->decoder, &message, 1, &sum, 1, error)
                            : ectl_server_apply(hub->decoder, &message, 1, 1, &sum, 1, error));
    }
    return ectl_check_federated(setup->machine, update, setup->dim, "update", error);
}

static ectl_status take_update(ectl_hub *hub, member *sender, bool starts_over, ectl_bytes messages,
                               float *update, ectl_error *error) {
    ECTL_TRY(load_decoder(hub, starts_over ? nullptr : sender->decoder_state, error));
    ECTL_TRY(decode(hub, messages, update, error));
    const size_t size = ectl_server_state_size(hub->decoder);
    if (!sender->decoder_state)
        sender->decoder_state = ectl_allocate(size, 1);
    if (!sender->decoder_state)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a node's state");
    return ectl_server_export(hub->decoder, sender->decoder_state, size, error);
}

static void drop_state(member *node) {
    ectl_release(node->decoder_state);
    node->decoder_state = nullptr;
    node->accepted = (ectl_label){};
}

static ectl_status admit(const ectl_hub *hub, uint32_t node, ectl_bytes bytes, ectl_reply *reply,
                         ectl_error *error) {
    const size_t longest = ectl_longest_reply(&hub->decoder->setup, hub->most_messages);
    if (bytes.size > longest)
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the reply is too long: %zu bytes, where the most is %zu", bytes.size,
                         longest);
    ECTL_TRY(ectl_reply_open(hub->decoder->setup.machine, bytes, reply, error));
    if (reply->session != hub->session)
        return ECTL_FAIL(error, ECTL_FOREIGN, "the reply is for another hub");
    if (reply->number == 0 || reply->number != member_numbered(hub, node).open_order)
        return ECTL_FAIL(error, ECTL_OUT_OF_ORDER,
                         "the reply is to order %" PRIu64 ", which is not open for this node: it "
                         "is late, repeated or another's",
                         (uint64_t)reply->number);
    return ECTL_OK;
}

ectl_status ectl_hub_receive(ectl_hub *hub, uint32_t node, const void *reply, size_t size,
                             float *update, bool *declined, ectl_error *error) {
    const ectl_bytes bytes = {reply, size};
    ectl_reply header;
    ECTL_TRY(admit(hub, node, bytes, &header, error));
    member *sender = &hub->members[node];
    if (header.kind == (update ? ECTL_RECEIPT : ECTL_UPDATE))
        return ECTL_FAIL(error, ECTL_MALFORMED, "the reply %s",
                         update ? "brings no update" : "brings an update that is not wanted");
    if (header.kind == ECTL_UPDATE) {
        const ectl_bytes messages = {(const uint8_t *)reply + sizeof header, header.body_size};
        ECTL_TRY(take_update(hub, sender, header.starts_over, messages, update, error));
        sender->accepted = ectl_label_of(bytes);
    } else if (header.starts_over) {
        drop_state(sender);
    }
    *declined = header.kind == ECTL_DECLINED;
    sender->position = *declined ? 0 : sender->ordered_position;
    sender->open_order = 0;
    return ECTL_OK;
}

void ectl_hub_forget(ectl_hub *hub, uint32_t node) {
    if (node >= hub->member_count)
        return;
    drop_state(&hub->members[node]);
    hub->members[node] = (member){};
}

ectl_status ectl_hub_read(ectl_hub *hub, uint32_t node, float *model, float *h, ectl_error *error) {
    if (model)
        ectl_copy(&hub->decoder->setup, model, hub->broadcast.model, hub->decoder->setup.dim);
    if (!h)
        return ECTL_OK;
    ECTL_TRY(load_decoder(hub, member_numbered(hub, node).decoder_state, error));
    return ectl_server_read(hub->decoder, h, error);
}
