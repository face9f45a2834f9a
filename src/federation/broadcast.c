#include "federation/broadcast.h"

#include "base/memory.h"
#include "base/status.h"
#include "federation/letters.h"
#include "federation/terms.h"

static size_t model_size(const ectl_broadcast *broadcast) {
    return broadcast->encoder->setup.dim * sizeof(float);
}

ectl_status ectl_broadcast_create(ectl_broadcast *broadcast, const ectl_settings *settings,
                                  ectl_error *error) {
    ECTL_TRY(ectl_client_create(settings, 0, &broadcast->encoder, error));
    broadcast->model = ectl_allocate(model_size(broadcast), 1);
    broadcast->recent = ectl_allocate(model_size(broadcast), 1);
    broadcast->work = ectl_allocate(model_size(broadcast), 1);
    broadcast->message = ectl_allocate(ectl_longest_message(&broadcast->encoder->setup), 1);
    if (!broadcast->model || !broadcast->recent || !broadcast->work || !broadcast->message)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the hub's models");
    return ECTL_OK;
}

void ectl_broadcast_release(ectl_broadcast *broadcast) {
    ectl_client_destroy(broadcast->encoder);
    ectl_release(broadcast->model);
    ectl_release(broadcast->recent);
    ectl_release(broadcast->work);
    ectl_release(broadcast->message);
}

/* Leaves the message's size, or the model's if the nodes are better served by the whole. */
static ectl_status encode_gap(ectl_broadcast *broadcast, const float *model, size_t *size,
                              ectl_error *error) {
    ectl_client *encoder = broadcast->encoder;
    const ectl_setup *setup = &encoder->setup;
    *size = model_size(broadcast);
    if (broadcast->position == 0 || setup->tuning.spec.family == &ectl_none)
        return ECTL_OK;
    ectl_copy(setup, broadcast->work, model, setup->dim);
    setup->machine.kernels->add_scaled(broadcast->work, broadcast->model, -1, setup->dim);
    ECTL_TRY(ectl_encode_federated(encoder, broadcast->work, broadcast->message, size, error));
    *size = ectl_min(*size, model_size(broadcast));
    return ECTL_OK;
}

static void remember(ectl_broadcast *broadcast, size_t size) {
    const size_t start = broadcast->position % model_size(broadcast);
    const size_t before_end = ectl_min(size, model_size(broadcast) - start);
    memcpy(broadcast->recent + start, broadcast->message, before_end);
    memcpy(broadcast->recent, broadcast->message + before_end, size - before_end);
}

ectl_status ectl_broadcast_publish(ectl_broadcast *broadcast, const float *model,
                                   ectl_error *error) {
    const ectl_setup *setup = &broadcast->encoder->setup;
    ECTL_TRY(ectl_check_federated(setup->machine, model, setup->dim, "model", error));
    if (broadcast->position > 0 && memcmp(model, broadcast->model, model_size(broadcast)) == 0)
        return ECTL_OK;
    size_t size;
    ECTL_TRY(encode_gap(broadcast, model, &size, error));
    /* The nodes make this very call, so they arrive at the same bits. */
    if (size < model_size(broadcast) &&
        ectl_message_add(broadcast->message, size, 1,
                         &(ectl_output){broadcast->model, setup->dim, ECTL_FP32}, 1,
                         NULL) == ECTL_OK &&
        ectl_check_federated(setup->machine, broadcast->model, setup->dim, "", NULL) == ECTL_OK) {
        remember(broadcast, size);
    } else {
        ectl_copy(setup, broadcast->model, model, setup->dim);
        size = model_size(broadcast); /* which puts every node too far behind for messages */
    }
    broadcast->position += size;
    broadcast->checksum = ectl_model_checksum(setup->machine, broadcast->model, setup->dim);
    return ECTL_OK;
}

ectl_catch_up ectl_broadcast_since(const ectl_broadcast *broadcast, uint64_t position) {
    const size_t size = ectl_min(broadcast->position - position, model_size(broadcast));
    return (ectl_catch_up){size == model_size(broadcast), size};
}

void ectl_broadcast_write(const ectl_broadcast *broadcast, ectl_catch_up needed, uint8_t *target) {
    if (needed.whole) {
        memcpy(target, broadcast->model, needed.size);
        return;
    }
    const size_t start = (broadcast->position - needed.size) % model_size(broadcast);
    const size_t before_end = ectl_min(needed.size, model_size(broadcast) - start);
    memcpy(target, broadcast->recent + start, before_end);
    memcpy(target + before_end, broadcast->recent, needed.size - before_end);
}
