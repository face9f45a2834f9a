/* A scene and a state. A refused one changes nothing; any other goes on as its resumed twin. */
#include "scenes.h"

static void resume(arena *memory, const ectl_client *client, ectl_client *twin) {
    const ectl_bytes state = state_of_client(memory, client);
    REQUIRE(ectl_client_import(twin, state.data, state.size, nullptr) == ECTL_OK);
}

static void go_on(arena *memory, scene chosen, ectl_client *client) {
    ectl_client *twin = open_client(chosen, 0);
    const uint64_t dim = settings_of(chosen).dim;
    for (int round = 0; round < 2; round++) {
        resume(memory, client, twin);
        const ectl_bytes message = next_message(memory, client, dim);
        REQUIRE(same_bytes(message, next_message(memory, twin, dim)));
        REQUIRE(message.size == 0 || ectl_message_decode(message.data, message.size, 0, 1,
                                                         &(float){}, nullptr) == ECTL_OK);
    }
    resume(memory, client, twin);
    REQUIRE(ectl_client_rescale(client, 3, 2, nullptr) == ectl_client_rescale(twin, 3, 2, nullptr));
    REQUIRE(same_bytes(state_of_client(memory, client), state_of_client(memory, twin)));
    ectl_client_destroy(twin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    const scene chosen = take_scene(&input);
    arena memory = {};
    ectl_client *client = open_client(chosen, 0);
    const ectl_bytes before = state_of_client(&memory, client);
    uint8_t *state = resealed(input);
    if (ectl_client_import(client, state, input.size, &(ectl_error){}) == ECTL_OK)
        go_on(&memory, chosen, client);
    else
        REQUIRE(same_bytes(before, state_of_client(&memory, client)));
    free(state);
    ectl_client_destroy(client);
    arena_release(&memory);
    return 0;
}

static void offer_state(scene chosen) {
    arena memory = {};
    ectl_client *client = open_client(chosen, 0);
    next_message(&memory, client, settings_of(chosen).dim);
    offer_seed((ectl_bytes[]){{&chosen, sizeof chosen}, state_of_client(&memory, client)}, 2);
    ectl_client_destroy(client);
    arena_release(&memory);
}

void make_seeds() {
    for_sample_scenes(offer_state);
}
