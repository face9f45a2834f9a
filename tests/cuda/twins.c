#include "twins.h"

#include <math.h>

#include "sealing.h"

enum { CPU, GPU, SIDES };
constexpr int CLIENTS = 2;

typedef struct {
    ectl_client *clients[CLIENTS];
    ectl_server *server;
    size_t relayed;
    float *values;
    ectl_input gradient[ARRAYS];
    ectl_output direction[ARRAYS];
    char *messages[CLIENTS];
    size_t sizes[CLIENTS];
    char *results;
    ectl_error error;
} side;

typedef struct {
    side sides[SIDES];
    const ectl_array *arrays; /* or NULL */
    size_t dim;
    size_t room;
    bool troubles;
    uint64_t seed;
    cudaStream_t stream;
} twins;

/* Makes the call on each side `s`, and sets `worked`. Both must succeed, or fail in the same words.
 */
#define ON_BOTH(t, call)                                                                           \
    do {                                                                                           \
        ectl_status statuses[SIDES];                                                               \
        for (side *s = (t)->sides; s < (t)->sides + SIDES; s++)                                    \
            statuses[s - (t)->sides] = call;                                                       \
        last_error = (t)->sides[GPU].error;                                                        \
        CHECK(statuses[CPU] == statuses[GPU]);                                                     \
        worked = statuses[CPU] == ECTL_OK;                                                         \
        CHECK(worked || strcmp((t)->sides[CPU].error.message, last_error.message) == 0);           \
    } while (0)

static bool worked;

static size_t below(twins *t, size_t limit) {
    return next_random(&t->seed) % limit;
}

static bool happens(twins *t, size_t once_in) {
    return t->troubles && below(t, once_in) == 0;
}

static void compare_results(const twins *t, size_t size) {
    CHECK_SAME(t->sides[CPU].results, t->sides[GPU].results, size);
}

static size_t length_of(const ectl_array *array) {
    size_t length = 1;
    for (size_t axis = 0; axis < array->axes; axis++)
        length *= array->shape[axis];
    return length;
}

static size_t next_length(twins *t, size_t i, size_t left) {
    if (t->arrays)
        return length_of(&t->arrays[i]);
    return i + 1 == ARRAYS ? left : below(t, (i % 3 == 2 && left > 9 ? 9 : left / 2) + 1);
}

/* A narrow array takes the upper halves of floats, so that it has their ties. */
static void lay_out(twins *t, pattern shape, float factor) {
    float *values = t->sides[CPU].values;
    fill_vector(values, t->dim, shape, next_random(&t->seed));
    const bool mixed = below(t, 2);
    for (size_t i = 0, begin = 0, length; i < ARRAYS; i++, begin += length) {
        length = next_length(t, i, t->dim - begin);
        const ectl_dtype dtype = mixed ? (ectl_dtype)below(t, 3) : ECTL_FP32;
        for (size_t j = 0; j < length && (dtype != ECTL_FP32 || factor != 1); j++) {
            values[begin + j] *= factor;
            uint16_t halves[2];
            memcpy(halves, values + begin + j, sizeof halves);
            halves[1] &= dtype == ECTL_FP16 ? 0xfbff : 0xffff;
            if (dtype != ECTL_FP32)
                memcpy((uint16_t *)(values + begin) + j, halves + 1, sizeof *halves);
        }
        const bool frozen = below(t, 8) == 0;
        for (side *s = t->sides; s < t->sides + SIDES; s++) {
            s->gradient[i] = (ectl_input){s->values + begin, length, dtype, frozen};
            s->direction[i] = (ectl_output){s->values + begin, length, dtype};
        }
    }
    if (happens(t, 10))
        memset(values + below(t, t->dim), 0xff, sizeof *values);
    transfer(t->sides[GPU].values, values, t->dim * sizeof *values, t->stream);
}

static void compare_arrays(twins *t) {
    transfer(t->sides[GPU].results, t->sides[GPU].values, t->dim * sizeof(float), t->stream);
    CHECK_SAME(t->sides[CPU].values, t->sides[GPU].results, t->dim * sizeof(float));
}

/* What one side saved, the other loads. */
static void compare_client(twins *t, size_t i, bool loads) {
    const size_t size = ectl_client_state_size(t->sides[CPU].clients[i]);
    ON_BOTH(t, ectl_client_export(s->clients[i], s->results, size, &s->error));
    CHECK(worked);
    compare_results(t, size);
    if (loads)
        ON_BOTH(t, ectl_client_import(s->clients[i], t->sides[CPU].results, size, &s->error));
}

static void compare_server(twins *t, bool loads) {
    const size_t size = ectl_server_state_size(t->sides[CPU].server);
    ON_BOTH(t, ectl_server_export(s->server, s->results, size, &s->error));
    CHECK(worked);
    compare_results(t, size);
    if (loads)
        ON_BOTH(t, ectl_server_import(s->server, t->sides[CPU].results, size, &s->error));
}

static void read_vectors(twins *t, size_t i) {
    const bool e = below(t, 2);
    memcpy(t->sides[GPU].results, t->sides[CPU].results, t->dim * sizeof(float));
    ON_BOTH(t, ectl_client_read(s->clients[i], e ? s->values : (float *)s->results,
                                e ? (float *)s->results : s->values, &s->error));
    compare_results(t, t->dim * sizeof(float));
    compare_arrays(t);
    ON_BOTH(t, ectl_server_read(s->server, s->values, &s->error));
    compare_arrays(t);
}

static void change_stream(twins *t) {
    static cudaStream_t other;
    if (!other)
        CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking) == cudaSuccess);
    t->stream = t->stream ? nullptr : other;
    for (side *s = t->sides; s < t->sides + SIDES; s++) {
        ectl_server_use_stream(s->server, t->stream);
        for (size_t i = 0; i < CLIENTS; i++)
            ectl_client_use_stream(s->clients[i], t->stream);
    }
}

static void trouble(twins *t) {
    const char *const others[] = {
        "topk:30%,values=q4", "topk:2,block=40", "sign", "none", "natural",
        "lowrank:9%",         "lowrank:2%"};
    const size_t i = below(t, CLIENTS);
    const char *other = others[below(t, COUNT_OF(others))];
    if (happens(t, 3))
        change_stream(t);
    if (happens(t, 3))
        read_vectors(t, i);
    if (happens(t, 3))
        compare_client(t, i, happens(t, 2));
    if (happens(t, 4))
        compare_server(t, true);
    if (happens(t, 12))
        ON_BOTH(t, ectl_client_retune(s->clients[i], other, ECTL_DEFAULT, ECTL_DEFAULT, &s->error));
    if (happens(t, 12))
        ON_BOTH(t, ectl_client_retune(s->clients[i], nullptr, ECTL_DEFAULT, 0.3, &s->error));
    if (happens(t, 6))
        ON_BOTH(t, ectl_server_set_weights(s->server, (double[CLIENTS]){1, 2.5}, &s->error));
    if (happens(t, 8)) {
        const double factor = happens(t, 4) ? 1e30 : 1.5;
        ON_BOTH(t, ectl_client_rescale(s->clients[i], 0.7, factor, &s->error));
        ON_BOTH(t, ectl_server_rescale(s->server, 1, factor, &s->error));
    }
}

/* Returns whether there is a message for the server. */
static bool encode(twins *t, size_t i, pattern shape) {
    lay_out(t, shape, happens(t, 25) ? 0x1p109F : 1);
    ON_BOTH(t, ectl_client_encode(s->clients[i], s->gradient, ARRAYS, s->messages[i], t->room,
                                  &s->sizes[i], &s->error));
    CHECK(worked || t->troubles);
    const bool sent = worked;
    if (sent) {
        CHECK(t->sides[CPU].sizes[i] == t->sides[GPU].sizes[i]);
        CHECK_SAME(t->sides[CPU].messages[i], t->sides[GPU].messages[i], t->sides[CPU].sizes[i]);
    }
    if (happens(t, 2))
        for (side *s = t->sides; s < t->sides + SIDES; s++)
            ectl_client_confirm(s->clients[i]);
    if (!sent || !happens(t, 4))
        return sent;
    ON_BOTH(t, ectl_client_rollback(s->clients[i], &s->error));
    return !worked;
}

/* Any bits are a factor's codes, also those that no encoder writes. */
static void add_garbled(twins *t, ectl_bytes message) {
    uint8_t *bytes = memcpy(t->sides[CPU].results, message.data, message.size);
    const size_t begin = message.size / 2 + below(t, message.size / 2);
    const size_t end = begin + below(t, 40);
    const uint8_t mask = (uint8_t[]){0, 0x11, 0xff}[below(t, 3)];
    for (size_t i = begin; i < end && i < message.size; i++)
        bytes[i] = (uint8_t)below(t, 256) & mask;
    reseal(bytes, message.size);
    ON_BOTH(t, ectl_server_add_message(s->server, bytes, message.size, 1, s->direction, ARRAYS,
                                       &s->error));
    compare_arrays(t);
}

static void sum(twins *t, const ectl_bytes *messages, size_t count) {
    const bool troubles = t->troubles;
    t->troubles = false;
    lay_out(t, BELL, 1);
    t->troubles = troubles;
    if (count > 0 && happens(t, 3))
        ON_BOTH(t, ectl_server_add_message(s->server, messages[0].data, messages[0].size, -1,
                                           s->direction, ARRAYS, &s->error));
    if (count > 0 && t->arrays && happens(t, 2))
        add_garbled(t, messages[0]);
    if (ectl_server_relay_bound(t->sides[CPU].server) > 0 && below(t, 2)) {
        ON_BOTH(t, ectl_server_relay(s->server, messages, count, s->gradient, ARRAYS, s->results,
                                     t->room, &s->relayed, &s->error));
        compare_results(t, worked ? t->sides[CPU].relayed : 0);
    } else if (below(t, 2))
        ON_BOTH(t, ectl_server_apply(s->server, messages, count, -0.3, s->direction, ARRAYS,
                                     &s->error));
    else
        ON_BOTH(t,
                ectl_server_aggregate(s->server, messages, count, s->direction, ARRAYS, &s->error));
    CHECK(worked || t->troubles);
    compare_arrays(t);
}

static void open_side(twins *t, side *s, ectl_settings settings) {
    const bool gpu = s == &t->sides[GPU];
    settings.device = gpu ? "cuda:0" : "cpu";
    s->values = (gpu ? on_gpu : on_host)(t->dim * sizeof(float));
    s->results = on_host(t->room);
    CHECK(ectl_server_create(&settings, CLIENTS, &s->server, &last_error) == ECTL_OK);
    for (uint32_t i = 0; i < CLIENTS; i++) {
        CHECK(ectl_client_create(&settings, i, &s->clients[i], &last_error) == ECTL_OK);
        s->messages[i] = (gpu && i == 0 ? pinned : on_host)(t->room);
    }
}

static void close_side(side *s, bool gpu) {
    for (size_t i = 0; i < CLIENTS; i++) {
        ectl_client_destroy(s->clients[i]);
        gpu &&i == 0 ? (void)cudaFreeHost(s->messages[i]) : free(s->messages[i]);
    }
    ectl_server_destroy(s->server);
    free(s->results);
}

void run_twins(ectl_settings settings, size_t rounds, bool troubles, uint64_t seed) {
    twins t = {.arrays = settings.arrays, .dim = settings.dim, .troubles = troubles, .seed = seed};
    for (size_t i = 0; i < settings.array_count; i++)
        t.dim += length_of(&settings.arrays[i]);
    t.room = 21 * t.dim + 1000;
    open_side(&t, &t.sides[CPU], settings);
    open_side(&t, &t.sides[GPU], settings);
    for (size_t round = 0; round < rounds; round++) {
        snprintf(context, sizeof context, "%s, %s, %zu entries, seed %zu, round %zu",
                 settings.method, settings.compressor, t.dim, (size_t)seed, round);
        ectl_bytes messages[CLIENTS];
        size_t count = 0;
        for (size_t i = 0; i < CLIENTS; i++)
            if (!happens(&t, 5) && encode(&t, i, (pattern)((seed + round + 5 * i) % PATTERNS)))
                messages[count++] = (ectl_bytes){t.sides[GPU].messages[i], t.sides[GPU].sizes[i]};
        sum(&t, messages, count);
        trouble(&t);
    }
    for (size_t i = 0; i < CLIENTS; i++)
        compare_client(&t, i, false);
    compare_server(&t, false);
    close_side(&t.sides[CPU], false);
    close_side(&t.sides[GPU], true);
    free(t.sides[CPU].values);
    CHECK(cudaFree(t.sides[GPU].values) == cudaSuccess);
}
