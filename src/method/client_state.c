/* Reading and rescaling a client's state. */
#include "base/status.h"
#include "method/client.h"

constexpr int IN_CACHE = 1 << 14;

typedef struct {
    const ectl_client *client;
    ectl_range range;
    char *e;
    char *h;
} writing;

static char *copy_range(const writing *job, char *target, const float *stored, ectl_range range) {
    if (!target || !stored)
        return nullptr;
    target += (range.begin - job->range.begin) * sizeof(float);
    if (target != (const char *)(stored + range.begin))
        memcpy(target, stored + range.begin, (range.end - range.begin) * sizeof(float));
    return target;
}

static void write_share(void *context, ectl_part part) {
    const writing *job = context;
    const ectl_client *client = job->client;
    const uint64_t first = job->range.begin;
    const ectl_range share = ectl_share(part, job->range.end - first, IN_CACHE);
    ectl_reader sent;
    ectl_reader_open(&sent, client->setup.machine.kernels, &client->sent.payload);
    /* A panel would be decoded anew for each piece. */
    const uint64_t piece = client->sent.payload.encoding == ECTL_LOW_RANK ? share.end : IN_CACHE;
    for (uint64_t at = share.begin; at < share.end; at += piece) {
        ectl_range range = {first + at, first + ectl_min(at + piece, share.end)};
        char *e = copy_range(job, job->e, ectl_client_e(client), range);
        char *h = copy_range(job, job->h, client->h, range);
        ectl_reader_take_in(&sent, range, client->sent.e ? e : nullptr,
                            client->sent.h ? h : nullptr, client->sent.beta);
    }
}

void ectl_client_write_state(const ectl_client *client, ectl_range range, void *e, void *h) {
    const ectl_setup *setup = &client->setup;
    const ectl_pending *sent = &client->sent;
    if (!setup->machine.gpu) {
        ectl_team_run(setup->machine.team, write_share, &(writing){client, range, e, h});
        return;
    }
    if (e && setup->keeps_e)
        ectl_copy(setup, e, client->carried + range.begin, range.end - range.begin);
    if (h && client->h)
        ectl_copy(setup, h, client->h + range.begin, range.end - range.begin);
    if (sent->payload.count > 0)
        ectl_cuda()->take_in(client->codec.encoder,
                             &(ectl_pending){sent->payload, sent->e ? e : nullptr,
                                             sent->h ? h : nullptr, sent->beta},
                             range);
}

void ectl_client_settle(ectl_client *client) {
    if (client->sent.payload.count > 0)
        ectl_client_write_state(client, (ectl_range){0, client->setup.dim}, ectl_client_e(client),
                                client->h);
    ectl_client_forget_sent(client);
}

void ectl_client_start_over(ectl_client *client) {
    const ectl_setup *setup = &client->setup;
    ectl_client_forget_sent(client);
    if (client->carried)
        ectl_clear(setup, client->carried, ectl_carried_vectors(setup) * setup->dim);
    if (client->h)
        ectl_clear(setup, client->h, setup->dim);
    client->codec.tuning = setup->tuning;
    client->round = 0;
    client->near_overflow = false;
}

void ectl_client_copy_state(ectl_client *target, const ectl_client *source) {
    const ectl_setup *setup = &source->setup;
    ectl_client_forget_sent(target);
    ectl_copy(setup, target->carried, source->carried, ectl_carried_vectors(setup) * setup->dim);
    ectl_copy(setup, target->h, source->h, setup->keeps_h * setup->dim);
    target->codec.tuning = source->codec.tuning;
    target->round = source->round;
    target->near_overflow = source->near_overflow;
}

ectl_status ectl_client_read(const ectl_client *client, float *e, float *h, ectl_error *error) {
    const ectl_setup *setup = &client->setup;
    ectl_range own = {0, 0};
    for (size_t i = 0; i < ectl_stripe_count(&setup->slicing); i++) {
        const ectl_range stripe = ectl_stripe(&setup->slicing, i);
        own = (ectl_range){own.end, own.end + stripe.end - stripe.begin};
        if (e && !setup->keeps_e)
            ectl_clear(setup, e + stripe.begin, own.end - own.begin);
        if (h && !client->h)
            ectl_clear(setup, h + stripe.begin, own.end - own.begin);
        ectl_client_write_state(client, own, e ? e + stripe.begin : nullptr,
                                h ? h + stripe.begin : nullptr);
    }
    return ectl_device_status(setup, error);
}

static ectl_key peak_of(const ectl_client *client, const float *vectors, size_t count) {
    const ectl_machine *machine = &client->setup.machine;
    return vectors ? machine->backend->peak(machine, vectors, ECTL_FP32, count * client->setup.dim)
                   : 0;
}

/* Of the true e or h, without giving up the means to call the last round off. */
static ectl_key peak_with_sent(const ectl_client *client, bool of_h) {
    float piece[IN_CACHE];
    ectl_key peak = 0;
    for (uint64_t at = 0; at < client->setup.dim; at += IN_CACHE) {
        const ectl_range range = {at, ectl_min(at + IN_CACHE, client->setup.dim)};
        ectl_client_write_state(client, range, of_h ? nullptr : piece, of_h ? piece : nullptr);
        const ectl_key found =
            client->setup.machine.kernels->peak(piece, ECTL_FP32, range.end - at);
        peak = found > peak ? found : peak;
    }
    return peak;
}

static bool would_overflow(const ectl_client *client, const float *vectors, size_t count,
                           double factor) {
    if (!vectors || factor <= 1)
        return false;
    const ectl_key peak = vectors == client->sent.e || vectors == client->sent.h
                              ? peak_with_sent(client, vectors == client->h)
                              : peak_of(client, vectors, count);
    return (double)ectl_magnitude_of(peak) * factor >=
           (double)ectl_magnitude_of(ECTL_KEY_STATE_LIMIT);
}

ectl_status ectl_client_rescale(ectl_client *client, double error_factor, double estimator_factor,
                                ectl_error *error) {
    ECTL_TRY(ectl_check_factor(error_factor, error));
    ECTL_TRY(ectl_check_factor(estimator_factor, error));
    if (!client->can_roll_back)
        ectl_client_settle(client); /* which makes the checks quick */
    const size_t carried = ectl_carried_vectors(&client->setup);
    const double carried_factor = client->setup.keeps_e ? error_factor : estimator_factor;
    if (would_overflow(client, client->carried, carried, carried_factor) ||
        would_overflow(client, client->h, 1, estimator_factor))
        return ECTL_FAIL(error, ECTL_OVERFLOW, "rescaling would overflow the client's state");
    ectl_client_settle(client);
    ectl_scale(&client->setup, client->carried, carried_factor, carried * client->setup.dim);
    ectl_scale(&client->setup, client->h, estimator_factor, client->setup.dim);
    if (client->near_overflow)
        client->near_overflow = peak_of(client, client->carried, carried) >= ECTL_KEY_STATE_LIMIT ||
                                peak_of(client, client->h, 1) >= ECTL_KEY_STATE_LIMIT;
    return ectl_device_status(&client->setup, error);
}
