/* One round of a client, and calling it off. */
#include "base/status.h"
#include "method/round_plan.h"
#include "method/screen.h"
#include "wire/message.h"

/* Moves past a part, and leaves it to be taken in. Its payload follows in label_part(). */
static void pass_part(ectl_client *client, const ectl_step *step, size_t part) {
    if (part == 0)
        ectl_swap_carried(client);
    ectl_client_forget_sent(client);
    const float beta = ectl_beta_of_round(client);
    client->sent.e = step->new_e;
    client->sent.h = part + 1 == ectl_part_count(client) && beta > 0 ? client->h : nullptr;
    client->sent.beta = beta;
}

/* Returns the size of the part at `target`. */
static size_t label_part(ectl_client *client, size_t part, ectl_outcome outcome, uint8_t *target) {
    ectl_payload payload = outcome.payload;
    client->near_overflow |= outcome.alarms & (ECTL_STATE_TOO_LARGE | ECTL_VALUE_TOO_LARGE);
    if (outcome.alarms & ECTL_VALUE_TOO_LARGE)
        payload = ectl_empty_payload(client->setup.dim);
    ectl_label_write(&payload, !ectl_is_for_h_alone(client, part), target);
    payload.data = target + ECTL_LABEL_SIZE;
    if (client->sent.e || client->sent.h)
        client->sent.payload = payload;
    return ECTL_LABEL_SIZE + payload.size;
}

static ectl_message header_of(const ectl_client *client) {
    const ectl_range slice = ectl_resync_slice(&client->setup, client->round);
    return (ectl_message){
        .settings_hash = client->setup.hash,
        .client = client->id,
        .round = client->round,
        .dim = client->setup.dim,
        .beta = ectl_beta_of_round(client),
        .part_count = ectl_part_count(client),
        .slice = client->h ? client->h + slice.begin : nullptr,
        .slice_length = slice.end - slice.begin,
    };
}

static ectl_status explain_refusal(const ectl_client *client, unsigned alarms, ectl_error *error) {
    if (alarms & ECTL_GRADIENT_TOO_LARGE)
        return ECTL_FAIL(error, ECTL_NOT_FINITE, "what is to be compressed has overflowed");
    return ECTL_FAIL(error, ECTL_OVERFLOW, "%s would enlarge an entry past 2^121",
                     client->codec.tuning.spec.text);
}

/* A pass that was not screened has taken the last message in. */
static ectl_status refuse_after_pass(ectl_client *client, unsigned alarms, ectl_error *error) {
    if (!ectl_must_screen(client))
        ectl_client_forget_sent(client);
    return explain_refusal(client, alarms, error);
}

static ectl_status encode_on_host(ectl_client *client, const ectl_input *gradient,
                                  size_t array_count, uint8_t *bytes, size_t *size,
                                  ectl_error *error) {
    if (ectl_must_screen(client) && !ectl_is_fit(&client->setup, gradient, array_count))
        return explain_refusal(client, ECTL_GRADIENT_TOO_LARGE, error);
    const ectl_codec *codec = &client->codec;
    const bool dense_start = ectl_is_dense_start(client);
    const ectl_family *family = dense_start ? &ectl_none : codec->tuning.spec.family;
    size_t end = ECTL_HEADER_SIZE;
    for (size_t part = 0; part < ectl_part_count(client); part++) {
        ectl_step step;
        ectl_begin_step(client, gradient, part, &step);
        const ectl_payload payload = family->encode(&codec->tuning.spec, codec->workspace, &step,
                                                    bytes + end + ECTL_LABEL_SIZE);
        if (ectl_refuses(step.alarms, step.stateless))
            return refuse_after_pass(client, step.alarms, error);
        pass_part(client, &step, part);
        end += label_part(client, part, (ectl_outcome){payload, step.alarms}, bytes + end);
    }
    const ectl_message header = header_of(client);
    uint8_t *copy = dense_start ? nullptr : codec->message_copy;
    *size = ectl_message_seal(&header, end, client->setup.machine, bytes, copy);
    if (copy)
        client->sent.payload.data = copy + end - client->sent.payload.size;
    else
        ectl_client_settle(client); /* at once, since a copy would take a whole vector */
    return ECTL_OK;
}

/*
 * The client moves on as if all went well. A GPU that refuses the first part skips the rest. What
 * may yet be called off is not taken in, and needs a message that stays ours.
 */
static const ectl_arrival *run_on_gpu(ectl_client *client, const ectl_input *gradient,
                                      const ectl_message *header, uint8_t *bytes) {
    void *dense_start =
        ectl_is_dense_start(client) ? bytes + ECTL_HEADER_SIZE + ECTL_LABEL_SIZE : nullptr;
    for (size_t part = 0; part < header->part_count; part++) {
        ectl_step step;
        ectl_begin_step(client, gradient, part, &step);
        const size_t slice_length = part + 1 == header->part_count ? header->slice_length : 0;
        ectl_cuda()->encode(client->codec.encoder, &step,
                            (ectl_delivery){part, header->slice, slice_length, dense_start});
        pass_part(client, &step, part);
    }
    if (client->allows_rollback && !dense_start)
        return ectl_cuda()->finish_round(client->codec.encoder, nullptr, &(ectl_pending){});
    const ectl_arrival *arrival =
        ectl_cuda()->finish_round(client->codec.encoder, bytes, &client->sent);
    ectl_client_forget_sent(client);
    return arrival;
}

/* Of the words that writing a label and what follows it may change. */
static uint32_t sum_before_values(const ectl_client *client, const ectl_arrival *arrival,
                                  size_t begin, size_t values_at) {
    const size_t first = begin / 4 * 4;
    const size_t end = ectl_min(ectl_ceil_div(values_at, 4) * 4, arrival->size);
    return client->setup.machine.kernels->checksum(arrival->bytes + first, end - first, first / 4,
                                                   nullptr);
}

/* The checksum is a sum over words, so the GPU's needs mending only where we write. */
static size_t complete(ectl_client *client, const ectl_message *header, const ectl_arrival *arrival,
                       uint8_t *bytes) {
    uint32_t sum = arrival->sum;
    for (size_t part = 0, end = ECTL_HEADER_SIZE; part < header->part_count; part++) {
        const ectl_payload *payload = &arrival->parts[part].payload;
        const size_t begin = part > 0 ? end : 0;
        const size_t past_preamble = end + ECTL_LABEL_SIZE + payload->directory_at;
        sum -= sum_before_values(client, arrival, begin, past_preamble);
        if (part == 0)
            ectl_header_write(header, arrival->bytes);
        ectl_payload_write_preamble(payload, arrival->bytes + end + ECTL_LABEL_SIZE);
        end += label_part(client, part, arrival->parts[part], arrival->bytes + end);
        sum += sum_before_values(client, arrival, begin, past_preamble);
    }
    if (arrival->bytes != bytes)
        ectl_team_copy(client->setup.machine.team, bytes, arrival->bytes, arrival->size);
    memcpy(bytes + arrival->size, &sum, sizeof sum);
    return arrival->size + sizeof sum;
}

static size_t complete_dense_start(ectl_client *client, ectl_message header, ectl_outcome outcome,
                                   uint8_t *bytes) {
    const size_t end = ECTL_HEADER_SIZE + label_part(client, 0, outcome, bytes + ECTL_HEADER_SIZE);
    header.slice = memset(bytes + end, 0, header.slice_length * sizeof(float));
    return ectl_message_seal(&header, end, client->setup.machine, bytes, nullptr);
}

static ectl_status encode_on_gpu(ectl_client *client, const ectl_input *gradient,
                                 size_t array_count, uint8_t *bytes, size_t *size,
                                 ectl_error *error) {
    ECTL_TRY(ectl_cuda()->begin_round(client->codec.encoder, gradient, array_count, error));
    const ectl_client before = *client;
    const ectl_message header = header_of(client);
    const ectl_arrival *arrival = run_on_gpu(client, gradient, &header, bytes);
    ECTL_TRY(ectl_device_status(&client->setup, error));
    if (ectl_refuses(arrival->parts->alarms, ectl_is_stateless(&client->setup))) {
        *client = before;
        return refuse_after_pass(client, arrival->parts->alarms, error);
    }
    *size = ectl_is_dense_start(client)
                ? complete_dense_start(client, header, *arrival->parts, bytes)
                : complete(client, &header, arrival, bytes);
    return ECTL_OK;
}

ectl_status ectl_client_encode_slice(ectl_client *client, const ectl_input *gradient,
                                     size_t array_count, void *message, size_t capacity,
                                     size_t *size, ectl_error *error) {
    ECTL_TRY(ectl_envelope_check_room(&ectl_message_envelope, message, capacity,
                                      ectl_client_message_bound(client), error));
    if (client->near_overflow)
        return ECTL_FAIL(error, ECTL_OVERFLOW,
                         "the client's state or its messages have grown past 1e36, so the method "
                         "has diverged; lower eta or the step size");
    ECTL_TRY((client->setup.machine.gpu ? encode_on_gpu : encode_on_host)(
        client, gradient, array_count, message, size, error));
    client->round++;
    client->can_roll_back = client->allows_rollback;
    return ECTL_OK;
}

ectl_status ectl_client_encode(ectl_client *client, const ectl_input *gradient, size_t array_count,
                               void *message, size_t capacity, size_t *size, ectl_error *error) {
    ECTL_TRY(ectl_layout_check_inputs(&client->setup.layout, gradient, array_count, error));
    const ectl_input *pieces = gradient;
    size_t piece_count = array_count;
    ECTL_TRY(ectl_slice_inputs(&client->setup.slicing, &pieces, &piece_count, error));
    const ectl_status status =
        ectl_client_encode_slice(client, pieces, piece_count, message, capacity, size, error);
    return status == ECTL_NOT_FINITE
               ? ectl_explain_unfit(&client->setup, gradient, array_count, error)
               : status;
}

void ectl_client_confirm(ectl_client *client) {
    client->can_roll_back = false;
}

ectl_status ectl_client_rollback(ectl_client *client, ectl_error *error) {
    if (!client->allows_rollback)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "this client was created without the rollback setting");
    if (!client->can_roll_back)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "there is no round to call off: only the last can be, only once, and not "
                         "after it was confirmed");
    client->round--;
    ectl_swap_carried(client);
    ectl_client_forget_sent(client);
    if (ectl_is_dense_start(client))
        ectl_clear(&client->setup, client->h, client->setup.dim);
    client->near_overflow = false;
    return ectl_device_status(&client->setup, error);
}
