#include "support.h"

constexpr int CLIENTS = 3;
constexpr int DIM = 301;

typedef struct {
    ectl_settings settings;
    ectl_client *clients[CLIENTS];
    ectl_server *server;
    blob messages[CLIENTS];
    float direction[DIM];
    uint64_t seed;
} group;

static group *new_group(ectl_settings settings) {
    group *made = scratch(sizeof *made);
    made->settings = settings;
    made->server = new_server(&settings, CLIENTS);
    for (uint32_t i = 0; i < CLIENTS; i++)
        made->clients[i] = new_client(&settings, i);
    return made;
}

static void encode_first(group *g, size_t present) {
    for (size_t i = 0; i < present; i++)
        g->messages[i] = encode(g->clients[i], new_vector(DIM, BELL, ++g->seed), DIM);
}

static void play_round(group *g, size_t present) {
    encode_first(g, present);
    assert_ok(try_aggregate(g->server, g->messages, present, g->direction, DIM));
}

static void assert_mean_of_clients(const group *g, const double *weights) {
    float mean[DIM];
    assert_ok(ectl_server_read(g->server, mean, &last_error));
    float h[CLIENTS][DIM];
    for (size_t i = 0; i < CLIENTS; i++)
        assert_ok(ectl_client_read(g->clients[i], nullptr, h[i], &last_error));
    for (size_t j = 0; j < DIM; j++) {
        double expected = 0;
        for (size_t i = 0; i < CLIENTS; i++)
            expected += weights[i] * (double)h[i][j];
        assert_true(fabs((double)mean[j] - expected) < 1e-5);
    }
}

static const double equal[CLIENTS] = {1.0 / 3, 1.0 / 3, 1.0 / 3};

static void the_order_of_arrival_does_not_matter(void **) {
    group *g = new_group(settings_for("econtrol", "topk:50%", DIM));
    ectl_server *other = new_server(&g->settings, CLIENTS);
    for (size_t round = 0; round < 4; round++) {
        play_round(g, CLIENTS);
        const blob shuffled[] = {g->messages[2], g->messages[0], g->messages[1]};
        float direction[DIM];
        assert_ok(try_aggregate(other, shuffled, CLIENTS, direction, DIM));
        assert_memory_equal(direction, g->direction, sizeof direction);
    }
}

static void assert_round_refused(group *g, blob last, ectl_status status, const char *words) {
    blob before = server_state(g->server);
    float direction[DIM] = {};
    const blob messages[] = {g->messages[0], last};
    assert_refused(try_aggregate(g->server, messages, 2, direction, DIM), status, words);
    assert_same_blob(server_state(g->server), before);
    assert_memory_equal(direction, scratch(sizeof direction), sizeof direction);
}

static void messages_out_of_turn_are_refused(void **) {
    group *g = new_group(settings_for("econtrol", "topk:10%", DIM));
    play_round(g, CLIENTS);
    blob old = g->messages[1];
    encode_first(g, CLIENTS);
    assert_round_refused(g, old, ECTL_OUT_OF_ORDER, "message 1: client 1 sent its round 0");
    assert_round_refused(g, g->messages[0], ECTL_OUT_OF_ORDER, "client 0 is repeated");
    assert_round_refused(g, encode(g->clients[2], g->direction, DIM), ECTL_OUT_OF_ORDER, "missing");
    assert_refused(try_aggregate(g->server, g->messages, 0, g->direction, DIM), ECTL_BAD_ARGUMENT,
                   "at least one");
    assert_ok(try_aggregate(g->server, g->messages, CLIENTS, g->direction, DIM));
}

static blob first_message(ectl_settings settings, uint32_t id) {
    return encode(new_client(&settings, id), new_vector(settings.dim, BELL, 0), settings.dim);
}

static void foreign_messages_are_refused(void **) {
    group *g = new_group(settings_for("ec", "topk:10%", DIM));
    encode_first(g, 2);
    const ectl_status foreign = ECTL_FOREIGN;
    assert_round_refused(g, first_message(settings_for("ef21", "topk:10%", DIM), 1), foreign,
                         "other settings");
    assert_round_refused(g, first_message(settings_for("ec", "topk:1%", DIM), 1), foreign,
                         "other settings");
    assert_round_refused(g, first_message(settings_for("ec", "topk:10%", 300), 1), foreign,
                         "300 entries, not 301");
    assert_round_refused(g, first_message(g->settings, CLIENTS), foreign, "from client 3");
    ectl_settings named = g->settings;
    named.arrays = &(ectl_array){"w", (uint64_t[]){7, 43}, 2};
    named.array_count = 1;
    assert_round_refused(g, first_message(named, 1), foreign, "other settings");
    g->messages[1].data[4] = 2;
    assert_round_refused(g, g->messages[1], foreign, "format version 2");
    assert_round_refused(g, (blob){(uint8_t *)"GET / HTTP/1.1", 14}, ECTL_MALFORMED,
                         "not an econtrol message");
}

static void assert_damage_is_refused(ectl_settings settings) {
    group *g = new_group(settings);
    encode_first(g, 2);
    const blob whole = g->messages[1];
    assert_round_refused(g, (blob){whole.data, 0}, ECTL_MALFORMED, "empty");
    for (size_t size = 1; size < whole.size; size++)
        assert_round_refused(g, copy_blob((blob){whole.data, size}), ECTL_MALFORMED, "truncated");
    for (size_t bit = 0; bit < 8 * whole.size; bit++) {
        blob damaged = copy_blob(whole);
        damaged.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_round_refused(g, damaged, bit / 8 == 4 ? ECTL_FOREIGN : ECTL_MALFORMED, "message 1");
    }
}

static void every_cut_and_every_flipped_bit_is_refused(void **) {
    const char *const specs[] = {"topk:10%,values=q4", "randk:20", "natural", "sign",
                                 "topk-dither:9"};
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        assert_damage_is_refused(settings_for("ec", specs[i], DIM));
    assert_damage_is_refused(settings_for("neolithic", "topk:3", DIM));
}

/* With a valid checksum, only the checks of the content stand between a message and the state. */
static void resealed_damage_never_harms(void **) {
    const char *const specs[] = {"topk:45%",
                                 "topk:5%,values=q2",
                                 "topk:1,values=bf16",
                                 "none",
                                 "randk:30%",
                                 "round-unbiased:1.1",
                                 "natural",
                                 "sign",
                                 "round-int:9",
                                 "round-int:1e9",
                                 "topk-dither:5%"};
    constexpr int TRIALS = 3000;
    size_t refused = 0;
    uint64_t seed = 7;
    for (size_t s = 0; s < COUNT_OF(specs); s++, release_everything(nullptr)) {
        group *g = new_group(settings_for(s % 2 ? "ec-double" : "econtrol", specs[s], DIM));
        play_round(g, CLIENTS);
        blob before = server_state(g->server);
        encode_first(g, 1);
        for (size_t trial = 0; trial < TRIALS; trial++) {
            blob damaged = copy_blob(g->messages[0]);
            for (size_t flips = 0; flips <= trial % 3; flips++) {
                size_t at = next_random(&seed) % (trial % 2 ? damaged.size : 40);
                at = trial % 4 ? damaged.size - 1 - at : (30 + at) % damaged.size;
                damaged.data[at] ^= (uint8_t)(1 << next_random(&seed) % 8);
            }
            reseal(damaged.data, damaged.size);
            if (try_aggregate(g->server, &damaged, 1, g->direction, DIM) != ECTL_OK) {
                refused++;
                assert_same_blob(server_state(g->server), before);
                continue;
            }
            for (size_t i = 0; i < DIM; i++)
                assert_true(isfinite(g->direction[i]));
            assert_ok(ectl_server_import(g->server, before.data, before.size, &last_error));
        }
    }
    assert_in_range(refused, TRIALS, TRIALS * (COUNT_OF(specs) - 1));
}

static void huge_messages_cannot_overflow_the_server(void **) {
    ectl_settings settings = settings_for("ef21", "topk:1", 1);
    ectl_server *server = new_server(&settings, 1);
    blob message = first_message(settings, 0);
    memcpy(message.data + 44, &(float){NAN}, sizeof(float));
    reseal(message.data, message.size);
    float direction = 0;
    assert_refused(try_aggregate(server, &message, 1, &direction, 1), ECTL_MALFORMED, "NaN");
    memcpy(message.data + 44, &(float){0x1p122F}, sizeof(float));
    ectl_status status = ECTL_OK;
    for (uint8_t round = 0; round < 100 && status == ECTL_OK; round++) {
        message.data[14] = round;
        reseal(message.data, message.size);
        status = try_aggregate(server, &message, 1, &direction, 1);
    }
    assert_int_equal(status, ECTL_OVERFLOW);
    assert_true(isfinite(direction));
}

static void clients_may_retune_on_their_own(void **) {
    group *g = new_group(settings_for("econtrol", "topk:10%", DIM));
    play_round(g, CLIENTS);
    play_round(g, CLIENTS);
    assert_ok(ectl_client_retune(g->clients[1], "topk:7", ECTL_DEFAULT, 0.25, &last_error));
    for (size_t round = 0; round < 5; round++)
        play_round(g, CLIENTS);
    ectl_message_info info;
    assert_ok(ectl_message_inspect(g->messages[1].data, g->messages[1].size, &info, &last_error));
    assert_true(info.entries == 7 && info.beta == 0.25 && info.round == 6 && info.client == 1);
    assert_mean_of_clients(g, equal);

    g = new_group(settings_for("ec", "topk:10%", DIM));
    assert_refused(ectl_client_retune(g->clients[0], nullptr, 1, 0.5, &last_error),
                   ECTL_BAD_ARGUMENT, "without an estimator");
}

static void kept_estimators_allow_new_weights_and_new_clients(void **) {
    const double weights[CLIENTS] = {0.5, 0.125, 0.375};
    ectl_settings settings = settings_for("econtrol", "topk:10%", DIM);
    group *g = new_group(settings);
    play_round(g, CLIENTS);
    assert_refused(ectl_server_set_weights(g->server, weights, &last_error), ECTL_BAD_ARGUMENT,
                   "keep_client_estimators");
    assert_refused(ectl_server_reset_client(g->server, 1, &last_error), ECTL_BAD_ARGUMENT,
                   "keep_client_estimators");

    settings.keep_client_estimators = true;
    settings.resync_period = 7;
    g = new_group(settings);
    for (size_t round = 0; round < 10; round++)
        play_round(g, 1 + round % CLIENTS);
    assert_refused(ectl_server_set_weights(g->server, (double[]){1, -1, 1}, &last_error),
                   ECTL_BAD_ARGUMENT, "client 1 has -1");
    assert_ok(ectl_server_set_weights(g->server, (double[]){4, 1, 3}, &last_error));
    assert_mean_of_clients(g, weights);
    assert_ok(ectl_server_reset_client(g->server, 1, &last_error));
    g->clients[1] = new_client(&settings, 1);
    for (size_t round = 0; round < 40; round++) {
        assert_mean_of_clients(g, weights);
        play_round(g, CLIENTS - round % 2);
    }
    assert_ok(ectl_server_set_weights(g->server, (double[]){1, 0, 1}, &last_error));
    play_round(g, CLIENTS);
    assert_mean_of_clients(g, (double[]){0.5, 0, 0.5});
}

/* The last client is silent for a while: from the start, or, with kept estimators, after a round.
 */
static void a_silent_client_does_not_hold_up_resynchronising(void **) {
    for (int kept = 0; kept < 2; kept++) {
        ectl_settings settings = settings_for("ef21", "topk:50%", DIM);
        settings.resync_period = 9;
        settings.keep_client_estimators = kept;
        group *g = new_group(settings);
        play_round(g, kept ? CLIENTS : CLIENTS - 1);
        for (size_t present = CLIENTS - 1; present <= CLIENTS; present++) {
            float *spike = new_vector(DIM, BELL, 0);
            spike[5] = 1e12F;
            blob message = encode(g->clients[0], spike, DIM);
            assert_ok(try_aggregate(g->server, &message, 1, g->direction, DIM));
            for (size_t round = 0; round < 50; round++)
                play_round(g, present);
            assert_mean_of_clients(g, equal);
        }
    }
}

static void every_pair_keeps_both_sides_together(void **) {
    ectl_settings settings = settings_for(nullptr, nullptr, DIM);
    for (size_t v = 0; choose_pair(v / 2, &settings); v++, release_everything(nullptr)) {
        settings.keep_client_estimators = v % 2;
        settings.resync_period = v % 4 < 2 ? 3 : 0;
        group *g = new_group(settings);
        for (size_t round = 0; round < 8; round++) {
            play_round(g, CLIENTS - round % 3);
            assert_mean_of_clients(g, equal);
        }
    }
}

static void rescaling_keeps_both_sides_together(void **) {
    ectl_settings settings = settings_for("econtrol", "topk:10%", DIM);
    settings.resync_period = 5;
    group *g = new_group(settings);
    for (size_t round = 0; round < 30; round++) {
        play_round(g, CLIENTS - round % 2);
        if (round % 10 == 4) {
            assert_ok(ectl_server_rescale(g->server, 1, 0.3, &last_error));
            for (size_t i = 0; i < CLIENTS; i++)
                assert_ok(ectl_client_rescale(g->clients[i], 0.3, 0.3, &last_error));
        }
        assert_mean_of_clients(g, equal);
    }
}

static void resuming_equals_never_stopping(void **) {
    for (size_t variant = 0; variant < 3; variant++) {
        ectl_settings settings = settings_for(variant ? "econtrol" : "ec", "topk:10%", DIM);
        settings.keep_client_estimators = variant == 2;
        settings.resync_period = 4;
        group *g = new_group(settings);
        assert_ok(ectl_server_set_weights(g->server, (double[]){4, 1, 3}, &last_error));
        ectl_server *resumed = new_server(&settings, CLIENTS);
        blob first = server_state(g->server);
        for (size_t round = 0; round < 12; round++) {
            blob saved = server_state(g->server);
            assert_ok(ectl_server_import(resumed, first.data, first.size, &last_error));
            assert_ok(ectl_server_import(resumed, saved.data, saved.size, &last_error));
            size_t present = round < 3 ? CLIENTS : 1 + round % CLIENTS;
            play_round(g, present);
            float direction[DIM];
            assert_ok(try_aggregate(resumed, g->messages, present, direction, DIM));
            assert_memory_equal(direction, g->direction, sizeof direction);
            assert_same_blob(server_state(resumed), server_state(g->server));
        }
        assert_refused(ectl_server_import(resumed, first.data, first.size - 1, &last_error),
                       ECTL_MALFORMED, "truncated");
        assert_refused(
            ectl_server_import(new_server(&settings, 2), first.data, first.size, &last_error),
            ECTL_FOREIGN, "other settings");
    }
}

/* Every other time the second array is not aligned, and the third is empty. */
static void a_multiple_is_added_to_any_arrays(void **) {
    constexpr int LENGTH = 9001;
    constexpr int CUT = 700;
    const char *const pairs[][2] = {{"ec", "topk:9%"}, {"ec", "natural"}, {"econtrol", "randk:5%"}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        const ectl_settings settings = settings_for(pairs[i / 2][0], pairs[i / 2][1], LENGTH);
        const blob message = encode(new_client(&settings, 0), new_vector(LENGTH, BELL, i), LENGTH);
        const size_t rest = (LENGTH - CUT) * sizeof(float);
        float *first = new_vector(CUT, ZEROS, 0);
        char *second = (char *)memset(scratch(rest + i % 2), 0, rest + i % 2) + i % 2;
        const ectl_output arrays[] = {
            {first, CUT, ECTL_FP32}, {second, LENGTH - CUT, ECTL_FP32}, {}};
        assert_ok(ectl_message_add(message.data, message.size, 1, arrays, 3, &last_error));
        assert_ok(ectl_server_apply(new_server(&settings, 1),
                                    &(ectl_bytes){message.data, message.size}, 1, -2, arrays, 3,
                                    &last_error));
        const float *expected = decode(message);
        const float *found = memcpy(scratch(rest), second, rest);
        for (size_t j = 0; j < LENGTH; j++)
            assert_true((j < CUT ? first[j] : found[j - CUT]) == -expected[j]);
        assert_refused(ectl_message_add(message.data, message.size, 1, arrays, 1, &last_error),
                       ECTL_BAD_ARGUMENT, "got 700 entries");
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(the_order_of_arrival_does_not_matter),
        TEST(messages_out_of_turn_are_refused),
        TEST(foreign_messages_are_refused),
        TEST(every_cut_and_every_flipped_bit_is_refused),
        TEST(resealed_damage_never_harms),
        TEST(huge_messages_cannot_overflow_the_server),
        TEST(clients_may_retune_on_their_own),
        TEST(kept_estimators_allow_new_weights_and_new_clients),
        TEST(a_silent_client_does_not_hold_up_resynchronising),
        TEST(every_pair_keeps_both_sides_together),
        TEST(rescaling_keeps_both_sides_together),
        TEST(a_multiple_is_added_to_any_arrays),
        TEST(resuming_equals_never_stopping),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
