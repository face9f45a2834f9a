#include "support.h"

ectl_error last_error;

typedef struct owned {
    struct owned *next;
    void *memory;
    ectl_client *client;
    ectl_server *server;
} owned;

static owned *everything;

static void *allocate(size_t size) {
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        abort();
    return memory;
}

static owned *own() {
    owned *item = allocate(sizeof *item);
    item->next = everything;
    everything = item;
    return item;
}

void *scratch(size_t size) {
    return own()->memory = allocate(size);
}

int release_everything(void **) {
    while (everything) {
        owned *item = everything;
        everything = item->next;
        free(item->memory);
        ectl_client_destroy(item->client);
        ectl_server_destroy(item->server);
        free(item);
    }
    return 0;
}

float *new_vector(size_t dim, pattern shape, uint64_t seed) {
    float *values = scratch(dim * sizeof *values);
    fill_vector(values, dim, shape, seed);
    return values;
}

ectl_settings settings_for(const char *method, const char *compressor, uint64_t dim) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    settings.dim = dim;
    return settings;
}

ectl_client *new_client(const ectl_settings *settings, uint32_t id) {
    owned *item = own();
    assert_ok(ectl_client_create(settings, id, &item->client, &last_error));
    return item->client;
}

ectl_server *new_server(const ectl_settings *settings, uint32_t clients) {
    owned *item = own();
    assert_ok(ectl_server_create(settings, clients, &item->server, &last_error));
    return item->server;
}

blob encode_arrays(ectl_client *client, const ectl_input *arrays, size_t count) {
    size_t bound = ectl_client_message_bound(client);
    blob message = {scratch(bound), 0};
    assert_ok(
        ectl_client_encode(client, arrays, count, message.data, bound, &message.size, &last_error));
    return message;
}

blob encode(ectl_client *client, const float *gradient, size_t dim) {
    return encode_arrays(client, &(ectl_input){.data = gradient, .length = dim}, 1);
}

float *decode(blob message) {
    ectl_message_info info;
    assert_ok(ectl_message_inspect(message.data, message.size, &info, &last_error));
    float *values = scratch(info.dim * sizeof *values);
    assert_ok(ectl_message_decode(message.data, message.size, 0, info.dim, values, &last_error));
    return values;
}

ectl_status try_aggregate(ectl_server *server, const blob *messages, size_t count, float *direction,
                          size_t dim) {
    ectl_bytes list[16];
    assert_in_range(count, 0, COUNT_OF(list));
    for (size_t i = 0; i < count; i++)
        list[i] = (ectl_bytes){messages[i].data, messages[i].size};
    return ectl_server_aggregate(server, list, count, &(ectl_output){direction, dim, ECTL_FP32}, 1,
                                 &last_error);
}

blob client_state(const ectl_client *client) {
    size_t size = ectl_client_state_size(client);
    blob state = {scratch(size), size};
    assert_ok(ectl_client_export(client, state.data, size, &last_error));
    return state;
}

blob server_state(const ectl_server *server) {
    size_t size = ectl_server_state_size(server);
    blob state = {scratch(size), size};
    assert_ok(ectl_server_export(server, state.data, size, &last_error));
    return state;
}

blob copy_blob(blob original) {
    return (blob){memcpy(scratch(original.size), original.data, original.size), original.size};
}

void assert_same_blob(blob a, blob b) {
    assert_int_equal(a.size, b.size);
    assert_true(memcmp(a.data, b.data, a.size) == 0);
}
