/*
 * Usage: test_same_bytes LONGEST SHARE SHARES [MOST_ROUNDS]. The GPU must give the CPU's messages,
 * directions and states, for vectors of up to that many entries. The runs are dealt out to the
 * shares, from 0.
 */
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
                                          "sign"};

static size_t share;
static size_t shares;
static size_t most_rounds;
static size_t runs;

static void try(ectl_settings settings, size_t dim, size_t rounds, bool troubles) {
    settings.dim = dim;
    settings.seed = runs;
    settings.rollback = runs / 2 % 2;
    settings.keep_client_estimators = runs % 3 == 0;
    settings.resync_period = troubles ? 3 : 0;
    settings.slices = dim > 1000 && runs % 5 == 0 ? 3 : 1;
    settings.slice = (uint32_t)runs % settings.slices;
    settings.downlink = runs % 7 < 2 ? "topk:20%,values=q2" : NULL;
    if (runs++ % shares == share)
        run_twins(settings, rounds < most_rounds ? rounds : most_rounds, troubles, runs);
}

static ectl_settings pair(const char *method, const char *compressor) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    return settings;
}

static bool runs_on_gpu(ectl_settings settings) {
    settings.device = "cuda:0";
    return ectl_describe(&settings, &(ectl_description){0}, NULL) == ECTL_OK;
}

int main(int argc, char **argv) {
    CHECK(argc == 4 || argc == 5);
    most_rounds = argc == 5 ? strtoull(argv[4], NULL, 10) : SIZE_MAX;
    const size_t longest = strtoull(argv[1], NULL, 10);
    share = strtoull(argv[2], NULL, 10);
    shares = strtoull(argv[3], NULL, 10);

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

    try(pair("econtrol", "topk:2%"), 9001, 150, true);
    try(pair("ec", "topk:3%,values=sign"), 9001, 150, false);
    try(pair("econtrol", "topk:1%"), longest, 3, false);
    try(pair("ec", "dither-natural:7"), longest, 2, false);
    printf("share %zu of %zu runs: the same bytes\n", share, runs);
    return 0;
}
