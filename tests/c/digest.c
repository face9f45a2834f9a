/*
 * Usage: digest ISA THREADS. Prints a hash of all messages, directions and states of each of many
 * runs. The output must not depend on the arguments. It needs libc alone, to run under qemu.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pairs.h"
#include "vectors.h"

constexpr int CLIENTS = 2;
constexpr int ARRAYS = 4;

static ectl_error error;

static void must(ectl_status status) {
    if (status != ECTL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static uint64_t absorb(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + i, size - i < sizeof word ? size - i : sizeof word);
        hash ^= word;
        hash = next_random(&hash) ^ hash << 20;
    }
    return hash;
}

/* Four arrays of awkward lengths: fp32, bf16, fp16, and fp32 that is frozen now and then. */
static ectl_output array_of(float *values, size_t dim, size_t number) {
    const size_t starts[ARRAYS + 1] = {0, dim / 2 + 1, dim * 2 / 3 + 1, dim * 3 / 4 + 1, dim};
    const ectl_dtype dtypes[ARRAYS] = {ECTL_FP32, ECTL_BF16, ECTL_FP16, ECTL_FP32};
    return (ectl_output){values + starts[number], starts[number + 1] - starts[number],
                         dtypes[number]};
}

static float *new_gradient(size_t dim, uint64_t seed) {
    float *values = malloc(dim * sizeof *values);
    fill_vector(values, dim, (pattern)(seed / CLIENTS % PATTERNS), seed);
    for (size_t i = 0; i < ARRAYS; i++) {
        const ectl_output array = array_of(values, dim, i);
        for (size_t j = 0; array.dtype != ECTL_FP32 && j < array.length; j++) {
            uint16_t bits = (uint16_t)(next_random(&seed) & 0xbfff); /* below 2 in both types */
            memcpy((char *)array.data + 2 * j, &bits, sizeof bits);
        }
    }
    return values;
}

/* Making a gradient takes longer than compressing it, so runs of one length share theirs. */
static float *gradient_of(size_t dim, uint64_t seed) {
    static struct {
        size_t dim;
        float *values;
    } made[CLIENTS * (PATTERNS + 1)];
    if (made[seed].dim != dim) {
        free(made[seed].values);
        made[seed].values = new_gradient(dim, seed);
        made[seed].dim = dim;
    }
    return made[seed].values;
}

static void lay_out(float *values, size_t dim, uint64_t seed, ectl_input *in, ectl_output *out) {
    for (size_t i = 0; i < ARRAYS; i++) {
        const ectl_output array = array_of(gradient_of(dim, seed), dim, i);
        in[i] =
            (ectl_input){array.data, array.length, array.dtype, i == 3 && (seed + dim) % 3 == 0};
        out[i] = array_of(values, dim, i);
    }
}

static uint64_t run(const ectl_settings *settings, size_t rounds) {
    const size_t dim = settings->dim;
    const size_t room = 17 * dim + 1000;
    float *values = calloc(dim, sizeof *values);
    char *buffers = malloc(CLIENTS * room);
    ectl_client *clients[CLIENTS];
    ectl_server *server;
    must(ectl_server_create(settings, CLIENTS, &server, &error));
    for (uint32_t i = 0; i < CLIENTS; i++)
        must(ectl_client_create(settings, i, &clients[i], &error));

    uint64_t hash = 0;
    for (size_t round = 0; round < rounds; round++) {
        ectl_bytes messages[CLIENTS];
        ectl_input gradient[ARRAYS];
        ectl_output direction[ARRAYS];
        for (size_t i = 0; i < CLIENTS; i++) {
            lay_out(values, dim, round * CLIENTS + i, gradient, direction);
            messages[i].data = buffers + i * room;
            must(ectl_client_encode(clients[i], gradient, ARRAYS, buffers + i * room, room,
                                    &messages[i].size, &error));
            hash = absorb(hash, messages[i].data, messages[i].size);
        }
        must(ectl_server_aggregate(server, messages, CLIENTS, direction, ARRAYS, &error));
        hash = absorb(hash, values, dim * sizeof *values);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        must(ectl_client_export(clients[i], buffers, room, &error));
        hash = absorb(hash, buffers, ectl_client_state_size(clients[i]));
        ectl_client_destroy(clients[i]);
    }
    must(ectl_server_export(server, buffers, room, &error));
    hash = absorb(hash, buffers, ectl_server_state_size(server));
    ectl_server_destroy(server);
    free(buffers);
    free(values);
    return hash;
}

static void report(ectl_settings settings, const char *method, const char *compressor, size_t dim,
                   size_t rounds) {
    settings.method = method;
    settings.compressor = compressor;
    settings.dim = dim;
    printf("%s %s %zu %016" PRIx64 "\n", method, compressor, dim, run(&settings, rounds));
}

/* The arrays are those of array_of(), and the first is a matrix. */
static void report_shaped(ectl_settings settings, const char *method, const char *compressor,
                          uint64_t rows, size_t rounds) {
    const uint64_t shape[] = {2 * rows + 1, 601};
    const size_t dim = 2 * (shape[0] * shape[1] - 1);
    const uint64_t rest[] = {dim * 2 / 3 - dim / 2, dim * 3 / 4 - dim * 2 / 3,
                             dim - dim * 3 / 4 - 1};
    const ectl_array arrays[ARRAYS] = {
        {"a", shape, 2}, {"b", rest, 1}, {"c", rest + 1, 1}, {"d", rest + 2, 1}};
    settings.arrays = arrays;
    settings.array_count = ARRAYS;
    report(settings, method, compressor, dim, rounds);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    ectl_settings settings = ectl_default_settings();
    settings.isa = strcmp(argv[1], "fastest") == 0 ? nullptr : argv[1];
    settings.threads = (unsigned)strtoul(argv[2], nullptr, 10);
    const char *const methods[] = {"compressed-sgd", "ec", "ef21", "econtrol"};
    const char *const compressors[] = {"none",
                                       "topk:10%",
                                       "topk:0.3%,values=bf16",
                                       "topk:3%,values=sign",
                                       "topk:7%,values=q2,block=1000",
                                       "topk:50%,values=q4",
                                       "topk:100,values=q8,block=20000",
                                       "randk:3%",
                                       "randk-biased:70%",
                                       "adaptive",
                                       "natural",
                                       "round-unbiased:1.1",
                                       "round-biased:3",
                                       "dither-natural:9",
                                       "dither-exp:60,base=1.3,norm=2.5",
                                       "topk-dither:9%,norm=1",
                                       "threshold:1",
                                       "round-int:300",
                                       "dither-biased",
                                       "sign"};
    const size_t dims[] = {13, 7850, 30011};
    for (size_t d = 0; d < COUNT_OF(dims); d++)
        for (size_t c = 0; c < COUNT_OF(compressors); c++)
            for (size_t m = 0; m < COUNT_OF(methods); m++)
                report(settings, methods[m], compressors[c], dims[d], PATTERNS + 1);
    /* Long enough for five threads. */
    for (size_t c = 0; c < COUNT_OF(compressors); c++)
        report(settings, methods[c % COUNT_OF(methods)], compressors[c], 2700001,
               c == 1 || c == 3 ? 4 : 2);
    const char *const shares[] = {"lowrank:0.1%", "lowrank:1%", "lowrank:7%"};
    for (size_t c = 0; c < COUNT_OF(shares); c++) {
        report(settings, methods[c + 1], shares[c], dims[c], PATTERNS + 1);
        report_shaped(settings, methods[c], shares[c], 9, PATTERNS + 1);
    }
    report_shaped(settings, "damped", "lowrank:0.3%", 450, 2);
    settings.dim = 1111;
    for (size_t pair = 0; choose_pair(pair, &settings); pair++)
        report(settings, settings.method, settings.compressor, settings.dim, 4);
    return 0;
}
