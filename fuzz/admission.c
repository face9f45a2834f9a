/*
 * A scene, and then messages end to end; a round ends where the client's number stops rising.
 * A refused round changes nothing, all instruction sets agree, and the state can be read back.
 */
#include "scenes.h"

constexpr int SEEDED_ROUNDS = 3;

static size_t take_round(ectl_bytes *input, ectl_bytes *messages) {
    size_t count = 0;
    ectl_message_info info;
    for (uint64_t least = 0;
         count <= SCENE_CLIENTS &&
         ectl_message_inspect(input->data, input->size, &info, nullptr) == ECTL_OK &&
         info.size <= input->size && info.client >= least;
         least = info.client + UINT64_C(1)) {
        messages[count++] = (ectl_bytes){resealed((ectl_bytes){input->data, info.size}), info.size};
        *input = (ectl_bytes){(const uint8_t *)input->data + info.size, input->size - info.size};
    }
    return count;
}

static void try_round(scene chosen, ectl_server *fastest, ectl_server *other,
                      const ectl_bytes *messages, size_t count) {
    arena memory = {};
    const ectl_bytes before = state_of_server(&memory, fastest);
    ectl_bytes results[2];
    const ectl_status status = serve_round(&memory, chosen, fastest, messages, count, &results[0]);
    REQUIRE(serve_round(&memory, chosen, other, messages, count, &results[1]) == status);
    const ectl_bytes after = state_of_server(&memory, fastest);
    REQUIRE(same_bytes(results[0], results[1]));
    REQUIRE(same_bytes(after, state_of_server(&memory, other)));
    const bool may_have_counted = status == ECTL_OVERFLOW && settings_of(chosen).downlink;
    REQUIRE(status == ECTL_OK || may_have_counted || same_bytes(before, after));
    REQUIRE(ectl_server_import(other, after.data, after.size, nullptr) == ECTL_OK);
    arena_release(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    const scene chosen = take_scene(&input);
    ectl_server *fastest = open_server(chosen, nullptr);
    ectl_server *other = open_server(chosen, size % 2 ? "scalar" : ectl_isa(1));
    ectl_bytes messages[SCENE_CLIENTS + 1];
    for (size_t count; (count = take_round(&input, messages)) > 0;) {
        try_round(chosen, fastest, other, messages, count);
        while (count > 0)
            free((void *)messages[--count].data);
    }
    ectl_server_destroy(fastest);
    ectl_server_destroy(other);
    return 0;
}

static void offer_rounds(scene chosen) {
    arena memory = {};
    ectl_client *clients[] = {open_client(chosen, 0), open_client(chosen, 2)};
    ectl_bytes pieces[2 * SEEDED_ROUNDS] = {{&chosen, sizeof chosen}};
    for (size_t i = 1; i < 2 * (size_t)SEEDED_ROUNDS; i++)
        pieces[i] = next_message(&memory, clients[i / 2 % 2], settings_of(chosen).dim);
    offer_seed(pieces, 2 * (size_t)SEEDED_ROUNDS);
    ectl_client_destroy(clients[0]);
    ectl_client_destroy(clients[1]);
    arena_release(&memory);
}

void make_seeds() {
    for_sample_scenes(offer_rounds);
}
