/* One round of the server. */
#include "base/status.h"
#include "method/client.h"
#include "method/resync.h"
#include "method/server.h"

/* With h, an absent client counts as if it had sent m = 0. Without, the rest make up for it. */
static double weight_in_mean(const ectl_server *server) {
    if (server->h || server->message_count == server->clients)
        return 1;
    double total = 0;
    for (size_t i = 0; i < server->message_count; i++)
        total += server->accounts[server->messages[i].client].weight;
    return total > 0 ? total : 1;
}

/* Returns how many. */
static size_t list_addends(ectl_server *server) {
    const double total = weight_in_mean(server);
    size_t count = 0;
    for (const ectl_message *message = server->messages;
         message < server->messages + server->message_count; message++)
        for (size_t i = 0; i < message->part_count; i++)
            if (message->parts[i].steers)
                server->addends[count++] = (ectl_addend){
                    &message->parts[i].payload, server->accounts[message->client].weight / total};
    return count;
}

/* Whether the change of the mean of h is a multiple of the mean of m. */
static bool has_one_beta(const ectl_server *server) {
    for (size_t i = 0; i < server->message_count; i++)
        if (server->messages[i].parts[0].beta != server->messages[0].beta ||
            server->messages[i].beta != server->messages[0].beta)
            return false;
    return true;
}

void ectl_add_change_of_h(const ectl_server *server, const ectl_message *message, ectl_range range,
                          float weight, float *target) {
    const ectl_machine *machine = &server->setup.machine;
    for (const ectl_term *part = message->parts; part < message->parts + message->part_count;
         part++)
        if (part->beta > 0)
            machine->backend->add_payload(machine, &part->payload, range, weight * part->beta,
                                          target);
}

static ectl_status run_round(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                             const float *factor, const ectl_output *direction, size_t array_count,
                             ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    ECTL_TRY(ectl_server_admit(server, messages, message_count, error));
    const ectl_machine *machine = &setup->machine;
    ECTL_TRY(machine->backend->prepare(machine, server->messages, server->message_count, direction,
                                       array_count, error));
    if (server->h)
        ectl_resync_round(server);

    const bool one_beta = has_one_beta(server);
    const ectl_sum sum = {.dim = setup->dim,
                          .addends = server->addends,
                          .addend_count = list_addends(server),
                          .h = server->h,
                          .beta = one_beta ? server->messages[0].beta : 0,
                          .factor = factor,
                          .arrays = direction,
                          .array_count = array_count,
                          .readers = server->readers};
    machine->backend->sum(machine, &sum);

    for (size_t i = 0; i < server->message_count; i++) {
        const ectl_message *message = &server->messages[i];
        ectl_account *account = &server->accounts[message->client];
        const ectl_range all = {0, setup->dim};
        if (!one_beta)
            ectl_add_change_of_h(server, message, all, (float)account->weight, server->h);
        if (server->client_h)
            ectl_add_change_of_h(server, message, all, 1, ectl_client_h(server, message->client));
        account->bound = ectl_bound_after(account, message);
        account->round++;
    }
    return ectl_device_status(setup, error);
}

ectl_status ectl_server_own_pieces(ectl_server *server, const ectl_output **arrays, size_t *count,
                                   ectl_error *error) {
    ECTL_TRY(ectl_layout_check_outputs(&server->setup.layout, *arrays, *count, error));
    return ectl_slice_outputs(&server->setup.slicing, arrays, count, error);
}

ectl_status ectl_server_aggregate(ectl_server *server, const ectl_bytes *messages,
                                  size_t message_count, const ectl_output *direction,
                                  size_t array_count, ectl_error *error) {
    ECTL_TRY(ectl_server_own_pieces(server, &direction, &array_count, error));
    return run_round(server, messages, message_count, nullptr, direction, array_count, error);
}

ectl_status ectl_server_apply(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                              double factor, const ectl_output *arrays, size_t array_count,
                              ectl_error *error) {
    ECTL_TRY(ectl_check_multiple(factor, error));
    ECTL_TRY(ectl_server_own_pieces(server, &arrays, &array_count, error));
    return run_round(server, messages, message_count, &(float){(float)factor}, arrays, array_count,
                     error);
}

size_t ectl_server_relay_bound(const ectl_server *server) {
    return server->downlink ? ectl_client_message_bound(server->downlink) : 0;
}

ectl_status ectl_server_relay(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                              const ectl_input *marks, size_t array_count, void *message,
                              size_t capacity, size_t *size, ectl_error *error) {
    if (!server->downlink)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "this server was created without a downlink");
    ECTL_TRY(ectl_envelope_check_room(&ectl_message_envelope, message, capacity,
                                      ectl_server_relay_bound(server), error));
    ectl_setup *setup = &server->setup;
    const ectl_input whole = {.data = server->direction, .length = setup->dim};
    if (marks) {
        ECTL_TRY(ectl_layout_check_inputs(&setup->layout, marks, array_count, error));
        ECTL_TRY(ectl_slice_marks(&setup->slicing, server->direction, &marks, &array_count, error));
    }
    ECTL_TRY(run_round(server, messages, message_count, nullptr,
                       &(ectl_output){server->direction, setup->dim, ECTL_FP32}, 1, error));
    const ectl_status status =
        ectl_client_encode_slice(server->downlink, marks ? marks : &whole, marks ? array_count : 1,
                                 message, capacity, size, error);
    /* The direction is always finite, so it was too large. */
    return status == ECTL_NOT_FINITE ? ECTL_OVERFLOW : status;
}
