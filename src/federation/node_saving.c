/* A node's saved state. docs/federation.md is the specification. */
#include "base/status.h"
#include "federation/node.h"
#include "federation/terms.h"

typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t unused[3];
    uint32_t settings_hash;
    uint64_t seed;
    ectl_standing standing;
} header;

static const ectl_envelope envelope = {"node state", "ECTN", 1, sizeof(header)};

/* The envelope ends with the model. The client's states follow, each in one of its own. */
typedef struct {
    size_t own;
    size_t confirmed;
    size_t pending;
} sizes;

static sizes sizes_of(const ectl_node *node, ectl_standing standing) {
    const size_t client = ectl_client_state_size(node->client);
    return (sizes){sizeof(header) + node->client->setup.dim * sizeof(float) + ECTL_CHECKSUM_SIZE,
                   standing.confirmed.order ? client : 0, standing.pending.order ? client : 0};
}

size_t ectl_node_state_size(const ectl_node *node) {
    const sizes size = sizes_of(node, node->standing);
    return size.own + size.confirmed + size.pending;
}

ectl_status ectl_node_export(const ectl_node *node, void *state, size_t capacity,
                             ectl_error *error) {
    const ectl_setup *setup = &node->client->setup;
    ECTL_TRY(
        ectl_envelope_check_room(&envelope, state, capacity, ectl_node_state_size(node), error));
    const sizes size = sizes_of(node, node->standing);
    const header fields = {
        .settings_hash = setup->hash, .seed = node->seed, .standing = node->standing};
    uint8_t *bytes = state;
    memcpy(bytes, &fields, sizeof fields);
    ectl_copy(setup, bytes + sizeof fields, node->model, setup->dim);
    ectl_envelope_seal(&envelope, setup->machine, bytes, size.own, nullptr);
    bytes += size.own;
    if (size.confirmed > 0)
        ECTL_TRY(ectl_client_export(node->confirmed, bytes, size.confirmed, error));
    if (size.pending > 0)
        ECTL_TRY(ectl_client_export(node->pending, bytes + size.confirmed, size.pending, error));
    return ECTL_OK;
}

static bool is_echo(float value) {
    return value >= 0 && value <= 1;
}

ectl_status ectl_node_import(ectl_node *node, const void *state, size_t size, ectl_error *error) {
    const ectl_setup *setup = &node->client->setup;
    header fields;
    ECTL_TRY(ectl_envelope_open(&envelope, state, size, &fields, error));
    if (fields.settings_hash != setup->hash)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the node state was saved under other settings: the method, the "
                         "compressor or the arrays differ");
    const sizes part = sizes_of(node, fields.standing);
    const size_t total = part.own + part.confirmed + part.pending;
    ECTL_TRY(ectl_envelope_verify(&envelope, setup->machine, state, size == total ? part.own : size,
                                  size == total ? part.own : total, error));
    const uint8_t *model = (const uint8_t *)state + sizeof fields;
    const uint8_t *confirmed = (const uint8_t *)state + part.own;
    if (ectl_check_federated(setup->machine, model, setup->dim, "", nullptr) != ECTL_OK ||
        !is_echo(fields.standing.confirmed_echo) || !is_echo(fields.standing.pending_echo))
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the node state holds NaN, infinity or a value out of range");
    if (part.pending > 0)
        ECTL_TRY(ectl_client_import(node->spare, confirmed + part.confirmed, part.pending, error));
    if (part.confirmed > 0)
        ECTL_TRY(ectl_client_import(node->confirmed, confirmed, part.confirmed, error));

    ectl_swap_clients(&node->pending, &node->spare);
    node->standing = fields.standing;
    node->seed = fields.seed;
    ectl_copy(setup, node->model, model, setup->dim);
    return ECTL_OK;
}
