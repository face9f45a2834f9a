#include "method/resync.h"

bool ectl_resync_is_waiting(const ectl_server *server) {
    for (uint32_t i = 0; i < server->clients; i++)
        if (server->accounts[i].slices != server->slices_done)
            return true;
    return false;
}

/* A client that is a whole turn ahead waits, and its slice is wanted when it next comes round. */
static bool slice_is_wanted(const ectl_server *server, const ectl_message *message) {
    uint64_t period = server->setup.resync_period;
    uint64_t next = server->accounts[message->client].slices;
    return message->round % period == next % period && next < server->slices_done + period;
}

static bool all_send_the_next_slice(const ectl_server *server) {
    if (server->message_count < server->clients || ectl_resync_is_waiting(server))
        return false;
    for (size_t i = 0; i < server->message_count; i++)
        if (!slice_is_wanted(server, &server->messages[i]))
            return false;
    return true;
}

static void add_wanted_slices(ectl_server *server, float *mean) {
    for (size_t i = 0; i < server->message_count; i++) {
        const ectl_message *message = &server->messages[i];
        ectl_account *account = &server->accounts[message->client];
        if (!slice_is_wanted(server, message))
            continue;
        float *target = mean + ectl_resync_slice(&server->setup, message->round).begin;
        const ectl_machine *machine = &server->setup.machine;
        ectl_payload slice = ectl_dense_payload(message->slice_length);
        slice.data = message->slice;
        machine->backend->add_payload(machine, &slice, (ectl_range){0, slice.dim},
                                      (float)account->weight, target);
        account->slices++;
    }
}

/* A client that has sent nothing, or counts for nothing, adds zeros to every slice. */
static void move_finished_slices(ectl_server *server) {
    uint64_t finished = UINT64_MAX;
    uint64_t furthest = 0;
    for (uint32_t i = 0; i < server->clients; i++) {
        const ectl_account *account = &server->accounts[i];
        furthest = ectl_max(furthest, account->slices);
        if (account->round > 0 && account->weight > 0)
            finished = ectl_min(finished, account->slices);
    }
    finished = ectl_min(finished, furthest);
    for (uint32_t i = 0; i < server->clients; i++)
        server->accounts[i].slices = ectl_max(server->accounts[i].slices, finished);
    for (; server->slices_done < finished; server->slices_done++) {
        ectl_range slice = ectl_resync_slice(&server->setup, server->slices_done);
        ectl_copy(&server->setup, server->h + slice.begin, server->rebuilt + slice.begin,
                  slice.end - slice.begin);
        ectl_clear(&server->setup, server->rebuilt + slice.begin, slice.end - slice.begin);
    }
}

static void follow_message(ectl_server *server, const ectl_message *message) {
    const ectl_setup *setup = &server->setup;
    const ectl_account *account = &server->accounts[message->client];
    for (uint64_t first = server->slices_done; first < account->slices;) {
        uint64_t end_of_turn = (first / setup->resync_period + 1) * setup->resync_period;
        uint64_t stop = ectl_min(account->slices, end_of_turn);
        ectl_range range = {ectl_resync_slice(setup, first).begin,
                            ectl_resync_slice(setup, stop - 1).end};
        ectl_add_change_of_h(server, message, range, (float)account->weight,
                             server->rebuilt + range.begin);
        first = stop;
    }
}

void ectl_resync_from_copies(ectl_server *server, ectl_range range) {
    const size_t count = range.end - range.begin;
    const ectl_machine *machine = &server->setup.machine;
    ectl_clear(&server->setup, server->h + range.begin, count);
    for (uint32_t i = 0; i < server->clients; i++)
        if (server->accounts[i].round > 0)
            machine->backend->add_vector(machine, ectl_client_h(server, i) + range.begin, count,
                                         (float)server->accounts[i].weight,
                                         server->h + range.begin);
}

/* With a copy of each client's h, nobody need be waited for. */
static void resync_with_copies(ectl_server *server) {
    for (size_t i = 0; i < server->message_count; i++) {
        const ectl_message *message = &server->messages[i];
        uint64_t begin = ectl_resync_slice(&server->setup, message->round).begin;
        ectl_copy(&server->setup, ectl_client_h(server, message->client) + begin, message->slice,
                  message->slice_length);
    }
    ectl_resync_from_copies(server, ectl_resync_slice(&server->setup, server->slices_done++));
    for (uint32_t i = 0; i < server->clients; i++)
        server->accounts[i].slices = server->slices_done;
}

void ectl_resync_round(ectl_server *server) {
    if (server->client_h) {
        resync_with_copies(server);
        return;
    }
    /* Clients in step never touch `rebuilt`, whose pages then take no memory. */
    if (all_send_the_next_slice(server)) {
        ectl_range slice = ectl_resync_slice(&server->setup, server->slices_done);
        ectl_clear(&server->setup, server->h + slice.begin, slice.end - slice.begin);
        add_wanted_slices(server, server->h);
        server->slices_done++;
        return;
    }
    add_wanted_slices(server, server->rebuilt);
    move_finished_slices(server);
    for (size_t i = 0; i < server->message_count; i++)
        follow_message(server, &server->messages[i]);
}
