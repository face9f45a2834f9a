/* A scene and a state. A refused one changes nothing; any other goes on as its resumed twin. */
#include "scenes.h"

/* The last client sits rounds out, so that slices of h wait for it. */
static void serve_newcomers(arena *memory, scene chosen, ectl_server *server, uint32_t present) {
    ectl_server *twin = open_server(chosen, nullptr);
    ectl_bytes messages[SCENE_CLIENTS];
    ectl_client *clients[SCENE_CLIENTS];
    for (uint32_t id = 0; id < present; id++)
        clients[id] = open_client(chosen, id);
    for (uint32_t count = present; count > 0; count--) {
        for (uint32_t id = 0; id < count; id++)
            messages[id] = next_message(memory, clients[id], settings_of(chosen).dim);
        const ectl_bytes state = state_of_server(memory, server);
        /* Import leaves h some slack over its bounds, which a forged h can outgrow in a round. */
        const bool resumed = ectl_server_import(twin, state.data, state.size, nullptr) == ECTL_OK;
        REQUIRE(resumed || count < present);
        ectl_bytes results[2];
        const ectl_status status = serve_round(memory, chosen, server, messages, count, results);
        REQUIRE(!resumed ||
                (serve_round(memory, chosen, twin, messages, count, &results[1]) == status &&
                 same_bytes(results[0], results[1])));
        float h[MOST_ENTRIES] = {};
        REQUIRE(ectl_server_read(server, h, nullptr) == ECTL_OK && all_finite(h, MOST_ENTRIES));
    }
    for (uint32_t id = 0; id < present; id++)
        ectl_client_destroy(clients[id]);
    ectl_server_destroy(twin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    const scene chosen = take_scene(&input);
    arena memory = {};
    ectl_server *server = open_server(chosen, nullptr);
    const ectl_bytes before = state_of_server(&memory, server);
    uint8_t *state = resealed_states(input);
    if (ectl_server_import(server, state, input.size, &(ectl_error){}) == ECTL_OK)
        serve_newcomers(&memory, chosen, server, 2);
    else
        REQUIRE(same_bytes(before, state_of_server(&memory, server)));
    free(state);
    ectl_server_destroy(server);
    arena_release(&memory);
    return 0;
}

/* Only the last client has sent anything, so the server is still open to the others. */
static void offer_state(scene chosen) {
    arena memory = {};
    ectl_server *server = open_server(chosen, nullptr);
    ectl_client *client = open_client(chosen, SCENE_CLIENTS - 1);
    const ectl_bytes message = next_message(&memory, client, settings_of(chosen).dim);
    REQUIRE(serve_round(&memory, chosen, server, &message, 1, &(ectl_bytes){}) == ECTL_OK);
    offer_seed((ectl_bytes[]){{&chosen, sizeof chosen}, state_of_server(&memory, server)}, 2);
    ectl_client_destroy(client);
    ectl_server_destroy(server);
    arena_release(&memory);
}

void make_seeds() {
    for_sample_scenes(offer_state);
}
