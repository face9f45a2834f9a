/* A client's saved state. docs/message-format.md is the specification. */
#include <inttypes.h>

#include "base/status.h"
#include "method/client.h"

typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t carried_vectors;
    uint8_t has_h;
    uint8_t near_overflow;
    uint32_t settings_hash;
    uint32_t id;
    uint64_t round;
    uint64_t seed;
    float eta;
    float beta;
    char compressor[ECTL_SPEC_SIZE];
} header;

static const ectl_envelope envelope = {"client state", "ECTC", 1, sizeof(header)};

static size_t carried_size(const ectl_client *client) {
    return ectl_carried_vectors(&client->setup) * client->setup.dim * sizeof(float);
}

static size_t h_size(const ectl_client *client) {
    return client->h ? client->setup.dim * sizeof(float) : 0;
}

size_t ectl_client_state_size(const ectl_client *client) {
    return sizeof(header) + carried_size(client) + h_size(client) + ECTL_CHECKSUM_SIZE;
}

ectl_status ectl_client_export(const ectl_client *client, void *state, size_t capacity,
                               ectl_error *error) {
    size_t size = ectl_client_state_size(client);
    ECTL_TRY(ectl_envelope_check_room(&envelope, state, capacity, size, error));
    header fields = {
        .carried_vectors = (uint8_t)ectl_carried_vectors(&client->setup),
        .has_h = client->setup.keeps_h,
        .near_overflow = client->near_overflow,
        .settings_hash = client->setup.hash,
        .id = client->id,
        .round = client->round,
        .seed = client->seed,
        .eta = client->codec.tuning.eta,
        .beta = client->codec.tuning.beta,
    };
    memcpy(fields.compressor, client->codec.tuning.spec.text, ECTL_SPEC_SIZE);
    memcpy(state, &fields, sizeof fields);
    uint8_t *carried = (uint8_t *)state + sizeof fields;
    if (client->setup.preset->filters > 0)
        ectl_copy(&client->setup, carried, client->carried, carried_size(client) / sizeof(float));
    ectl_client_write_state(client, (ectl_range){0, client->setup.dim}, carried,
                            carried + carried_size(client));
    ectl_envelope_seal(&envelope, client->setup.machine, state, size, nullptr);
    return ectl_device_status(&client->setup, error);
}

static ectl_status check_owner(const ectl_client *client, const header *fields, ectl_error *error) {
    if (fields->settings_hash != client->setup.hash ||
        fields->carried_vectors != ectl_carried_vectors(&client->setup) ||
        fields->has_h != client->setup.keeps_h)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the client state was saved under other settings: the method, the "
                         "compressor or the arrays differ");
    if (fields->id != client->id)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the state is client %" PRIu32 "'s, and this is client %" PRIu32,
                         fields->id, client->id);
    return ECTL_OK;
}

ectl_status ectl_client_import(ectl_client *client, const void *state, size_t size,
                               ectl_error *error) {
    const ectl_setup *setup = &client->setup;
    header fields;
    ECTL_TRY(ectl_envelope_open(&envelope, state, size, &fields, error));
    ECTL_TRY(check_owner(client, &fields, error));
    ECTL_TRY(ectl_envelope_verify(&envelope, setup->machine, state, size,
                                  ectl_client_state_size(client), error));

    const uint8_t *carried = (const uint8_t *)state + sizeof fields;
    size_t floats = (size - sizeof fields - ECTL_CHECKSUM_SIZE) / sizeof(float);
    ectl_key peak = setup->machine.kernels->peak(carried, ECTL_FP32, floats);
    ectl_key limit = fields.near_overflow ? ECTL_KEY_VALUE_LIMIT : ECTL_KEY_OF_POWER(122);
    ectl_tuning tuning;
    if (peak >= limit || fields.compressor[ECTL_SPEC_SIZE - 1] != '\0' ||
        ectl_tuning_resolve(ectl_footing_of(setup), fields.compressor, fields.eta, fields.beta,
                            &tuning, nullptr) != ECTL_OK)
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the client state holds NaN, infinity or a value out of range");
    ECTL_TRY(ectl_client_apply_tuning(client, &tuning, error));

    ectl_client_forget_sent(client);
    ectl_copy(setup, client->carried, carried, carried_size(client) / sizeof(float));
    ectl_copy(setup, client->h, carried + carried_size(client), h_size(client) / sizeof(float));
    client->seed = fields.seed;
    client->round = fields.round;
    client->near_overflow = fields.near_overflow;
    return ectl_device_status(setup, error);
}
