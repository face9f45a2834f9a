/* A server's life: creation, weights, and access to its state. */
#include "method/server.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/status.h"
#include "method/resync.h"

static ectl_status initialise(ectl_server *server, const ectl_settings *settings,
                              ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    ECTL_TRY(ectl_setup_create(&server->setup, settings, server->clients, error));
    size_t clients = server->clients;
    server->accounts = ectl_allocate(clients, sizeof *server->accounts);
    server->messages = ectl_allocate(clients, sizeof *server->messages);
    server->parts = ectl_allocate(clients * setup->parts, sizeof *server->parts);
    server->readers = ectl_allocate(clients * setup->parts * ectl_team_size(setup->machine.team),
                                    sizeof *server->readers);
    server->addends = ectl_allocate(clients * setup->parts, sizeof *server->addends);
    const bool copies = setup->keeps_h && settings->keep_client_estimators;
    if (!server->accounts || !server->messages || !server->parts || !server->readers ||
        !server->addends || !ectl_allocate_vectors(setup, setup->keeps_h, &server->h) ||
        !ectl_allocate_vectors(setup, settings->downlink && !settings->receiver,
                               &server->direction) ||
        !ectl_allocate_vectors(setup, copies ? clients : 0, &server->client_h) ||
        !ectl_allocate_vectors(setup, setup->keeps_h && !copies, &server->rebuilt))
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the server's state");
    for (size_t i = 0; i < clients; i++)
        server->accounts[i].weight = 1 / (double)clients;
    if (!settings->downlink || settings->receiver)
        return ECTL_OK;
    ectl_settings downlink = *settings;
    downlink.receiver = true;
    downlink.rollback = false;
    downlink.seed = ~settings->seed;
    return ectl_client_create(&downlink, 0, &server->downlink, error);
}

ectl_status ectl_server_create(const ectl_settings *settings, uint32_t clients,
                               ectl_server **server, ectl_error *error) {
    *server = nullptr;
    if (clients == 0 || clients > ECTL_MAX_CLIENTS)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a server takes 1 to 2^24 clients");
    ectl_server *made = ectl_allocate(1, sizeof *made);
    if (!made)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a server");
    made->clients = clients;
    ectl_status status = initialise(made, settings, error);
    if (status == ECTL_OK)
        *server = made;
    else
        ectl_server_destroy(made);
    return status;
}

void ectl_server_destroy(ectl_server *server) {
    if (!server)
        return;
    ectl_client_destroy(server->downlink);
    ectl_release_vectors(&server->setup, server->direction);
    ectl_release(server->accounts);
    ectl_release(server->messages);
    ectl_release(server->parts);
    ectl_release(server->addends);
    ectl_release(server->readers);
    ectl_release_vectors(&server->setup, server->h);
    ectl_release_vectors(&server->setup, server->rebuilt);
    ectl_release_vectors(&server->setup, server->client_h);
    ectl_setup_release(&server->setup);
    ectl_release(server);
}

void ectl_server_use_stream(ectl_server *server, void *stream) {
    ectl_setup_use_stream(&server->setup, stream);
    if (server->downlink)
        ectl_client_use_stream(server->downlink, stream);
}

void ectl_server_start_over(ectl_server *server) {
    if (server->h)
        ectl_clear(&server->setup, server->h, server->setup.dim);
    if (ectl_resync_is_waiting(server))
        ectl_clear(&server->setup, server->rebuilt, server->setup.dim);
    server->slices_done = 0;
    for (size_t i = 0; i < server->clients; i++)
        server->accounts[i] = (ectl_account){.weight = 1 / (double)server->clients};
}

/* The mean alone cannot be taken apart again. */
static ectl_status check_mean_can_change(const ectl_server *server, const char *change,
                                         ectl_error *error) {
    for (uint32_t i = 0; server->h && !server->client_h && i < server->clients; i++)
        if (server->accounts[i].round > 0)
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "to %s after the first round, %s needs keep_client_estimators", change,
                             server->setup.preset->item.name);
    return ECTL_OK;
}

static ectl_status recompute_mean(ectl_server *server, ectl_error *error) {
    if (server->client_h)
        ectl_resync_from_copies(server, (ectl_range){0, server->setup.dim});
    return ectl_device_status(&server->setup, error);
}

ectl_status ectl_server_set_weights(ectl_server *server, const double *weights, ectl_error *error) {
    double total = 0;
    for (uint32_t i = 0; i < server->clients; i++) {
        total += weights[i];
        if (!(weights[i] >= 0 && isfinite(total)))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "weights must be finite and not negative, and client %" PRIu32
                             " has %g",
                             i, weights[i]);
    }
    if (total == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "all weights are 0");
    ECTL_TRY(check_mean_can_change(server, "change the weights", error));
    for (uint32_t i = 0; i < server->clients; i++)
        server->accounts[i].weight = weights[i] / total;
    return recompute_mean(server, error);
}

ectl_status ectl_server_reset_client(ectl_server *server, uint32_t id, ectl_error *error) {
    if (id >= server->clients)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "there is no client %" PRIu32 " among %" PRIu32,
                         id, server->clients);
    if (server->accounts[id].round == 0)
        return ECTL_OK;
    ECTL_TRY(check_mean_can_change(server, "reset a client", error));
    server->accounts[id].round = 0;
    if (server->client_h)
        ectl_clear(&server->setup, ectl_client_h(server, id), server->setup.dim);
    server->accounts[id].bound = 0;
    return recompute_mean(server, error);
}

ectl_status ectl_server_rescale(ectl_server *server, double error_factor, double estimator_factor,
                                ectl_error *error) {
    ECTL_TRY(ectl_check_factor(error_factor, error));
    ECTL_TRY(ectl_check_factor(estimator_factor, error));
    const ectl_setup *setup = &server->setup;
    for (uint32_t i = 0; i < server->clients; i++)
        if (server->accounts[i].bound * estimator_factor >= ECTL_BOUND_LIMIT)
            return ECTL_FAIL(error, ECTL_OVERFLOW, "rescaling would overflow the server's state");
    if (server->downlink)
        ECTL_TRY(ectl_client_rescale(server->downlink, error_factor, 1, error));
    for (uint32_t i = 0; i < server->clients; i++)
        server->accounts[i].bound *= estimator_factor;
    ectl_scale(setup, server->h, estimator_factor, setup->dim);
    if (ectl_resync_is_waiting(server))
        ectl_scale(setup, server->rebuilt, estimator_factor, setup->dim);
    ectl_scale(setup, server->client_h, estimator_factor, server->clients * setup->dim);
    return ectl_device_status(setup, error);
}

ectl_status ectl_server_read(const ectl_server *server, float *h, ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    for (size_t i = 0, at = 0, count; i < ectl_stripe_count(&setup->slicing); i++, at += count) {
        const ectl_range stripe = ectl_stripe(&setup->slicing, i);
        count = stripe.end - stripe.begin;
        if (server->h)
            ectl_copy(setup, h + stripe.begin, server->h + at, count);
        else
            ectl_clear(setup, h + stripe.begin, count);
    }
    return ectl_device_status(setup, error);
}
