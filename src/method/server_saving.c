/* A server's saved state. docs/message-format.md is the specification. */
#include <math.h>

#include "base/status.h"
#include "method/resync.h"
#include "method/server.h"

typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t has_h;
    uint8_t has_rebuilt;
    uint8_t has_client_h;
    uint32_t settings_hash;
    uint32_t clients;
    uint64_t slices_done;
} header;

static const ectl_envelope envelope = {"server state", "ECTS", 1, sizeof(header)};

constexpr int SECTIONS = 4;

/* What follows the header, in order. An absent section has size 0. */
typedef struct {
    struct {
        void *data;
        size_t size;
    } sections[SECTIONS];
    size_t total;
} contents;

static contents contents_of(const ectl_server *server, bool has_rebuilt) {
    size_t vector = server->setup.dim * sizeof(float);
    contents all = {{{server->accounts, server->clients * sizeof(ectl_account)},
                     {server->h, server->h ? vector : 0},
                     {server->rebuilt, has_rebuilt ? vector : 0},
                     {server->client_h, server->client_h ? server->clients * vector : 0}},
                    sizeof(header) + ECTL_CHECKSUM_SIZE};
    for (size_t i = 0; i < SECTIONS; i++)
        all.total += all.sections[i].size;
    return all;
}

/* A relay's state is followed by that of its downlink's client. */
static size_t downlink_size(const ectl_server *server) {
    return server->downlink ? ectl_client_state_size(server->downlink) : 0;
}

size_t ectl_server_state_size(const ectl_server *server) {
    return contents_of(server, ectl_resync_is_waiting(server)).total + downlink_size(server);
}

ectl_status ectl_server_export(const ectl_server *server, void *state, size_t capacity,
                               ectl_error *error) {
    const header fields = {
        .has_h = server->h != nullptr,
        .has_rebuilt = ectl_resync_is_waiting(server),
        .has_client_h = server->client_h != nullptr,
        .settings_hash = server->setup.hash,
        .clients = server->clients,
        .slices_done = server->slices_done,
    };
    contents all = contents_of(server, fields.has_rebuilt);
    ECTL_TRY(ectl_envelope_check_room(&envelope, state, capacity, ectl_server_state_size(server),
                                      error));
    if (server->downlink)
        ECTL_TRY(ectl_client_export(server->downlink, (uint8_t *)state + all.total,
                                    capacity - all.total, error));
    memcpy(state, &fields, sizeof fields);
    uint8_t *target = (uint8_t *)state + sizeof fields;
    for (size_t i = 0; i < SECTIONS; target += all.sections[i++].size)
        ectl_copy(&server->setup, target, all.sections[i].data,
                  all.sections[i].size / sizeof(float));
    ectl_envelope_seal(&envelope, server->setup.machine, state, all.total, nullptr);
    return ectl_device_status(&server->setup, error);
}

static bool is_plausible(const ectl_server *server, const header *fields, const uint8_t *body,
                         size_t body_size) {
    double total_weight = 0;
    double largest_bound = 0;
    bool waiting = false;
    for (uint32_t i = 0; i < server->clients; i++) {
        ectl_account account;
        memcpy(&account, body + i * sizeof account, sizeof account);
        if (account.slices < fields->slices_done ||
            account.slices - fields->slices_done > server->setup.resync_period ||
            !(account.weight >= 0 && account.bound >= 0 && account.bound < ECTL_BOUND_LIMIT))
            return false;
        total_weight += account.weight;
        largest_bound = fmax(largest_bound, account.bound);
        waiting |= account.slices != fields->slices_done;
    }
    size_t accounts_size = server->clients * sizeof(ectl_account);
    ectl_key peak = server->setup.machine.kernels->peak(body + accounts_size, ECTL_FP32,
                                                        (body_size - accounts_size) / 4);
    return fabs(total_weight - 1) < 1e-6 && waiting == fields->has_rebuilt &&
           (!waiting || server->rebuilt) && fields->slices_done < INT64_MAX &&
           (double)ectl_magnitude_of(peak) <= 4 * largest_bound + 0x1p-100;
}

ectl_status ectl_server_import(ectl_server *server, const void *state, size_t size,
                               ectl_error *error) {
    header fields;
    ECTL_TRY(ectl_envelope_open(&envelope, state, size, &fields, error));
    if (fields.settings_hash != server->setup.hash || fields.clients != server->clients ||
        fields.has_h != (server->h != nullptr) ||
        fields.has_client_h != (server->client_h != nullptr))
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the server state was saved under other settings: the method, the "
                         "compressor, the arrays, the clients or keep_client_estimators differ");
    contents all = contents_of(server, fields.has_rebuilt);
    const size_t rest = server->downlink && size > all.total ? size - all.total : 0;
    size -= rest;
    ECTL_TRY(ectl_envelope_verify(&envelope, server->setup.machine, state, size, all.total, error));
    const uint8_t *source = (const uint8_t *)state + sizeof fields;
    if (!is_plausible(server, &fields, source, size - sizeof fields - ECTL_CHECKSUM_SIZE))
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the server state holds NaN, infinity or a value out of range");
    if (server->downlink)
        ECTL_TRY(ectl_client_import(server->downlink, (const uint8_t *)state + size, rest, error));
    if (ectl_resync_is_waiting(server))
        ectl_clear(&server->setup, server->rebuilt, server->setup.dim);
    for (size_t i = 0; i < SECTIONS; source += all.sections[i++].size)
        ectl_copy(&server->setup, all.sections[i].data, source,
                  all.sections[i].size / sizeof(float));
    server->slices_done = fields.slices_done;
    return ectl_device_status(&server->setup, error);
}
