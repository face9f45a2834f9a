/* The checks that every message of a round passes before any of them counts. */
#include <inttypes.h>
#include <math.h>

#include "base/status.h"
#include "method/server.h"

constexpr int WORTH_SHARING = 1 << 18; /* bytes in a round */

double ectl_bound_after(const ectl_account *account, const ectl_message *message) {
    return fmax(account->bound, (double)ectl_magnitude_of(message->slice_peak)) +
           (double)message->beta * message->peak;
}

static ectl_status check_origin(const ectl_server *server, const ectl_message *message,
                                ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    if (message->dim != setup->dim)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the message is for a vector of %" PRIu64 " entries, not %" PRIu64,
                         message->dim, setup->dim);
    if (message->settings_hash != setup->hash || (message->beta > 0 && !server->h) ||
        message->part_count > setup->parts)
        return ECTL_FAIL(
            error, ECTL_FOREIGN,
            "the message was made under other settings than the server's (%s with %s): "
            "the method, the compressor, their options, the arrays or the resync period differ",
            setup->preset->item.name, setup->tuning.spec.text);
    if (message->client >= server->clients)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the message is from client %" PRIu32 ", and the last one is %" PRIu32,
                         message->client, server->clients - 1);
    return ECTL_OK;
}

static ectl_status check_turn(const ectl_server *server, const ectl_message *message,
                              ectl_error *error) {
    const ectl_account *account = &server->accounts[message->client];
    if (message->round != account->round)
        return ECTL_FAIL(error, ECTL_OUT_OF_ORDER,
                         "client %" PRIu32 " sent its round %" PRIu64 " where %" PRIu64
                         " is due: %s",
                         message->client, message->round, account->round,
                         message->round < account->round ? "the message is repeated"
                                                         : "an earlier message is missing");
    ectl_range slice = ectl_resync_slice(&server->setup, message->round);
    if (message->slice_length != slice.end - slice.begin)
        return ECTL_FAIL(error, ECTL_MALFORMED, "the message's slice of h has the wrong length");
    if (ectl_bound_after(account, message) >= ECTL_BOUND_LIMIT)
        return ECTL_FAIL(error, ECTL_OVERFLOW,
                         "the estimator of client %" PRIu32 " is about to overflow, so the method "
                         "has diverged; lower eta or the step size",
                         message->client);
    return ECTL_OK;
}

static ectl_status admit_one(const ectl_server *server, const ectl_bytes *messages, size_t i,
                             ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    ectl_message *message = &server->messages[i];
    ECTL_TRY(ectl_message_open(messages[i], server->parts + i * setup->parts, setup->parts, message,
                               error));
    ECTL_TRY(ectl_message_check_whole(messages[i], setup->machine.kernels, message, error));
    ECTL_TRY(check_origin(server, message, error));
    ECTL_TRY(ectl_message_check_values(messages[i], setup->machine.kernels, message, error));
    return check_turn(server, message, error);
}

typedef struct {
    ectl_server *server;
    const ectl_bytes *bytes;
    size_t count;
    size_t first_refused[ECTL_MAX_THREADS];
} admitting;

static void admit_share(void *context, ectl_part part) {
    admitting *job = context;
    ectl_range share = ectl_share(part, job->count, 1);
    size_t i = share.begin;
    while (i < share.end && admit_one(job->server, job->bytes, i, nullptr) == ECTL_OK)
        i++;
    job->first_refused[part.index] = i < share.end ? i : SIZE_MAX;
}

/* Moves each message to its client's place, and closes the gaps: sums then have one order. */
static ectl_status sort_by_client(ectl_server *server, size_t count, ectl_error *error) {
    ectl_message *messages = server->messages;
    const uint32_t vacant = UINT32_MAX;
    for (size_t i = count; i < server->clients; i++)
        messages[i].client = vacant;
    for (size_t i = 0; i < count; i++) {
        while (messages[i].client != vacant && messages[i].client != i) {
            ectl_message moving = messages[i];
            if (messages[moving.client].client == moving.client)
                return ECTL_FAIL(error, ECTL_OUT_OF_ORDER,
                                 "client %" PRIu32 " is repeated within one round", moving.client);
            messages[i] = messages[moving.client];
            messages[moving.client] = moving;
        }
    }
    server->message_count = 0;
    for (size_t i = 0; i < server->clients; i++)
        if (messages[i].client != vacant)
            messages[server->message_count++] = messages[i];
    return ECTL_OK;
}

ectl_status ectl_server_admit(ectl_server *server, const ectl_bytes *messages, size_t count,
                              ectl_error *error) {
    if (!messages || count == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a round needs at least one message");
    if (count > server->clients)
        return ECTL_FAIL(error, ECTL_OUT_OF_ORDER,
                         "%zu messages from %" PRIu32 " clients: one is repeated or foreign", count,
                         server->clients);
    bool worth_sharing = count > 1 && count * messages[0].size >= WORTH_SHARING;
    ectl_team *team = worth_sharing ? server->setup.machine.team : nullptr;
    admitting job = {.server = server, .bytes = messages, .count = count};
    ectl_team_run(team, admit_share, &job);
    for (unsigned part = 0; part < ectl_team_size(team); part++) {
        size_t i = job.first_refused[part];
        if (i == SIZE_MAX)
            continue;
        ectl_error cause = {"the message changed while it was being read"};
        ectl_status status = admit_one(server, messages, i, &cause);
        return ECTL_FAIL(error, status == ECTL_OK ? ECTL_BAD_ARGUMENT : status, "message %zu: %s",
                         i, cause.message);
    }
    return sort_by_client(server, count, error);
}
