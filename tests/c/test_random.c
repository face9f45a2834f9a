#include <Random123/philox.h>

#include "kernels/kernels.h"
#include "support.h"

static void philox_agrees_with_random123(void **) {
    constexpr int BLOCKS = 3;
    constexpr int COUNTERS = 16;
    const ectl_stream stream = {0x0123456789abcdef, 0xfedcba9876543210};
    const uint64_t first_block =
        (UINT64_C(1) << 28) - 1; /* the counter carries into its next word */
    const philox4x32_key_t key = {{(uint32_t)stream.key, (uint32_t)(stream.key >> 32)}};
    for (size_t isa = 0; ectl_isa(isa); isa++) {
        uint32_t numbers[BLOCKS][2][4][COUNTERS];
        ectl_kernels_named(ectl_isa(isa))->draw(stream, first_block, BLOCKS, (uint32_t *)numbers);
        for (uint64_t i = 0; i < (size_t)BLOCKS * COUNTERS; i++) {
            const uint64_t number = first_block * COUNTERS + i;
            const philox4x32_ctr_t counter = {{(uint32_t)number, (uint32_t)(number >> 32),
                                               (uint32_t)stream.branch,
                                               (uint32_t)(stream.branch >> 32)}};
            const philox4x32_ctr_t expected = philox4x32_R(7, counter, key);
            for (size_t word = 0; word < 4; word++) {
                const uint32_t x = expected.v[word];
                assert_int_equal(numbers[i / COUNTERS][0][word][i % COUNTERS], x);
                assert_int_equal(numbers[i / COUNTERS][1][word][i % COUNTERS], x << 16 | x >> 16);
            }
        }
    }
}

static void our_powers_agree_with_libm(void **) {
    uint64_t seed = 1;
    for (size_t i = 0; i < 10000; i++) {
        const double x = exp2((double)(next_random(&seed) % 60000) / 300 - 100);
        const double exponent = (double)(next_random(&seed) % 3000 + 1) / 1000;
        assert_true(fabs(ectl_power(x, exponent) / pow(x, exponent) - 1) < 1e-11);
    }
}

/* Pearson's statistic, in standard deviations from what chance gives. */
static double surprise(const size_t *seen, const double *expected, size_t cells) {
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        sum += pow((double)seen[i] - expected[i], 2) / expected[i];
    return (sum - (double)(cells - 1)) / sqrt(2 * (double)(cells - 1));
}

static const float *next_mask(ectl_client *client, const float *ones, size_t dim) {
    return decode(encode(client, ones, dim));
}

static float *ones_of(size_t dim) {
    float *ones = scratch(dim * sizeof *ones);
    for (size_t i = 0; i < dim; i++)
        ones[i] = 1;
    return ones;
}

static void every_subset_is_as_likely(void **) {
    constexpr int DIM = 7;
    constexpr int SUBSETS = 35;
    constexpr int DRAWS = 7000;
    const float *ones = ones_of(DIM);
    const char *const specs[] = {"randk-biased:3", "randk-biased:4"};
    for (size_t s = 0; s < COUNT_OF(specs); s++) {
        ectl_settings settings = settings_for("compressed-sgd", specs[s], DIM);
        ectl_client *client = new_client(&settings, 0);
        size_t by_mask[1 << DIM] = {};
        for (size_t draw = 0; draw < DRAWS; draw++) {
            const float *kept = next_mask(client, ones, DIM);
            size_t mask = 0;
            for (size_t i = 0; i < DIM; i++)
                mask |= (size_t)kept[i] << i;
            by_mask[mask]++;
        }
        size_t seen[SUBSETS];
        double expected[SUBSETS];
        for (size_t mask = 0, cell = 0; mask < COUNT_OF(by_mask); mask++) {
            if ((size_t)__builtin_popcountll(mask) == 3 + s) {
                expected[cell] = (double)DRAWS / SUBSETS;
                seen[cell++] = by_mask[mask];
            }
        }
        assert_true(surprise(seen, expected, SUBSETS) < 3.5);
    }
}

/* Fixed shares for the leaves would give the right means, but too little spread. */
static void assert_hypergeometric(const char *spec, size_t keep) {
    constexpr int DIM = 1100;
    constexpr int PART = 512;
    constexpr int DRAWS = 4000;
    ectl_settings settings = settings_for("compressed-sgd", spec, DIM);
    ectl_client *client = new_client(&settings, 0);
    const float *ones = ones_of(DIM);
    const double share = (double)keep / DIM;
    size_t seen[DIM] = {};
    double expected[DIM];
    double squares = 0;
    for (size_t draw = 0; draw < DRAWS; draw++) {
        const float *kept = next_mask(client, ones, DIM);
        size_t counts[2] = {0, 0};
        for (size_t i = 0; i < DIM; i++) {
            counts[i < PART] += (size_t)kept[i];
            seen[i] += (size_t)(share < 0.5 ? kept[i] : 1 - kept[i]);
            expected[i] = DRAWS * fmin(share, 1 - share);
        }
        assert_int_equal(counts[0] + counts[1], keep);
        squares += pow((double)counts[1] - PART * share, 2);
    }
    const double variance = PART * share * (1 - share) * (DIM - PART) / (DIM - 1);
    assert_true(fabs(squares / DRAWS / variance - 1) < 0.08);
    assert_true(surprise(seen, expected, DIM) < 1);
}

static void leaves_get_what_draws_without_replacement_would(void **) {
    assert_hypergeometric("randk-biased:330", 330);
    assert_hypergeometric("randk-biased:880", 880);
}

static blob first_draw(uint64_t seed, uint32_t id) {
    ectl_settings settings = settings_for("compressed-sgd", "natural", 999);
    settings.seed = seed;
    return encode(new_client(&settings, id), new_vector(999, BELL, 0), 999);
}

static void seeds_and_clients_have_their_own_numbers(void **) {
    assert_same_blob(first_draw(5, 2), first_draw(5, 2));
    assert_memory_not_equal(decode(first_draw(5, 2)), decode(first_draw(6, 2)), 999);
    assert_memory_not_equal(decode(first_draw(5, 2)), decode(first_draw(5, 3)), 999);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(philox_agrees_with_random123),
        TEST(our_powers_agree_with_libm),
        TEST(every_subset_is_as_likely),
        TEST(leaves_get_what_draws_without_replacement_would),
        TEST(seeds_and_clients_have_their_own_numbers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
