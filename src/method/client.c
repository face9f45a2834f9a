/* A client's life: creation, tuning, and access to its state. */
#include "method/client.h"

#include "base/memory.h"
#include "base/status.h"
#include "wire/message.h"

static void release_codec(ectl_codec *codec) {
    if (codec->workspace)
        codec->tuning.spec.family->destroy(codec->workspace);
    ectl_release(codec->message_copy);
}

static bool allocate_codec(const ectl_client *client, ectl_codec *codec) {
    const ectl_setup *setup = &client->setup;
    const ectl_spec *spec = &codec->tuning.spec;
    codec->payload_bound = spec->family->largest_payload(spec, setup->dim).size;
    if (spec->family->create) {
        codec->workspace =
            spec->family->create(spec, setup->dim, ectl_team_size(setup->machine.team));
        if (!codec->workspace)
            return false;
    }
    if (!setup->keeps_e && !setup->keeps_h)
        return true;
    size_t longest_slice = setup->keeps_h ? ectl_ceil_div(setup->dim, setup->resync_period) : 0;
    codec->message_copy =
        ectl_allocate(ectl_message_size(setup->parts, codec->payload_bound, longest_slice), 1);
    return codec->message_copy;
}

ectl_status ectl_client_apply_tuning(ectl_client *client, const ectl_tuning *tuning,
                                     ectl_error *error) {
    if (client->setup.error_outside && tuning->eta != 1)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "eta must stay 1 while the error is outside");
    if (ectl_feeds_back(client->setup.preset, tuning) && !client->setup.keeps_e &&
        !client->setup.error_outside)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "eta must stay 0: this client was created without an error vector");
    if (tuning->beta > 0 && !client->setup.keeps_h)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "beta must stay 0: this client was created without an estimator");
    if (strcmp(tuning->spec.text, client->codec.tuning.spec.text) == 0) {
        client->codec.tuning = *tuning;
        client->can_roll_back = false;
        return ECTL_OK;
    }
    ectl_codec codec = {.tuning = *tuning};
    if (!allocate_codec(client, &codec)) {
        release_codec(&codec);
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for %s", tuning->spec.text);
    }
    ectl_client_settle(client);
    release_codec(&client->codec);
    client->codec = codec;
    return ECTL_OK;
}

static bool allocate_vectors(const ectl_client *client, size_t count, float **vectors) {
    *vectors = count > 0 ? ectl_allocate(count * client->setup.dim, sizeof(float)) : NULL;
    return count == 0 || *vectors;
}

static ectl_status initialise(ectl_client *client, const ectl_settings *settings,
                              ectl_error *error) {
    const ectl_setup *setup = &client->setup;
    ECTL_TRY(ectl_setup_create(&client->setup, settings, error));
    client->allows_rollback = settings->rollback;
    client->seed = settings->seed;
    const size_t carried = ectl_carried_vectors(setup);
    if (!allocate_vectors(client, setup->keeps_h, &client->h) ||
        !allocate_vectors(client, carried, &client->carried) ||
        !allocate_vectors(client, settings->rollback ? carried : 0, &client->carried_before))
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the client's state");
    return ectl_client_apply_tuning(client, &setup->tuning, error);
}

ectl_status ectl_client_create(const ectl_settings *settings, uint32_t id, ectl_client **client,
                               ectl_error *error) {
    *client = NULL;
    if (id >= ECTL_MAX_CLIENTS)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a client's id must be below 2^24");
    ectl_client *made = ectl_allocate(1, sizeof *made);
    if (!made)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a client");
    made->id = id;
    ectl_status status = initialise(made, settings, error);
    if (status == ECTL_OK)
        *client = made;
    else
        ectl_client_destroy(made);
    return status;
}

void ectl_client_destroy(ectl_client *client) {
    if (!client)
        return;
    release_codec(&client->codec);
    ectl_release(client->carried);
    ectl_release(client->h);
    ectl_release(client->carried_before);
    ectl_setup_release(&client->setup);
    ectl_release(client);
}

ectl_status ectl_client_retune(ectl_client *client, const char *compressor, double eta, double beta,
                               ectl_error *error) {
    ectl_tuning tuning;
    ECTL_TRY(ectl_tuning_resolve(client->setup.preset, client->setup.dim,
                                 compressor ? compressor : client->codec.tuning.spec.text, eta,
                                 beta, &tuning, error));
    return ectl_client_apply_tuning(client, &tuning, error);
}

uint64_t ectl_client_round(const ectl_client *client) {
    return client->round;
}

typedef struct {
    const ectl_client *client;
    char *e;
    char *h;
} writing;

static char *copy_range(char *target, const float *stored, ectl_range range) {
    if (!target || !stored)
        return NULL;
    target += range.begin * sizeof(float);
    if (target != (const char *)(stored + range.begin))
        memcpy(target, stored + range.begin, (range.end - range.begin) * sizeof(float));
    return target;
}

static void write_share(void *context, ectl_part part) {
    enum { IN_CACHE = 1 << 14 };
    const writing *job = context;
    const ectl_client *client = job->client;
    ectl_range share = ectl_share(part, client->setup.dim, IN_CACHE);
    ectl_reader sent;
    ectl_reader_open(&sent, client->setup.machine.kernels, &client->sent.payload);
    for (uint64_t at = share.begin; at < share.end; at += IN_CACHE) {
        ectl_range range = {at, ectl_min(at + IN_CACHE, share.end)};
        char *e = copy_range(job->e, ectl_client_e(client), range);
        char *h = copy_range(job->h, client->h, range);
        ectl_reader_take_in(&sent, range, client->sent.e ? e : NULL, client->sent.h ? h : NULL,
                            client->sent.beta);
    }
}

void ectl_client_write_state(const ectl_client *client, void *e, void *h) {
    ectl_team_run(client->setup.machine.team, write_share, &(writing){client, e, h});
}

void ectl_client_settle(ectl_client *client) {
    if (client->sent.payload.count > 0)
        ectl_client_write_state(client, ectl_client_e(client), client->h);
    ectl_client_forget_sent(client);
}

void ectl_client_read(const ectl_client *client, float *e, float *h) {
    if (e && !client->setup.keeps_e)
        memset(e, 0, client->setup.dim * sizeof *e);
    if (h && !client->h)
        memset(h, 0, client->setup.dim * sizeof *h);
    ectl_client_write_state(client, e, h);
}

static ectl_key peak_of(const ectl_client *client, const float *vectors, size_t count) {
    return vectors
               ? client->setup.machine.kernels->peak(vectors, ECTL_FP32, count * client->setup.dim)
               : 0;
}

static bool would_overflow(const ectl_client *client, const float *vectors, size_t count,
                           double factor) {
    if (!vectors || factor <= 1)
        return false;
    ectl_key sent_peak = 0;
    ectl_payload_is_sound(client->setup.machine.kernels, &client->sent.payload, &sent_peak);
    double bound = (double)ectl_magnitude_of(peak_of(client, vectors, count)) +
                   (double)ectl_magnitude_of(sent_peak);
    return bound * factor >= (double)ectl_magnitude_of(ECTL_KEY_STATE_LIMIT);
}

ectl_status ectl_client_rescale(ectl_client *client, double error_factor, double estimator_factor,
                                ectl_error *error) {
    ECTL_TRY(ectl_check_factor(error_factor, error));
    ECTL_TRY(ectl_check_factor(estimator_factor, error));
    const size_t carried = ectl_carried_vectors(&client->setup);
    const double carried_factor = client->setup.keeps_e ? error_factor : estimator_factor;
    if (would_overflow(client, client->carried, carried, carried_factor) ||
        would_overflow(client, client->h, 1, estimator_factor))
        return ECTL_FAIL(error, ECTL_OVERFLOW, "rescaling would overflow the client's state");
    ectl_client_settle(client);
    const ectl_kernels *kernels = client->setup.machine.kernels;
    if (client->carried)
        kernels->scale(client->carried, (float)carried_factor, carried * client->setup.dim);
    if (client->h)
        kernels->scale(client->h, (float)estimator_factor, client->setup.dim);
    if (client->near_overflow)
        client->near_overflow = peak_of(client, client->carried, carried) >= ECTL_KEY_STATE_LIMIT ||
                                peak_of(client, client->h, 1) >= ECTL_KEY_STATE_LIMIT;
    return ECTL_OK;
}
