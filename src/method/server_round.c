/* One round of the server: a single pass, in which the messages are summed tile by tile. */
#include "base/status.h"
#include "method/resync.h"
#include "method/server.h"

enum { TILE = 8192 };

typedef struct {
    ectl_server *server;
    const ectl_output *direction;
    double weight_in_mean;
    float beta;
    const float *factor; /* of the direction, which is then added; or NULL */
    bool direct;
} summing;

/* `mean_m` comes back zeroed. */
static void deliver(const summing *job, float *mean_m, uint64_t at, void *target, ectl_dtype dtype,
                    size_t count) {
    const ectl_kernels *kernels = job->server->setup.machine.kernels;
    float *h = job->server->h ? job->server->h + at : NULL;
    if (!job->factor) {
        kernels->combine(mean_m, h, job->beta, target, dtype, count);
        return;
    }
    _Alignas(64) float direction[ECTL_TILE];
    for (size_t done = 0; done < count; done += ECTL_TILE) {
        const size_t length = ectl_min(ECTL_TILE, count - done);
        kernels->combine(mean_m + done, h ? h + done : NULL, job->beta, direction, ECTL_FP32,
                         length);
        kernels->add_to_output((char *)target + done * ectl_dtype_size(dtype), dtype, direction,
                               *job->factor, length);
    }
}

/* Returns the next message's readers. */
static ectl_reader *add_message(const summing *job, const ectl_message *message,
                                ectl_reader *readers, ectl_range range, double factor,
                                float *mean_m) {
    const double weight =
        factor * job->server->accounts[message->client].weight / job->weight_in_mean;
    for (size_t i = 0; i < message->part_count; i++)
        if (message->parts[i].steers)
            ectl_reader_add(&readers[i], range, (float)weight, mean_m);
    return readers + message->part_count;
}

/* Without h, sparse messages go straight into the arrays, and touch only their own entries. */
static bool adds_directly(const summing *job, size_t array_count) {
    const ectl_server *server = job->server;
    bool fit = job->factor && !server->h;
    for (size_t i = 0; fit && i < array_count; i++)
        fit = ectl_is_plain_floats(job->direction[i]);
    return fit;
}

/* Returns the array that holds the index, and moves `begin` to its start. */
static const ectl_output *array_at(const ectl_output *array, uint64_t *begin, uint64_t index) {
    while (index >= *begin + array->length)
        *begin += array++->length;
    return array;
}

static void add_messages(const summing *job, ectl_reader *readers, ectl_range range, double factor,
                         float *target) {
    for (size_t i = 0; i < job->server->message_count; i++)
        readers = add_message(job, &job->server->messages[i], readers, range, factor, target);
}

static void sum_share(void *context, ectl_part part) {
    const summing *job = context;
    const ectl_server *server = job->server;
    const ectl_kernels *kernels = server->setup.machine.kernels;
    ectl_reader *readers = server->readers + part.index * server->setup.parts * server->clients;
    for (size_t i = 0, opened = 0; i < server->message_count; i++)
        for (size_t j = 0; j < server->messages[i].part_count; j++)
            ectl_reader_open(&readers[opened++], kernels, &server->messages[i].parts[j].payload);

    ectl_range share = ectl_share(part, server->setup.dim, TILE);
    _Alignas(64) float mean_m[TILE];
    memset(mean_m, 0, ectl_min(TILE, share.end - share.begin) * sizeof(float));
    const ectl_output *array = job->direction;
    uint64_t array_begin = 0;
    for (uint64_t begin = share.begin; begin < share.end; begin += TILE) {
        uint64_t end = ectl_min(begin + TILE, share.end);
        if (!job->direct)
            add_messages(job, readers, (ectl_range){begin, end}, 1, mean_m);
        for (uint64_t at = begin; at < end;) {
            array = array_at(array, &array_begin, at);
            size_t count = ectl_min(end, array_begin + array->length) - at;
            void *target = (char *)array->data + (at - array_begin) * ectl_dtype_size(array->dtype);
            if (job->direct)
                add_messages(job, readers, (ectl_range){at, at + count}, *job->factor, target);
            else
                deliver(job, mean_m + (at - begin), at, target, array->dtype, count);
            at += count;
        }
    }
}

/* With h, an absent client counts as if it had sent m = 0. Without, the rest make up for it. */
static double weight_in_mean(const ectl_server *server) {
    if (server->h || server->message_count == server->clients)
        return 1;
    double total = 0;
    for (size_t i = 0; i < server->message_count; i++)
        total += server->accounts[server->messages[i].client].weight;
    return total > 0 ? total : 1;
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
    for (const ectl_term *part = message->parts; part < message->parts + message->part_count;
         part++)
        if (part->beta > 0)
            ectl_payload_add(server->setup.machine.kernels, &part->payload, range,
                             weight * part->beta, target);
}

static ectl_status run_round(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                             const float *factor, const ectl_output *direction, size_t array_count,
                             ectl_error *error) {
    const ectl_setup *setup = &server->setup;
    ECTL_TRY(ectl_layout_check_outputs(&setup->layout, direction, array_count, error));
    ECTL_TRY(ectl_server_admit(server, messages, message_count, error));
    if (server->h)
        ectl_resync_round(server);

    const bool one_beta = has_one_beta(server);
    summing job = {
        server, direction, weight_in_mean(server), one_beta ? server->messages[0].beta : 0,
        factor, false};
    job.direct = adds_directly(&job, array_count);
    ectl_team_run(setup->machine.team, sum_share, &job);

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
    return ECTL_OK;
}

ectl_status ectl_server_aggregate(ectl_server *server, const ectl_bytes *messages,
                                  size_t message_count, const ectl_output *direction,
                                  size_t array_count, ectl_error *error) {
    return run_round(server, messages, message_count, NULL, direction, array_count, error);
}

ectl_status ectl_server_apply(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                              double factor, const ectl_output *arrays, size_t array_count,
                              ectl_error *error) {
    ECTL_TRY(ectl_check_multiple(factor, error));
    return run_round(server, messages, message_count, &(float){(float)factor}, arrays, array_count,
                     error);
}
