/*
 * A scene, and an order, a reply or a node's state. It comes after one honest round, while a second
 * order is open. Nothing that a node sends, and nothing that is refused, keeps the two out of step.
 */
#include "scenes.h"
#include "sealing.h"
#include "vectors.h"

/* From docs/federation.md. */
constexpr int WHOLE_AT = 5;
constexpr int MODEL_CHECKSUM_AT = 42;
constexpr int ORDER_BODY_AT = 58;
constexpr int REPLY_BODY_AT = 31;
constexpr int CHECKSUM = 4;

constexpr int AUTOMATIC = 128; /* a trait of the scene */

typedef struct {
    arena memory;
    uint64_t dim;
    uint64_t draws;
    ectl_hub *hub;
    ectl_node *node;
    ectl_bytes open_order;
} party;

static float *new_vector(party *self) {
    float *values = NEW(&self->memory, float, self->dim);
    fill_vector(values, self->dim, BELL, self->draws++);
    return values;
}

static ectl_bytes order_for(party *self, uint32_t node) {
    const size_t size = ectl_hub_order_size(self->hub, node);
    uint8_t *order = NEW(&self->memory, uint8_t, size);
    REQUIRE(ectl_hub_order(self->hub, node, order, size, nullptr, nullptr) == ECTL_OK);
    return (ectl_bytes){order, size};
}

/* Empty if the node cannot give one. */
static ectl_bytes reply_of(party *self, const float *update) {
    size_t size = ectl_node_reply_bound(self->node);
    uint8_t *reply = NEW(&self->memory, uint8_t, size);
    const ectl_status status = ectl_node_reply(self->node, update, reply, size, &size, nullptr);
    return (ectl_bytes){reply, status == ECTL_OK ? size : 0};
}

static ectl_bytes state_of_node(party *self) {
    const size_t size = ectl_node_state_size(self->node);
    uint8_t *state = NEW(&self->memory, uint8_t, size);
    REQUIRE(ectl_node_export(self->node, state, size, nullptr) == ECTL_OK);
    return (ectl_bytes){state, size};
}

static void play_honest_round(party *self) {
    const ectl_bytes order = order_for(self, 0);
    REQUIRE(ectl_node_follow(self->node, order.data, order.size, nullptr) == ECTL_OK);
    const ectl_bytes reply = reply_of(self, new_vector(self));
    bool declined;
    REQUIRE(ectl_hub_receive(self->hub, 0, reply.data, reply.size, new_vector(self), &declined,
                             nullptr) == ECTL_OK);
    const size_t size = 2 * self->dim * sizeof(float);
    float *at_hub = NEW(&self->memory, float, 2 * self->dim);
    float *at_node = NEW(&self->memory, float, 2 * self->dim);
    REQUIRE(ectl_hub_read(self->hub, 0, at_hub, at_hub + self->dim, nullptr) == ECTL_OK);
    REQUIRE(ectl_node_read(self->node, at_node, at_node + self->dim, nullptr) == ECTL_OK);
    REQUIRE(same_bytes((ectl_bytes){at_hub, size}, (ectl_bytes){at_node, size}));
}

/* False if a federation cannot have the scene's settings. */
static bool found(party *self, scene chosen) {
    ectl_settings settings = settings_of(chosen);
    settings.slices = 0;
    if (chosen.traits & AUTOMATIC) {
        settings.method = nullptr;
        settings.warmup = 0;
    }
    *self = (party){.dim = settings.dim};
    if (ectl_hub_create(&settings, 1, &self->hub, nullptr) != ECTL_OK)
        return false;
    REQUIRE(ectl_node_create(&settings, &self->node, nullptr) == ECTL_OK);
    REQUIRE(ectl_hub_publish(self->hub, new_vector(self), nullptr) == ECTL_OK);
    play_honest_round(self);
    REQUIRE(ectl_hub_publish(self->hub, new_vector(self), nullptr) == ECTL_OK);
    self->open_order = order_for(self, 0);
    return true;
}

static void dissolve(party *self) {
    ectl_hub_destroy(self->hub);
    ectl_node_destroy(self->node);
    arena_release(&self->memory);
}

static uint8_t *resealed_letter(ectl_bytes input, size_t at) {
    uint8_t *letter = exact_copy(input.data, input.size);
    if (at == ORDER_BODY_AT && input.size >= at + CHECKSUM && letter[WHOLE_AT]) {
        reseal(letter + at, input.size - at);
        memcpy(letter + MODEL_CHECKSUM_AT, letter + input.size - CHECKSUM, CHECKSUM);
    }
    for (ectl_message_info info;
         at < input.size &&
         ectl_message_inspect(letter + at, input.size - at, &info, nullptr) == ECTL_OK &&
         info.size <= input.size - at;
         at += info.size)
        reseal(letter + at, info.size);
    reseal(letter, input.size);
    return letter;
}

static void try_on_hub(party *self, ectl_bytes input) {
    uint8_t *reply = resealed_letter(input, REPLY_BODY_AT);
    float *update = input.size > ECTL_RECEIPT_SIZE ? new_vector(self) : nullptr;
    bool declined;
    REQUIRE(ectl_node_follow(self->node, self->open_order.data, self->open_order.size, nullptr) ==
            ECTL_OK);
    if (ectl_hub_receive(self->hub, 0, reply, input.size, update, &declined, &(ectl_error){}) ==
        ECTL_OK)
        REQUIRE(!update || all_finite(update, self->dim));
    play_honest_round(self);
    free(reply);
}

static void try_on_node(party *self, ectl_bytes input, bool is_order) {
    uint8_t *bytes = is_order ? resealed_letter(input, ORDER_BODY_AT) : resealed_states(input);
    const ectl_bytes before = state_of_node(self);
    ectl_decline_order(bytes, input.size, (uint8_t[ECTL_RECEIPT_SIZE]){}, nullptr);
    if ((is_order ? ectl_node_follow : ectl_node_import)(self->node, bytes, input.size,
                                                         &(ectl_error){}) == ECTL_OK) {
        ectl_node_follow(self->node, self->open_order.data, self->open_order.size, nullptr);
        reply_of(self, new_vector(self));
        const ectl_bytes after = state_of_node(self);
        REQUIRE(ectl_node_import(self->node, after.data, after.size, nullptr) == ECTL_OK);
    } else {
        REQUIRE(same_bytes(before, state_of_node(self)));
        play_honest_round(self);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    party self;
    if (!found(&self, take_scene(&input)))
        return 0;
    const uint8_t kind = input.size > 3 ? ((const uint8_t *)input.data)[3] : 0;
    if (kind == 'R')
        try_on_hub(&self, input);
    else
        try_on_node(&self, input, kind == 'O');
    dissolve(&self);
    return 0;
}

static void offer_letters(scene chosen) {
    party self;
    if (!found(&self, chosen))
        return;
    REQUIRE(ectl_node_follow(self.node, self.open_order.data, self.open_order.size, nullptr) ==
            ECTL_OK);
    ectl_bytes samples[3] = {chosen.pair % 4 ? self.open_order : order_for(&self, 1)};
    samples[1] = reply_of(&self, chosen.pair % 8 ? new_vector(&self) : nullptr);
    samples[2] = state_of_node(&self);
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        offer_seed((ectl_bytes[]){{&chosen, sizeof chosen}, samples[i]}, 2);
    dissolve(&self);
}

void make_seeds() {
    for_sample_scenes(offer_letters);
}
