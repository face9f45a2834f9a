#include <float.h>

#include "support.h"

constexpr int DIM = 9011;

/* Each pair without rollback and with it. */
static bool variant(size_t number, ectl_settings *settings) {
    *settings = settings_for(nullptr, nullptr, DIM);
    settings->rollback = number % 2;
    return choose_pair(number / 2, settings);
}

static ectl_status try_encode(ectl_client *client, const ectl_input *arrays, size_t count) {
    size_t size = ectl_client_message_bound(client);
    return ectl_client_encode(client, arrays, count, scratch(size), size, &size, &last_error);
}

static void assert_in_step(ectl_client *a, ectl_client *b, uint64_t seed) {
    assert_same_blob(client_state(a), client_state(b));
    const float *gradient = new_vector(DIM, BELL, seed);
    assert_same_blob(encode(a, gradient, DIM), encode(b, gradient, DIM));
}

static void an_unfit_gradient_changes_nothing(void **) {
    const struct {
        float value;
        ectl_status status;
        const char *words;
    } cases[] = {{NAN, ECTL_NOT_FINITE, "NaN at entry 9010 of array 0"},
                 {-INFINITY, ECTL_NOT_FINITE, "infinity at entry 9010"},
                 {FLT_MAX, ECTL_OVERFLOW, "past the limit"},
                 {ECTL_MAX_GRADIENT, ECTL_OVERFLOW, "past the limit"}};
    ectl_settings settings;
    for (size_t v = 0; variant(v, &settings); v++, release_everything(nullptr)) {
        ectl_client *troubled = new_client(&settings, 0);
        ectl_client *calm = new_client(&settings, 0);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            float *gradient = new_vector(DIM, BELL, 99);
            gradient[DIM - 1] = cases[i].value;
            ectl_client_confirm(troubled);
            assert_refused(try_encode(troubled, &(ectl_input){.data = gradient, .length = DIM}, 1),
                           cases[i].status, cases[i].words);
            assert_in_step(troubled, calm, i);
        }
    }
}

static void errors_name_the_array(void **) {
    const ectl_array arrays[] = {{"weight", (uint64_t[]){2, 3}, 2}, {"bias", (uint64_t[]){3}, 1}};
    ectl_settings settings = settings_for("econtrol", "topk:2", 0);
    settings.arrays = arrays;
    settings.array_count = 2;
    ectl_client *client = new_client(&settings, 0);
    const uint16_t halves[] = {0x3c00, 0x7c00, 0x7fc0};
    ectl_input gradient[] = {{.data = new_vector(6, BELL, 0), .length = 6},
                             {.data = halves, .length = 3, .dtype = ECTL_FP16}};
    assert_refused(try_encode(client, gradient, 2), ECTL_NOT_FINITE,
                   "infinity at entry 1 of array 'bias'");
    assert_refused(try_encode(client, gradient, 1), ECTL_BAD_ARGUMENT, "got 1 arrays");
    gradient[0].length = 5;
    assert_refused(try_encode(client, gradient, 2), ECTL_BAD_ARGUMENT,
                   "5 entries instead of 6 for array 'weight'");
    gradient[0] = (ectl_input){.length = 6};
    assert_refused(try_encode(client, gradient, 2), ECTL_BAD_ARGUMENT,
                   "no data for array 'weight'");
    gradient[0].frozen = true;
    size_t size;
    assert_refused(ectl_client_encode(client, gradient, 2, scratch(9), 9, &size, &last_error),
                   ECTL_BUFFER_TOO_SMALL, "and has 9");
    assert_int_equal(ectl_client_round(client), 0);
}

static void a_diverging_rule_stops_while_finite(void **) {
    ectl_settings settings = settings_for("econtrol", "topk:10%", 100);
    settings.eta = 1;
    ectl_client *client = new_client(&settings, 0);
    ectl_status status = ECTL_OK;
    for (uint64_t round = 0; status == ECTL_OK && round < 100000; round++)
        status = try_encode(client, &(ectl_input){new_vector(100, BELL, round), 100, 0, 0}, 1);
    assert_int_equal(status, ECTL_OVERFLOW);
    float e[100];
    float h[100];
    assert_ok(ectl_client_read(client, e, h, &last_error));
    for (size_t i = 0; i < 100; i++)
        assert_true(isfinite(e[i]) && isfinite(h[i]));
    blob saved = client_state(client);
    assert_ok(ectl_client_import(new_client(&settings, 0), saved.data, saved.size, &last_error));
    assert_ok(ectl_client_rescale(client, 1e-30, 1e-30, &last_error));
    encode(client, new_vector(100, BELL, 0), 100);
}

static void a_value_enlarged_past_the_limit_is_refused(void **) {
    constexpr int LONG = 1 << 22;
    const char *const specs[] = {"randk:1", "dither-biased", "dither-natural:1,norm=1",
                                 "topk-dither:50%,levels=1,norm=1"};
    float *gradient = scratch(LONG * sizeof *gradient);
    const float *zeros = memset(scratch(LONG * sizeof *zeros), 0, LONG * sizeof *zeros);
    for (size_t i = 0; i < LONG; i++)
        gradient[i] = ECTL_MAX_GRADIENT / 2;
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        ectl_settings settings = settings_for("compressed-sgd", specs[i], LONG);
        settings.rollback = i % 2;
        ectl_client *client = new_client(&settings, 0);
        encode(client, zeros, LONG);
        blob before = client_state(client);
        assert_refused(try_encode(client, &(ectl_input){.data = gradient, .length = LONG}, 1),
                       ECTL_OVERFLOW, "would enlarge");
        assert_same_blob(client_state(client), before);
        if (settings.rollback)
            assert_ok(ectl_client_rollback(client, &last_error));
    }
}

/* A round that can still be called off makes the next one screen its gradient. */
static void overflow_is_the_same_after_a_resume(void **) {
    constexpr int SHORT = 100;
    const char *const cases[][3] = {{"ec", "topk:1", "round-unbiased:4"},
                                    {"diana", "randk:1", "round-unbiased:200"}};
    float ones[SHORT];
    const float zeros[SHORT] = {};
    for (size_t i = 0; i < SHORT; i++)
        ones[i] = 1;
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        ectl_settings settings = settings_for(cases[i / 2][0], cases[i / 2][1], SHORT);
        settings.start = ECTL_START_AT_GRADIENT;
        settings.beta = 0;
        settings.rollback = true;
        ectl_client *steady = new_client(&settings, 0);
        encode(steady, ones, SHORT);
        encode(steady, zeros, SHORT);
        assert_ok(ectl_client_rescale(steady, 1e36, 1e36, &last_error));
        assert_ok(ectl_client_retune(steady, cases[i / 2][2], ECTL_DEFAULT, 0, &last_error));
        encode_arrays(steady, &(ectl_input){.length = SHORT, .frozen = true}, 1);

        settings.rollback = i % 2;
        ectl_client *resumed = new_client(&settings, 0);
        const blob saved = client_state(steady);
        assert_ok(ectl_client_import(resumed, saved.data, saved.size, &last_error));
        const blob message = encode(steady, zeros, SHORT);
        assert_same_blob(message, encode(resumed, zeros, SHORT));
        assert_memory_equal(decode(message), zeros, sizeof zeros);
        assert_same_blob(client_state(steady), client_state(resumed));
        assert_refused(try_encode(resumed, &(ectl_input){.data = zeros, .length = SHORT}, 1),
                       ECTL_OVERFLOW, "diverged");
    }
}

static void a_round_can_be_called_off(void **) {
    ectl_settings settings;
    for (size_t v = 1; variant(v, &settings); v += 2, release_everything(nullptr)) {
        ectl_client *wavering = new_client(&settings, 0);
        settings.rollback = false;
        ectl_client *steady = new_client(&settings, 0);
        for (uint64_t round = 0; round < 4; round++) {
            encode(wavering, new_vector(DIM, HEAVY_TAILS, round), DIM);
            client_state(wavering);
            float *unfit = new_vector(DIM, BELL, 0);
            unfit[DIM - 1] = NAN;
            assert_int_equal(try_encode(wavering, &(ectl_input){.data = unfit, .length = DIM}, 1),
                             ECTL_NOT_FINITE);
            assert_ok(ectl_client_rollback(wavering, &last_error));
            assert_refused(ectl_client_rollback(wavering, &last_error), ECTL_BAD_ARGUMENT,
                           "only once");
            assert_in_step(wavering, steady, round);
        }
        ectl_client_confirm(wavering);
        assert_refused(ectl_client_rollback(wavering, &last_error), ECTL_BAD_ARGUMENT, "confirmed");
        assert_refused(ectl_client_rollback(steady, &last_error), ECTL_BAD_ARGUMENT, "setting");
    }
}

static void resuming_equals_never_stopping(void **) {
    ectl_settings settings;
    for (size_t v = 0; variant(v, &settings); v++, release_everything(nullptr)) {
        ectl_client *unbroken = new_client(&settings, 3);
        for (uint64_t round = 0; round < 5; round++) {
            if (round == 3 && strcmp(settings.method, "sgd") != 0)
                assert_ok(ectl_client_retune(unbroken,
                                             v % 4 < 2 && strcmp(settings.method, "diana") != 0
                                                 ? "topk:77,values=q8"
                                                 : "randk:77",
                                             ECTL_DEFAULT, ECTL_DEFAULT, &last_error));
            settings.seed = round; /* the saved one must win */
            ectl_client *resumed = new_client(&settings, 3);
            for (size_t i = 0; i < round % 3; i++)
                encode(resumed, new_vector(DIM, LAYERS, i), DIM);
            blob saved = client_state(unbroken);
            assert_ok(ectl_client_import(resumed, saved.data, saved.size, &last_error));
            assert_in_step(unbroken, resumed, round);
            assert_same_blob(client_state(unbroken), client_state(resumed));
        }
    }
}

static void a_bad_state_changes_nothing(void **) {
    ectl_settings settings = settings_for("econtrol", "topk:2", 9);
    ectl_client *client = new_client(&settings, 0);
    blob fresh = client_state(client);
    encode(client, new_vector(9, BELL, 0), 9);
    blob before = client_state(client);
    for (size_t at = 0; at < fresh.size; at++) {
        blob cut = copy_blob((blob){fresh.data, at});
        assert_int_equal(ectl_client_import(client, cut.data, at, nullptr), ECTL_MALFORMED);
        blob damaged = copy_blob(fresh);
        damaged.data[at] ^= 0x10;
        assert_int_not_equal(ectl_client_import(client, damaged.data, damaged.size, nullptr),
                             ECTL_OK);
    }
    memset(fresh.data + fresh.size - 8, 0xff, 4);
    reseal(fresh.data, fresh.size);
    assert_refused(ectl_client_import(client, fresh.data, fresh.size, &last_error), ECTL_MALFORMED,
                   "NaN");
    blob other = client_state(new_client(&settings, 1));
    assert_refused(ectl_client_import(client, other.data, other.size, &last_error), ECTL_FOREIGN,
                   "client 1's");
    settings.compressor = "topk:3";
    other = client_state(new_client(&settings, 0));
    assert_refused(ectl_client_import(client, other.data, other.size, &last_error), ECTL_FOREIGN,
                   "other settings");
    assert_same_blob(client_state(client), before);
}

static float from_fp16(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    float magnitude = exponent ? ldexpf((float)(1024 + (bits & 1023)), exponent - 25)
                               : ldexpf((float)(bits & 1023), -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static void separate_arrays_equal_one_flat_one(void **) {
    constexpr int FIRST = 1001;
    constexpr int HALVES = 3003;
    ectl_settings settings;
    for (size_t v = 0; variant(v, &settings); v++, release_everything(nullptr)) {
        settings.isa = ectl_isa(v % 3);
        ectl_client *split = new_client(&settings, 0);
        ectl_client *whole = new_client(&settings, 0);
        for (uint64_t seed = 0, round = 0; round < 4; round++) {
            float *flat = new_vector(DIM, BELL, round);
            uint16_t *bf16 = scratch(HALVES * sizeof *bf16);
            uint16_t *fp16 = scratch(HALVES * sizeof *fp16);
            for (size_t i = 0; i < HALVES; i++) {
                memcpy(&bf16[i], (char *)&flat[FIRST + i] + 2, 2);
                memset(&flat[FIRST + i], 0, 2);
                fp16[i] = (uint16_t)(next_random(&seed) & 0xbfff);
                flat[FIRST + HALVES + i] = from_fp16(fp16[i]);
            }
            const size_t rest = FIRST + 2 * HALVES;
            const ectl_input arrays[] = {{.data = flat, .length = FIRST},
                                         {.length = 0},
                                         {.data = bf16, .length = HALVES, .dtype = ECTL_BF16},
                                         {.data = fp16, .length = HALVES, .dtype = ECTL_FP16},
                                         {.data = flat + rest, .length = DIM - rest}};
            assert_same_blob(encode_arrays(split, arrays, 5), encode(whole, flat, DIM));
        }
    }
}

typedef struct {
    float e[DIM];
    float h[DIM];
} snapshot;

static const snapshot *snapshot_of(const ectl_client *client) {
    snapshot *taken = scratch(sizeof *taken);
    assert_ok(ectl_client_read(client, taken->e, taken->h, &last_error));
    return taken;
}

static void a_frozen_array_stands_still(void **) {
    constexpr int FROZEN = 4001;
    ectl_settings settings;
    for (size_t v = 0; variant(v, &settings); v++, release_everything(nullptr)) {
        ectl_client *client = new_client(&settings, 0);
        for (uint64_t round = 0; round < 3; round++)
            encode(client, new_vector(DIM, HEAVY_TAILS, round), DIM);
        const snapshot *before = snapshot_of(client);
        const ectl_input arrays[] = {
            {.length = FROZEN, .frozen = true},
            {.data = new_vector(DIM - FROZEN, BELL, 3), .length = DIM - FROZEN}};
        const float *sent = decode(encode_arrays(client, arrays, 2));
        const snapshot *after = snapshot_of(client);
        for (size_t i = 0; i < FROZEN; i++)
            assert_true(sent[i] == 0);
        assert_memory_equal(after->e, before->e, FROZEN * sizeof(float));
        assert_memory_equal(after->h, before->h, FROZEN * sizeof(float));
    }
}

static void rescaling_multiplies_the_state(void **) {
    ectl_settings settings = settings_for("econtrol", "topk:5%", DIM);
    ectl_client *client = new_client(&settings, 0);
    for (uint64_t round = 0; round < 3; round++)
        encode(client, new_vector(DIM, BELL, round), DIM);
    const snapshot *before = snapshot_of(client);
    assert_refused(ectl_client_rescale(client, 1, 1e38, &last_error), ECTL_OVERFLOW, "overflow");
    assert_refused(ectl_client_rescale(client, NAN, 1, &last_error), ECTL_BAD_ARGUMENT, "finite");
    assert_ok(ectl_client_rescale(client, 3, 0.01, &last_error));
    const snapshot *after = snapshot_of(client);
    for (size_t i = 0; i < DIM; i++)
        assert_true(after->e[i] == 3 * before->e[i] && after->h[i] == 0.01F * before->h[i]);
}

static void decaying_state_never_stays_subnormal(void **) {
    ectl_settings settings = settings_for("ef21", "topk:100%", 8);
    settings.beta = 0.1;
    ectl_client *client = new_client(&settings, 0);
    encode(client, new_vector(8, BELL, 0), 8);
    const float zeros[8] = {};
    for (size_t round = 0; round < 1000; round++)
        encode(client, zeros, 8);
    float h[8];
    assert_ok(ectl_client_read(client, nullptr, h, &last_error));
    assert_memory_equal(h, zeros, sizeof h);
}

/* The stored e still holds the large entry that was sent, and the true one does not. */
static void rescaling_goes_by_the_true_state(void **) {
    ectl_settings settings = settings_for("ec", "topk:1", 2);
    for (int rollback = 0; rollback < 2; rollback++) {
        settings.rollback = rollback;
        ectl_client *client = new_client(&settings, 0);
        encode(client, (float[]){1e30F, 1}, 2);
        assert_refused(ectl_client_rescale(client, 1e37, 1, &last_error), ECTL_OVERFLOW, "rescal");
        assert_ok(ectl_client_rescale(client, 1e10, 1, &last_error));
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(rescaling_goes_by_the_true_state),
        TEST(an_unfit_gradient_changes_nothing),
        TEST(errors_name_the_array),
        TEST(a_diverging_rule_stops_while_finite),
        TEST(a_round_can_be_called_off),
        TEST(resuming_equals_never_stopping),
        TEST(a_bad_state_changes_nothing),
        TEST(separate_arrays_equal_one_flat_one),
        TEST(a_frozen_array_stands_still),
        TEST(rescaling_multiplies_the_state),
        TEST(decaying_state_never_stays_subnormal),
        TEST(overflow_is_the_same_after_a_resume),
        TEST(a_value_enlarged_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
