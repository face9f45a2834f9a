/* The codec's speed on this machine, on Gaussian gradients, once its state has evolved. */
#include <math.h>

#include "base/arguments.h"
#include "base/random.h"
#include "base/vectors.h"
#include "commands/commands.h"
#include "report/json.h"
#include "report/units.h"

enum { DIM, METHOD, COMPRESSOR, THREADS, ISA, JSON, HELP, OPTIONS };

static const option bench_flags[OPTIONS] = {
    [DIM] = {FLAG("dim", "N", "entries in the gradient (10000, 1000000 and 10000000)")},
    [METHOD] = {FLAG("method", "NAME", "see below (auto)")},
    [COMPRESSOR] = {FLAG("compressor", "SPEC", "see below (auto, and topk at 10%, 1% and 0.1%)")},
    [THREADS] = {FLAG("threads", "N", "for the codec; the streaming pass has one (1)")},
    [ISA] = {FLAG("isa", "NAME", "avx512, avx2, neon or scalar (the fastest)")},
    [JSON] = {FLAG("json", nullptr, "prints a JSON list, with times in seconds")},
    [HELP] = {FLAG("help", nullptr, "prints this")},
};

constexpr int WARM_UP = 20; /* rounds, at the least */
constexpr int FEWEST_TIMED = 9;
constexpr int MOST_TIMED = 999;
constexpr int TIMED_ENTRIES = 50000000;
constexpr int SHIFTS = 4096; /* each round's gradient starts elsewhere in one array */
constexpr int CACHE_LINE_FLOATS = CACHE_LINE / sizeof(float);

typedef struct {
    double encode;
    double aggregate;
    double stream;
    size_t bytes;
} timing;

static double median(double *values, size_t count) {
    sort_rising(values, count);
    return values[count / 2];
}

static const float *next_gradient(random_stream *random, const float *noise) {
    return noise + (size_t)random_below(random, SHIFTS) * CACHE_LINE_FLOATS;
}

static ectl_status time_rounds(arena *memory, ectl_client *client, ectl_server *server, size_t dim,
                               timing *taken, ectl_error *error) {
    random_stream random = random_open(0, FOR_MEASURING, 0, 0);
    const size_t noise_length = dim + (size_t)SHIFTS * CACHE_LINE_FLOATS;
    float *noise = NEW(memory, float, noise_length);
    random_normals(&random, noise, noise_length);
    float *direction = NEW(memory, float, dim);
    float *spare = NEW(memory, float, dim);
    uint8_t *message = nullptr;

    const size_t timed = smaller(larger(TIMED_ENTRIES / dim, FEWEST_TIMED), MOST_TIMED);
    double encode[MOST_TIMED];
    double aggregate[MOST_TIMED];
    double stream[MOST_TIMED];
    for (size_t round = 0; round < WARM_UP + 2 * timed; round++) {
        const size_t bound = ectl_client_message_bound(client);
        GROW(memory, message, bound);
        const ectl_input gradient = {.data = next_gradient(&random, noise), .length = dim};
        const double start = seconds_now();
        ectl_status status =
            ectl_client_encode(client, &gradient, 1, message, bound, &taken->bytes, error);
        const double encoded = seconds_now();
        if (status == ECTL_OK)
            status = ectl_server_aggregate(server, &(ectl_bytes){message, taken->bytes}, 1,
                                           &(ectl_output){direction, dim, ECTL_FP32}, 1, error);
        if (status != ECTL_OK)
            return status;
        aggregate[round % timed] = seconds_now() - encoded;
        encode[round % timed] = encoded - start;
    }
    for (size_t round = 0; round < 2 * timed; round++) {
        const double start = seconds_now();
        streaming_pass(next_gradient(&random, noise), direction, spare, dim);
        stream[round % timed] = seconds_now() - start;
    }
    *taken = (timing){median(encode, timed), median(aggregate, timed), median(stream, timed),
                      taken->bytes};
    return ECTL_OK;
}

static bool measure(const ectl_settings *settings, timing *taken, failure *why) {
    arena working = {};
    ectl_client *client = nullptr;
    ectl_server *server = nullptr;
    ectl_error error;
    ectl_status status = ectl_client_create(settings, 0, &client, &error);
    if (status == ECTL_OK)
        status = ectl_server_create(settings, 1, &server, &error);
    if (status == ECTL_OK)
        status = time_rounds(&working, client, server, settings->dim, taken, &error);
    ectl_server_destroy(server);
    ectl_client_destroy(client);
    arena_release(&working);
    return library_ok(status, &error, why);
}

/* Adds a row to `rows` if that is a JSON list, and else prints it. */
static void report(const ectl_description *codec, timing taken, json_t *rows) {
    const double dense = (double)codec->dim * sizeof(float);
    const double pays_below =
        fmax(0, 8 * (dense - (double)taken.bytes) / (taken.encode + taken.aggregate));
    if (rows) {
        json_array_append_new(
            rows, json_pack("{ss ss ss sI sI sf sf sf sf}", "method", codec->method, "compressor",
                            codec->compressor, "isa", codec->isa, "dim", (json_int_t)codec->dim,
                            "message_bytes", (json_int_t)taken.bytes, "encode", taken.encode,
                            "aggregate", taken.aggregate, "streaming_pass", taken.stream,
                            "pays_below_bits_per_second", pays_below));
        return;
    }
    printf("%10zu %9s %6.1fx %9s %7.2f %9s %12s  %s with %s\n", (size_t)codec->dim,
           with_unit((double)taken.bytes, "B").text, dense / (double)taken.bytes,
           with_unit(taken.encode, "s").text, taken.encode / taken.stream,
           with_unit(taken.aggregate, "s").text,
           pays_below > 0 ? with_unit(pays_below, "bit/s").text : "never", codec->method,
           codec->compressor);
    fflush(stdout);
}

static bool run_case(const ectl_settings *settings, bool first, json_t *rows, failure *why) {
    ectl_description codec;
    ectl_error error;
    if (!library_ok(ectl_describe(settings, &codec, &error), &error, why))
        return false;
    if (first && !rows)
        printf("On %s, %u thread%s\n\n%10s %9s %7s %9s %7s %9s %12s  %s\n", codec.isa,
               settings->threads, settings->threads == 1 ? "" : "s", "entries", "message",
               "smaller", "encode", "passes", "aggregate", "pays below", "method");
    timing taken = {};
    if (!measure(settings, &taken, why))
        return false;
    report(&codec, taken, rows);
    return true;
}

static bool run_cases(ectl_settings settings, json_t *rows, failure *why) {
    static const uint64_t usual_dims[] = {10000, 1000000, 10000000};
    static const char *const usual_specs[] = {"topk:10%", "topk:1%", "topk:0.1%", "auto"};
    ectl_settings with_topk = settings;
    with_topk.dim = 1;
    with_topk.compressor = usual_specs[0];
    const bool takes_topk = ectl_describe(&with_topk, &(ectl_description){}, nullptr) == ECTL_OK;
    const size_t dims = settings.dim > 0 ? 1 : COUNT_OF(usual_dims);
    const size_t specs = settings.compressor || !takes_topk
                             ? 1
                             : COUNT_OF(usual_specs) - !ectl_is_auto(settings.method);
    for (size_t i = 0; i < dims * specs; i++) {
        if (dims > 1)
            settings.dim = usual_dims[i / specs];
        if (specs > 1)
            settings.compressor = usual_specs[i % specs];
        const uint64_t side = (uint64_t)sqrt((double)settings.dim);
        const uint64_t shapes[] = {side, side, settings.dim - side * side};
        const ectl_array arrays[] = {{"square", shapes, 2}, {"rest", shapes + 2, 1}};
        settings.arrays = arrays;
        settings.array_count = COUNT_OF(arrays);
        if (!run_case(&settings, i == 0, rows, why))
            return false;
    }
    return true;
}

bool bench_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given = {.options = bench_flags, .count = OPTIONS, .memory = memory};
    ectl_settings settings = ectl_default_settings();
    uint64_t threads = 1;
    if (!arguments_parse(&given, argc, argv, why) ||
        !argument_whole(&given, DIM, 1, ECTL_MAX_DIM, &settings.dim, why) ||
        !argument_whole(&given, THREADS, 1, ECTL_MAX_THREADS, &threads, why))
        return false;
    if (given.values[HELP]) {
        puts("Usage: econtrol bench [options]\n\nMeasures the codec's speed on this machine.\n\n"
             "Options, with their defaults:");
        arguments_print_help(&given);
        print_catalogue();
        return true;
    }
    settings.method = given.values[METHOD];
    settings.compressor = given.values[COMPRESSOR];
    settings.isa = given.values[ISA];
    settings.threads = (unsigned)threads;
    json_t *rows = given.values[JSON] ? json_array() : nullptr;
    if (!run_cases(settings, rows, why)) {
        json_decref(rows);
        return false;
    }
    if (rows)
        print_json(rows);
    else
        puts(
            "\npasses:     the time to encode, in streaming passes over g, e and h\n"
            "pays below: on a slower link, the bytes saved take longer than encode plus aggregate");
    return true;
}
