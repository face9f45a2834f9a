/*
 * The GPU must give the CPU's messages, directions and states.
 *
 * Usage: test_same_bytes [-f FEWEST] [-m MOST] [-s SHARE] [-n SHARES] [-r MOST_ROUNDS] [-l]
 * It takes the runs with that many entries, which are dealt out to the shares, from 0. With -l, it
 * takes only those with arrays of real shapes, which are lowrank's.
 */
#include <unistd.h>

#include "pairs.h"
#include "twins.h"

static const char *const METHODS[] = {"econtrol", "ec", "compressed-sgd", "ef21"};
static const char *const COMPRESSORS[] = {"none",
                                          "topk:1%",
                                          "topk:1",
                                          "topk:100%",
                                          "topk:0.3%,values=bf16",
                                          "topk:3%,values=sign",
                                          "topk:11%,values=q2",
                                          "topk:50%,values=q4",
                                          "topk:129,values=q8",
                                          "topk:7%,values=q2,block=1000",
                                          "topk:3,block=33",
                                          "topk:3%,block=4096",
                                          "topk:100,values=q8,block=9000",
                                          "natural",
                                          "round-unbiased:1.1",
                                          "round-biased:3",
                                          "dither-natural:9",
                                          "dither-exp:60,base=1.3,norm=2.5",
                                          "dither-exp:3,base=4,norm=inf",
                                          "round-int:300",
                                          "dither-biased",
                                          "sign",
                                          "lowrank:5%"};

#define SHAPED(name, ...)                                                                          \
    {name, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__}))}

/* Sides just past a panel's, a patch's and a vector's; one row, one column, and no entries. */
static const struct {
    size_t dim; /* roughly */
    ectl_array arrays[ARRAYS];
} MODELS[] = {
    {4000,
     {SHAPED("a", 33, 47), SHAPED("b", 1), SHAPED("c", 6, 3, 5, 5), SHAPED("d", 0, 4),
      SHAPED("e", 1030), SHAPED("f", 130, 7)}},
    {20000,
     {SHAPED("a", 65, 129), SHAPED("b", 17, 1), SHAPED("c", 16, 16, 3, 3), SHAPED("d", 2, 1025),
      SHAPED("e", 1100, 3), SHAPED("f", 70, 50)}},
    {230000,
     {SHAPED("a", 257, 301), SHAPED("b", 257), SHAPED("c", 64, 32, 3, 3), SHAPED("d", 1030, 64),
      SHAPED("e", 10, 784), SHAPED("f", 256, 256)}},
    {7000000,
     {SHAPED("a", 2304, 768), SHAPED("b", 2304), SHAPED("c", 512, 512, 3, 3),
      SHAPED("d", 5027, 384), SHAPED("e", 64, 3, 7, 7), SHAPED("f", 1000, 513)}},
};

static size_t fewest;
static size_t longest = 530001;
static size_t share;
static size_t shares = 1;
static size_t most_rounds = SIZE_MAX;
static bool only_shaped;
static size_t runs;

static bool runs_on_gpu(ectl_settings settings) {
    settings.device = "cuda:0";
    return ectl_describe(&settings, &(ectl_description){}, nullptr) == ECTL_OK;
}

static void try(ectl_settings settings, size_t dim, size_t rounds, bool troubles) {
    settings.dim = settings.arrays ? 0 : dim;
    settings.seed = runs;
    settings.rollback = runs / 2 % 2;
    settings.keep_client_estimators = runs % 3 == 0;
    settings.resync_period = troubles ? 3 : 0;
    settings.downlink = runs % 7 >= 2     ? nullptr
                        : settings.arrays ? "lowrank:4%"
                                          : "topk:20%,values=q2";
    settings.slices = runs % 5 == 0 ? 3 : 1;
    if (!runs_on_gpu(settings))
        settings.slices = 1;
    settings.slice = (uint32_t)runs % settings.slices;
    const bool wanted = dim >= fewest && dim <= longest && (settings.arrays || !only_shaped);
    if (runs++ % shares == share && wanted)
        run_twins(settings, rounds < most_rounds ? rounds : most_rounds, troubles, runs);
}

static ectl_settings pair(const char *method, const char *compressor) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    return settings;
}

static void try_model(size_t model, const char *method, const char *compressor, size_t rounds,
                      bool troubles) {
    ectl_settings settings = pair(method, compressor);
    settings.arrays = MODELS[model].arrays;
    settings.array_count = ARRAYS;
    try(settings, MODELS[model].dim, rounds, troubles);
}

/* On the emulator, their levels are read in turns, and then do not fit even for one panel. */
static void try_deep_sums() {
    static const uint64_t shape[] = {600, 64};
    const ectl_array arrays[ARRAYS] = {{"a", shape, 2},   {"b", nullptr, 0}, {"c", nullptr, 0},
                                       {"d", nullptr, 0}, {"e", nullptr, 0}, {"f", nullptr, 0}};
    ectl_settings settings = pair("neolithic", "lowrank:0.1%");
    settings.arrays = arrays;
    settings.array_count = ARRAYS;
    for (settings.repeats = 10; settings.repeats <= 60; settings.repeats += 50)
        try(settings, shape[0] * shape[1], 1, false);
}

static void try_models() {
    const char *const others[] = {"ec", "econtrol", "neolithic", "ef21-sgdm", "compressed-sgd"};
    for (size_t i = 0; i < 2 * COUNT_OF(others); i++)
        try_model(i == 0, others[i / 2], i % 2 ? "lowrank:3%" : "lowrank:20%", 12, true);
    for (size_t m = 0; m < COUNT_OF(MODELS) && MODELS[m].dim <= longest; m++) {
        const size_t rounds =
            MODELS[m].dim <= 20000 || MODELS[m].dim * 10 <= longest ? PATTERNS : 2;
        try_model(m, "auto", "auto", rounds, false);
        try_model(m, "ec", "lowrank:0.2%", rounds, false);
        try_model(m, "econtrol", "lowrank:15%", 2, false);
    }
}

static void read_options(int argc, char **argv) {
    const char letters[] = "fmsnr";
    size_t *const numbers[] = {&fewest, &longest, &share, &shares, &most_rounds};
    for (int letter; (letter = getopt(argc, argv, "f:m:s:n:r:l")) != -1;) {
        CHECK(letter != '?');
        if (letter == 'l')
            only_shaped = true;
        else
            *numbers[strchr(letters, letter) - letters] = strtoull(optarg, nullptr, 10);
    }
    CHECK(optind == argc && share < shares);
}

int main(int argc, char **argv) {
    read_options(argc, argv);
    const size_t dims[] = {1, 47, 512, 4097, 20011, 600001, 3000017};
    for (size_t d = 0; d < COUNT_OF(dims) && dims[d] <= longest; d++)
        for (size_t c = 0; c < COUNT_OF(COMPRESSORS); c++)
            for (size_t m = 0; m < 2; m++)
                try(pair(METHODS[(2 * (c + d) + m) % COUNT_OF(METHODS)], COMPRESSORS[c]), dims[d],
                    PATTERNS, false);

    ectl_settings settings = ectl_default_settings();
    settings.dim = 1111;
    for (size_t number = 0; choose_pair(number, &settings); number++)
        if (runs_on_gpu(settings))
            try(settings, number % 4 ? 1111 : 5003, 12, true);

    try_models();
    try_deep_sums();
    try(pair("econtrol", "topk:2%"), 9001, 150, true);
    try(pair("ec", "topk:3%,values=sign"), 9001, 150, false);
    try(pair("econtrol", "topk:1%"), longest, 3, false);
    try(pair("ec", "dither-natural:7"), longest, 2, false);
    printf("share %zu of %zu runs: the same bytes\n", share, runs);
    return 0;
}
