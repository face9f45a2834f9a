/* A client's life: creation and tuning. */
#include "method/client.h"

#include "base/memory.h"
#include "base/status.h"
#include "wire/message.h"

static void release_codec(ectl_codec *codec) {
    if (codec->workspace)
        codec->tuning.spec.family->destroy(codec->workspace);
    ectl_release(codec->message_copy);
    if (codec->encoder)
        ectl_cuda()->destroy_encoder(codec->encoder);
}

static bool allocate_codec(const ectl_client *client, ectl_codec *codec) {
    const ectl_setup *setup = &client->setup;
    const ectl_spec *spec = &codec->tuning.spec;
    codec->payload_bound = spec->family->largest_payload(spec, setup->dim).size;
    const size_t message_bound =
        ectl_message_size(setup->parts, codec->payload_bound, ectl_longest_resync_slice(setup));
    if (setup->machine.gpu) {
        codec->encoder =
            ectl_cuda()->create_encoder(setup->machine.gpu, spec, setup->dim, message_bound);
        return codec->encoder;
    }
    if (spec->family->create) {
        codec->workspace =
            spec->family->create(spec, setup->dim, ectl_team_size(setup->machine.team));
        if (!codec->workspace)
            return false;
    }
    if (!setup->keeps_e && !setup->keeps_h)
        return true;
    codec->message_copy = ectl_allocate(message_bound, 1);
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
    if (client->shares_codec)
        return ECTL_FAIL(error, ECTL_FOREIGN, "the state has another compressor");
    if (client->setup.machine.gpu)
        ECTL_TRY(ectl_check_runs_on_gpu(&tuning->spec, error));
    ectl_codec codec = {.tuning = *tuning};
    if (!allocate_codec(client, &codec)) {
        release_codec(&codec);
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for %s", tuning->spec.text);
    }
    ectl_client_settle(client);
    release_codec(&client->codec);
    client->codec = codec;
    return ectl_device_status(&client->setup, error);
}

static ectl_status allocate_vectors(ectl_client *client, ectl_error *error) {
    const ectl_setup *setup = &client->setup;
    const size_t carried = ectl_carried_vectors(setup);
    client->h = client->carried = client->carried_before = nullptr;
    if (!ectl_allocate_vectors(setup, setup->keeps_h, &client->h) ||
        !ectl_allocate_vectors(setup, carried, &client->carried) ||
        !ectl_allocate_vectors(setup, client->allows_rollback ? carried : 0,
                               &client->carried_before))
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the client's state");
    return ECTL_OK;
}

void ectl_client_release_vectors(ectl_client *client) {
    ectl_release_vectors(&client->setup, client->carried);
    ectl_release_vectors(&client->setup, client->h);
    ectl_release_vectors(&client->setup, client->carried_before);
}

ectl_status ectl_client_make_twin(ectl_client *client, ectl_client *twin, ectl_error *error) {
    client->shares_codec = true;
    *twin = *client;
    return allocate_vectors(twin, error);
}

static ectl_status initialise(ectl_client *client, const ectl_settings *settings,
                              ectl_error *error) {
    ECTL_TRY(ectl_setup_create(&client->setup, settings, 0, error));
    client->allows_rollback = settings->rollback;
    client->seed = settings->seed;
    ECTL_TRY(allocate_vectors(client, error));
    return ectl_client_apply_tuning(client, &client->setup.tuning, error);
}

ectl_status ectl_client_create(const ectl_settings *settings, uint32_t id, ectl_client **client,
                               ectl_error *error) {
    *client = nullptr;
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
    ectl_client_release_vectors(client);
    ectl_setup_release(&client->setup);
    ectl_release(client);
}

ectl_status ectl_client_retune(ectl_client *client, const char *compressor, double eta, double beta,
                               ectl_error *error) {
    ectl_tuning tuning;
    ECTL_TRY(ectl_tuning_resolve(ectl_footing_of(&client->setup),
                                 compressor ? compressor : client->codec.tuning.spec.text, eta,
                                 beta, &tuning, error));
    return ectl_client_apply_tuning(client, &tuning, error);
}

void ectl_client_use_stream(ectl_client *client, void *stream) {
    ectl_setup_use_stream(&client->setup, stream);
}

uint64_t ectl_client_round(const ectl_client *client) {
    return client->round;
}
