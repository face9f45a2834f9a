#include "method/round_plan.h"

#include "wire/message.h"

bool ectl_is_dense_start(const ectl_client *client) {
    return client->round == 0 && client->setup.starts_at_gradient;
}

/* Such a round is one of EF21, in which e stands still. */
static bool only_h_learns(const ectl_client *client) {
    return ectl_is_dense_start(client) || client->round < client->setup.warmup;
}

static bool writes_carried(const ectl_client *client) {
    return client->setup.preset->filters > 0 || (client->setup.keeps_e && !only_h_learns(client));
}

size_t ectl_part_count(const ectl_client *client) {
    return ectl_is_dense_start(client) ? 1 : client->setup.parts;
}

size_t ectl_client_message_bound(const ectl_client *client) {
    size_t payload = ectl_is_dense_start(client) ? ectl_dense_payload(client->setup.dim).size
                                                 : client->codec.payload_bound;
    ectl_range slice = ectl_resync_slice(&client->setup, client->round);
    return ectl_message_size(ectl_part_count(client), payload, slice.end - slice.begin);
}

bool ectl_must_screen(const ectl_client *client) {
    return (writes_carried(client) && !client->carried_before) || client->can_roll_back ||
           (client->setup.machine.gpu && ectl_is_dense_start(client)) || /* it is formed in h */
           client->setup.preset->filters > 0; /* a filter would hide how large g is */
}

void ectl_swap_carried(ectl_client *client) {
    if (!client->carried_before || !writes_carried(client))
        return;
    float *carried = client->carried;
    client->carried = client->carried_before;
    client->carried_before = carried;
}

/* Each part of each round of each client and slice has random numbers of its own. */
static uint64_t seed_of_part(const ectl_client *client, size_t part) {
    if (!client->codec.tuning.spec.family->random)
        return 0;
    uint32_t numbers[ECTL_DRAWN];
    client->setup.machine.kernels->draw(
        (ectl_stream){client->seed, client->round},
        (uint64_t)client->setup.slicing.slice << 32 | (uint64_t)client->id << 8 | part, 1, numbers);
    return ectl_wide_number(numbers, 0);
}

bool ectl_is_for_h_alone(const ectl_client *client, size_t part) {
    return part > 0 && client->setup.preset->parts == ECTL_PART_FOR_H;
}

void ectl_begin_step(const ectl_client *client, const ectl_input *gradient, size_t part,
                     ectl_step *step) {
    const ectl_setup *setup = &client->setup;
    const ectl_tuning *tuning = &client->codec.tuning;
    float *written = part == 0 && client->carried_before ? client->carried_before : client->carried;
    const bool with_e =
        setup->keeps_e && !only_h_learns(client) && !ectl_is_for_h_alone(client, part);
    *step = (ectl_step){
        .machine = setup->machine,
        .dim = setup->dim,
        .gradient = gradient,
        .screened = part > 0 || ectl_must_screen(client),
        .stateless = ectl_is_stateless(setup),
        .without_gradient = part > 0 && with_e,
        .filters = setup->preset->filters,
        .means = client->carried,
        .new_means = written,
        .eta = client->round == 0 && setup->preset->filters > 0 ? 1 : tuning->eta,
        .sent = client->sent,
        .e = with_e ? client->carried : nullptr,
        .new_e = with_e ? written : nullptr,
        .h = client->h,
        .scale = tuning->scale,
        .seed = seed_of_part(client, part),
    };
}

float ectl_beta_of_round(const ectl_client *client) {
    return only_h_learns(client) ? 1 : client->codec.tuning.beta;
}
