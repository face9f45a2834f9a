#include "scenes.h"

#include <math.h>

#include "pairs.h"
#include "sealing.h"
#include "vectors.h"

constexpr int LONG = 1;
constexpr int SHAPED = 2;
constexpr int SHORT_PERIOD = 4;
constexpr int COPIES = 8;
constexpr int RELAY = 16;
constexpr int SLICED = 32;
constexpr int MOST_PAIRS = 512;

static struct {
    const char *method;
    const char *compressor;
    uint64_t warmup;
} pairs[MOST_PAIRS];

/* Lists them at the first call. */
static size_t pair_count() {
    static size_t count;
    if (count > 0)
        return count;
    ectl_settings found = ectl_default_settings();
    for (found.dim = MOST_ENTRIES; choose_pair(count, &found); count++) {
        REQUIRE(count < MOST_PAIRS);
        pairs[count].method = found.method;
        pairs[count].compressor = found.compressor;
        pairs[count].warmup = found.warmup;
    }
    REQUIRE(count > 0);
    return count;
}

ectl_settings settings_of(scene chosen) {
    static const uint64_t matrices[][2] = {{6, 6}, {20, 29}};
    static const uint64_t vectors[] = {4, 20};
    static const ectl_array arrays[][2] = {{{"w", matrices[0], 2}, {"b", &vectors[0], 1}},
                                           {{"w", matrices[1], 2}, {"b", &vectors[1], 1}}};
    const size_t pair = chosen.pair % pair_count();
    ectl_settings settings = ectl_default_settings();
    settings.method = pairs[pair].method;
    settings.compressor = pairs[pair].compressor;
    settings.warmup = pairs[pair].warmup;
    settings.dim = chosen.traits & LONG ? MOST_ENTRIES : 40;
    settings.arrays = chosen.traits & SHAPED ? arrays[chosen.traits & LONG] : nullptr;
    settings.array_count = settings.arrays ? 2 : 0;
    settings.resync_period = chosen.traits & SHORT_PERIOD ? 3 : 0;
    settings.rollback = settings.keep_client_estimators = chosen.traits & COPIES;
    settings.downlink = chosen.traits & RELAY ? "topk:25%" : nullptr;
    settings.slices = chosen.traits & SLICED && chosen.traits & LONG ? 2 : 1;
    if (ectl_describe(&settings, &(ectl_description){}, nullptr) != ECTL_OK)
        settings.slices = 1;
    return settings;
}

scene take_scene(ectl_bytes *input) {
    scene chosen;
    take_bytes(input, &chosen, sizeof chosen);
    return chosen;
}

void for_sample_scenes(void (*visit)(scene chosen)) {
    uint64_t seed = 0;
    for (size_t pair = 0; pair < pair_count(); pair++)
        visit((scene){(uint16_t)pair, (uint8_t)next_random(&seed)});
}

ectl_client *open_client(scene chosen, uint32_t id) {
    const ectl_settings settings = settings_of(chosen);
    ectl_client *client;
    REQUIRE(ectl_client_create(&settings, id, &client, nullptr) == ECTL_OK);
    return client;
}

ectl_server *open_server(scene chosen, const char *isa) {
    ectl_settings settings = settings_of(chosen);
    settings.isa = isa;
    ectl_server *server;
    REQUIRE(ectl_server_create(&settings, SCENE_CLIENTS, &server, nullptr) == ECTL_OK);
    return server;
}

ectl_bytes next_message(arena *memory, ectl_client *client, uint64_t dim) {
    float *gradient = NEW(memory, float, dim);
    fill_vector(gradient, dim, BELL, ectl_client_round(client));
    size_t size = ectl_client_message_bound(client);
    uint8_t *message = NEW(memory, uint8_t, size);
    const ectl_status status = ectl_client_encode(
        client, &(ectl_input){.data = gradient, .length = dim}, 1, message, size, &size, nullptr);
    REQUIRE(status == ECTL_OK || status == ECTL_OVERFLOW);
    return (ectl_bytes){message, status == ECTL_OK ? size : 0};
}

ectl_status serve_round(arena *memory, scene chosen, ectl_server *server,
                        const ectl_bytes *messages, size_t count, ectl_bytes *result) {
    if (chosen.traits & RELAY) {
        size_t size = ectl_server_relay_bound(server);
        uint8_t *message = NEW(memory, uint8_t, size);
        const ectl_status status =
            ectl_server_relay(server, messages, count, nullptr, 0, message, size, &size, nullptr);
        *result = (ectl_bytes){message, status == ECTL_OK ? size : 0};
        return status;
    }
    const uint64_t dim = settings_of(chosen).dim;
    float *direction = NEW(memory, float, dim);
    const ectl_status status = ectl_server_aggregate(
        server, messages, count, &(ectl_output){direction, dim, ECTL_FP32}, 1, nullptr);
    REQUIRE(all_finite(direction, dim));
    *result = (ectl_bytes){direction, dim * sizeof *direction};
    return status;
}

ectl_bytes state_of_client(arena *memory, const ectl_client *client) {
    const size_t size = ectl_client_state_size(client);
    uint8_t *state = NEW(memory, uint8_t, size);
    REQUIRE(ectl_client_export(client, state, size, nullptr) == ECTL_OK);
    return (ectl_bytes){state, size};
}

ectl_bytes state_of_server(arena *memory, const ectl_server *server) {
    const size_t size = ectl_server_state_size(server);
    uint8_t *state = NEW(memory, uint8_t, size);
    REQUIRE(ectl_server_export(server, state, size, nullptr) == ECTL_OK);
    return (ectl_bytes){state, size};
}

bool same_bytes(ectl_bytes one, ectl_bytes other) {
    return one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

bool all_finite(const float *values, size_t count) {
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

uint8_t *resealed(ectl_bytes bytes) {
    uint8_t *copy = exact_copy(bytes.data, bytes.size);
    reseal(copy, bytes.size);
    return copy;
}

uint8_t *resealed_states(ectl_bytes bytes) {
    uint8_t *copy = exact_copy(bytes.data, bytes.size);
    for (size_t begin = 0, end; begin < bytes.size; begin = end) {
        const uint8_t *next = memmem(copy + begin + 1, bytes.size - begin - 1, "ECTC", 4);
        end = next ? (size_t)(next - copy) : bytes.size;
        reseal(copy + begin, end - begin);
    }
    return copy;
}
