/* Top-K against a full sort. */
#include <float.h>
#include <stdio.h>

#include "support.h"

typedef struct {
    float magnitude;
    uint32_t index;
} ranked;

static int by_rank(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    if (a->magnitude != b->magnitude)
        return a->magnitude > b->magnitude ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static const ranked *rank_entries(const float *values, size_t count) {
    ranked *order = scratch(count * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (ranked){fabsf(values[i]), (uint32_t)i};
    qsort(order, count, sizeof *order, by_rank);
    return order;
}

static void copy_largest(const float *values, const ranked *order, size_t keep, float *kept) {
    for (size_t i = 0; i < keep && order[i].magnitude >= FLT_MIN; i++)
        kept[order[i].index] = values[order[i].index];
}

static void check_every_isa(const char *spec, const float *values, const float *expected,
                            size_t dim, unsigned threads) {
    ectl_settings settings = settings_for("compressed-sgd", spec, dim);
    settings.threads = threads;
    for (size_t i = 0; (settings.isa = ectl_isa(i)); i++) {
        const float *kept = decode(encode(new_client(&settings, 0), values, dim));
        for (size_t j = 0; j < dim; j++)
            if (kept[j] != expected[j])
                fail_msg("%s of %zu on %s: entry %zu is %g, not %g", spec, dim, settings.isa, j,
                         (double)kept[j], (double)expected[j]);
    }
}

static void check_whole(size_t dim, const size_t *keeps, size_t count, unsigned threads) {
    for (pattern shape = 0; shape < PATTERNS; shape++) {
        const float *values = new_vector(dim, shape, dim);
        const ranked *order = rank_entries(values, dim);
        for (size_t i = 0; i < count; i++) {
            char spec[32];
            snprintf(spec, sizeof spec, "topk:%zu", keeps[i]);
            float *expected = scratch(dim * sizeof *expected);
            copy_largest(values, order, keeps[i] < dim ? keeps[i] : dim, expected);
            check_every_isa(spec, values, expected, dim, threads);
        }
        release_everything(nullptr);
    }
}

static void whole_vector_is_exact(void **) {
    const size_t dims[] = {1, 2, 15, 16, 17, 129, 1000, 8192, 8193, 70001};
    for (size_t i = 0; i < COUNT_OF(dims); i++) {
        size_t dim = dims[i];
        const size_t keeps[] = {1, 128, dim / 100 + 1, dim / 10 + 1, dim / 2 + 1, dim, dim + 5};
        check_whole(dim, keeps, COUNT_OF(keeps), 1);
    }
}

static void threads_are_exact(void **) {
    check_whole(1600003, (size_t[]){1600, 160000}, 2, 3);
}

static void blocks_are_exact(void **) {
    const size_t dim = 140003;
    const size_t blocks[] = {1, 10, 1000, 4096, 8193, 65536};
    for (pattern shape = 0; shape < PATTERNS; shape++) {
        const float *values = new_vector(dim, shape, 1);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            float *expected = scratch(dim * sizeof *expected);
            for (size_t at = 0; at < dim; at += blocks[i]) {
                size_t length = dim - at < blocks[i] ? dim - at : blocks[i];
                copy_largest(values + at, rank_entries(values + at, length),
                             (length * 3 + 99) / 100, expected + at);
            }
            char spec[32];
            snprintf(spec, sizeof spec, "topk:3%%,block=%zu", blocks[i]);
            check_every_isa(spec, values, expected, dim, 1);
        }
        release_everything(nullptr);
    }
}

/* Each input leaves the forecast prepared for another than the next. */
static void forecast_never_changes_the_result(void **) {
    const size_t dim = 50000;
    ectl_settings settings = settings_for("compressed-sgd", "topk:1%", dim);
    ectl_client *client = new_client(&settings, 0);
    uint64_t seed = 1;
    for (size_t round = 0; round < 60; round++) {
        const float *values = new_vector(dim, (pattern)(next_random(&seed) % PATTERNS), round);
        float *expected = scratch(dim * sizeof *expected);
        copy_largest(values, rank_entries(values, dim), dim / 100, expected);
        assert_memory_equal(decode(encode(client, values, dim)), expected, dim * sizeof(float));
    }
}

static double relative_error(const float *values, const float *decoded, size_t dim) {
    double error = 0;
    double norm = 0;
    for (size_t i = 0; i < dim; i++) {
        error += pow((double)decoded[i] - (double)values[i], 2);
        norm += pow(values[i], 2);
    }
    return norm > 0 ? error / norm : 0;
}

static void every_format_contracts_by_its_delta(void **) {
    const char *const formats[] = {"fp32", "bf16", "q8", "q4", "q2", "sign"};
    const char *const amounts[] = {"1", "2%", "50%", "100%", "90%,block=64"};
    const size_t dim = 3000;
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        for (size_t a = 0; a < COUNT_OF(amounts); a++) {
            char spec[48];
            snprintf(spec, sizeof spec, "topk:%s,values=%s", amounts[a], formats[f]);
            ectl_settings settings = settings_for("compressed-sgd", spec, dim);
            ectl_description description;
            assert_ok(ectl_describe(&settings, &description, &last_error));
            ectl_client *client = new_client(&settings, 0);
            for (pattern shape = 0; shape < NEAR_SUBNORMAL; shape++) {
                float *values = new_vector(dim, shape, 2);
                for (int spiked = 0; spiked < 2; spiked++, values[7] = 1e12F) {
                    double error = relative_error(values, decode(encode(client, values, dim)), dim);
                    if (error > 1 - description.delta + 1e-6)
                        fail_msg("%s on pattern %d: %g", spec, shape, error);
                }
            }
        }
    }
}

static void indices_cost_little_more_than_their_entropy(void **) {
    const size_t keeps[] = {1000, 1001, 1015, 4099};
    const size_t ratios[] = {10, 16, 17, 24, 33, 64, 100, 129, 257, 512, 513, 1000};
    const float *values = new_vector((size_t)4099 * 1000, BELL, 3);
    for (size_t k = 0; k < COUNT_OF(keeps); k++) {
        for (size_t r = 0; r < COUNT_OF(ratios); r++) {
            const size_t dim = keeps[k] * ratios[r];
            char spec[32];
            snprintf(spec, sizeof spec, "topk:%zu", keeps[k]);
            ectl_settings settings = settings_for("compressed-sgd", spec, dim);
            blob message = encode(new_client(&settings, 0), values, dim);
            double entropy = 0;
            for (size_t i = 0; i < keeps[k]; i++)
                entropy += log2((double)(dim - i) / (double)(i + 1));
            const size_t envelope = 48;
            double index_bits = 8 * (double)(message.size - envelope - 4 * keeps[k]);
            assert_true(index_bits >= entropy);
            assert_true(index_bits <= entropy + 0.6 * (double)keeps[k]);
        }
    }
}

static void any_range_decodes_on_its_own(void **) {
    const size_t dim = 60000;
    const char *const specs[] = {"none", "topk:20%,values=q4", "topk:1%", "topk:3", "topk:100%"};
    const pattern shapes[] = {BELL, LAYERS, ONE_CLUSTER, ZEROS};
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT_OF(specs) * COUNT_OF(shapes); i++) {
        ectl_settings settings = settings_for("compressed-sgd", specs[i % COUNT_OF(specs)], dim);
        const float *values = new_vector(dim, shapes[i / COUNT_OF(specs)], i);
        blob message = encode(new_client(&settings, 0), values, dim);
        const float *whole = decode(message);
        for (int trial = 0; trial < 40; trial++) {
            size_t begin = next_random(&seed) % dim;
            size_t length = next_random(&seed) % (dim - begin + 1) % 3000;
            float *part = scratch(length * sizeof *part);
            assert_ok(ectl_message_decode(message.data, message.size, begin, begin + length, part,
                                          &last_error));
            assert_memory_equal(part, whole + begin, length * sizeof *part);
        }
    }
}

/* Frozen arrays take no memory, so the vector can be long. */
static void indices_pass_32_bits(void **) {
    constexpr int ENDS = 5000;
    const uint64_t middle = (UINT64_C(1) << 32) + 12345;
    const float *first = new_vector(ENDS, BELL, 5);
    const float *last = new_vector(ENDS, BELL, 6);
    const ectl_input arrays[] = {{.data = first, .length = ENDS},
                                 {.length = middle, .frozen = true},
                                 {.data = last, .length = ENDS}};
    ectl_settings settings = settings_for("compressed-sgd", "topk:10000", middle + ENDS + ENDS);
    blob message = encode_arrays(new_client(&settings, 0), arrays, 3);
    float decoded[ENDS];
    assert_ok(ectl_message_decode(message.data, message.size, 0, ENDS, decoded, &last_error));
    assert_memory_equal(decoded, first, sizeof decoded);
    assert_ok(ectl_message_decode(message.data, message.size, middle + ENDS, settings.dim, decoded,
                                  &last_error));
    assert_memory_equal(decoded, last, sizeof decoded);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(whole_vector_is_exact),
        TEST(threads_are_exact),
        TEST(blocks_are_exact),
        TEST(forecast_never_changes_the_result),
        TEST(every_format_contracts_by_its_delta),
        TEST(indices_cost_little_more_than_their_entropy),
        TEST(any_range_decodes_on_its_own),
        TEST(indices_pass_32_bits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
