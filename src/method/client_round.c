/* One round of a client, and calling it off. */
#include "base/status.h"
#include "method/client.h"
#include "method/screen.h"
#include "wire/message.h"

/* h = g is the rule itself, from h = 0, with no compression, eta = 0 and beta = 1. */
static bool is_dense_start(const ectl_client *client) {
    return client->round == 0 && client->setup.starts_at_gradient;
}

/* Such a round is one of EF21, in which e stands still. */
static bool only_h_learns(const ectl_client *client) {
    return is_dense_start(client) || client->round < client->setup.warmup;
}

static bool writes_carried(const ectl_client *client) {
    return client->setup.preset->filters > 0 || (client->setup.keeps_e && !only_h_learns(client));
}

static size_t part_count(const ectl_client *client) {
    return is_dense_start(client) ? 1 : client->setup.parts;
}

size_t ectl_client_message_bound(const ectl_client *client) {
    size_t payload = is_dense_start(client) ? ectl_dense_payload(client->setup.dim).size
                                            : client->codec.payload_bound;
    ectl_range slice = ectl_resync_slice(&client->setup, client->round);
    return ectl_message_size(part_count(client), payload, slice.end - slice.begin);
}

/* A pass cannot be undone if it overwrites state, or the means to call off the last round. */
static bool must_screen(const ectl_client *client) {
    return (writes_carried(client) && !client->carried_before) || client->can_roll_back ||
           client->setup.preset->filters > 0; /* a filter would hide how large g is */
}

static ectl_status check_call(const ectl_client *client, const ectl_input *gradient,
                              size_t array_count, const void *message, size_t capacity,
                              ectl_error *error) {
    ECTL_TRY(ectl_layout_check_inputs(&client->setup.layout, gradient, array_count, error));
    ECTL_TRY(ectl_envelope_check_room(&ectl_message_envelope, message, capacity,
                                      ectl_client_message_bound(client), error));
    if (client->near_overflow)
        return ECTL_FAIL(error, ECTL_OVERFLOW,
                         "the client's state or its messages have grown past 1e36, so the method "
                         "has diverged; lower eta or the step size");
    return must_screen(client) ? ectl_screen_gradient(&client->setup, gradient, array_count, error)
                               : ECTL_OK;
}

static void swap_carried(ectl_client *client) {
    if (!client->carried_before || !writes_carried(client))
        return;
    float *carried = client->carried;
    client->carried = client->carried_before;
    client->carried_before = carried;
}

/* Each part of each round of each client has random numbers of its own. */
static uint64_t seed_of_part(const ectl_client *client, size_t part) {
    if (!client->codec.tuning.spec.family->random)
        return 0;
    uint32_t numbers[ECTL_DRAWN];
    client->setup.machine.kernels->draw((ectl_stream){client->seed, client->round},
                                        (uint64_t)client->id << 8 | part, 1, numbers);
    return ectl_wide_number(numbers, 0);
}

static bool is_for_h_alone(const ectl_client *client, size_t part) {
    return part > 0 && client->setup.preset->parts == ECTL_PART_FOR_H;
}

static void begin_step(const ectl_client *client, const ectl_input *gradient, size_t part,
                       ectl_step *step) {
    const ectl_setup *setup = &client->setup;
    const ectl_tuning *tuning = &client->codec.tuning;
    float *written = part == 0 && client->carried_before ? client->carried_before : client->carried;
    const bool with_e = setup->keeps_e && !only_h_learns(client) && !is_for_h_alone(client, part);
    *step = (ectl_step){
        .machine = setup->machine,
        .dim = setup->dim,
        .gradient = gradient,
        .screened = part > 0 || must_screen(client),
        .without_gradient = part > 0 && with_e,
        .filters = setup->preset->filters,
        .means = client->carried,
        .new_means = written,
        .eta = client->round == 0 && setup->preset->filters > 0 ? 1 : tuning->eta,
        .sent = client->sent,
        .e = with_e ? client->carried : NULL,
        .new_e = with_e ? written : NULL,
        .h = client->h,
        .scale = tuning->scale,
        .seed = seed_of_part(client, part),
    };
}

static float beta_of_round(const ectl_client *client) {
    return only_h_learns(client) ? 1 : client->codec.tuning.beta;
}

/* Labels the part at `target`, and leaves it to be taken in. Returns its size. */
static size_t commit_part(ectl_client *client, const ectl_step *step, size_t part,
                          ectl_payload payload, uint8_t *target) {
    if (part == 0)
        swap_carried(client);
    client->near_overflow |= step->alarms & (ECTL_STATE_TOO_LARGE | ECTL_VALUE_TOO_LARGE);
    if (step->alarms & ECTL_VALUE_TOO_LARGE)
        payload = ectl_empty_payload(step->dim);
    ectl_label_write(&payload, !is_for_h_alone(client, part), target);
    payload.data = target + ECTL_LABEL_SIZE;
    const bool for_h = part + 1 == part_count(client) && beta_of_round(client) > 0;
    if (step->e || for_h)
        client->sent =
            (ectl_pending){payload, step->new_e, for_h ? client->h : NULL, beta_of_round(client)};
    return ECTL_LABEL_SIZE + payload.size;
}

static size_t commit(ectl_client *client, uint8_t *bytes, size_t parts_end) {
    ectl_range slice = ectl_resync_slice(&client->setup, client->round);
    const ectl_message message = {
        .settings_hash = client->setup.hash,
        .client = client->id,
        .round = client->round,
        .dim = client->setup.dim,
        .beta = beta_of_round(client),
        .part_count = part_count(client),
        .slice = client->h ? client->h + slice.begin : NULL,
        .slice_length = slice.end - slice.begin,
    };
    uint8_t *copy = is_dense_start(client) ? NULL : client->codec.message_copy;
    size_t size = ectl_message_seal(&message, parts_end, client->setup.machine, bytes, copy);
    if (copy)
        client->sent.payload.data = copy + parts_end - client->sent.payload.size;
    else
        ectl_client_settle(client); /* at once, since a copy would take a whole vector */
    client->round++;
    client->can_roll_back = client->allows_rollback;
    return size;
}

/* For a first pass that was not screened, and so has changed nothing. */
static ectl_status check_alarms(const ectl_client *client, const ectl_step *step,
                                size_t array_count, ectl_error *error) {
    if (step->alarms & ECTL_GRADIENT_TOO_LARGE) {
        ECTL_TRY(ectl_screen_gradient(&client->setup, step->gradient, array_count, error));
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the gradient changed while it was being read");
    }
    if (step->alarms & ECTL_VALUE_TOO_LARGE && !step->screened)
        return ECTL_FAIL(error, ECTL_OVERFLOW, "%s would enlarge an entry past 2^121",
                         client->codec.tuning.spec.text);
    return ECTL_OK;
}

ectl_status ectl_client_encode(ectl_client *client, const ectl_input *gradient, size_t array_count,
                               void *message, size_t capacity, size_t *size, ectl_error *error) {
    ECTL_TRY(check_call(client, gradient, array_count, message, capacity, error));
    const ectl_codec *codec = &client->codec;
    const ectl_family *family = is_dense_start(client) ? &ectl_none : codec->tuning.spec.family;
    size_t end = ECTL_HEADER_SIZE;
    for (size_t part = 0; part < part_count(client); part++) {
        uint8_t *target = (uint8_t *)message + end;
        ectl_step step;
        begin_step(client, gradient, part, &step);
        ectl_payload payload =
            family->encode(&codec->tuning.spec, codec->workspace, &step, target + ECTL_LABEL_SIZE);
        ectl_client_forget_sent(client);
        ECTL_TRY(check_alarms(client, &step, array_count, error));
        end += commit_part(client, &step, part, payload, target);
    }
    *size = commit(client, message, end);
    return ECTL_OK;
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
    swap_carried(client);
    ectl_client_forget_sent(client);
    if (is_dense_start(client))
        memset(client->h, 0, client->setup.dim * sizeof(float));
    client->near_overflow = false;
    return ECTL_OK;
}
