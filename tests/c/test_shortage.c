/* Each allocation fails in turn. The leak sanitizer checks that nothing is left behind. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/commands.h"
#include "heap.h"
#include "support.h"

static size_t refusals;

/* Whether a call that was denied something must be made again. Without a thread it carries on. */
static bool fell_short(ectl_status status) {
    const bool denied = heap.calls >= heap.failing_call && !heap.denied_a_thread;
    start_counting(0);
    assert_int_equal(status, denied ? ECTL_NO_MEMORY : ECTL_OK);
    if (denied)
        assert_non_null(strstr(last_error.message, "out of memory"));
    refusals += denied;
    return denied;
}

/* Repeats the call until it succeeds, and runs the next statement after each failure. */
#define WHILE_SHORT(call) for (size_t nth = 1; start_counting(nth), fell_short(call); nth++)

static void create_both(const ectl_settings *settings) {
    ectl_client *client;
    ectl_server *server;
    WHILE_SHORT (ectl_client_create(settings, 0, &client, &last_error))
        assert_null(client);
    WHILE_SHORT (ectl_server_create(settings, 2, &server, &last_error))
        assert_null(server);
    ectl_client_destroy(client);
    ectl_server_destroy(server);
}

static void any_client_and_server_can_be_created_at_last(void **) {
    const ectl_array arrays[] = {{"w", (const uint64_t[]){30, 40}, 2}, {"b", nullptr, 0}};
    ectl_settings settings = settings_for(nullptr, nullptr, 1201);
    size_t pair = 0;
    for (refusals = 0; choose_pair(pair, &settings); pair++) {
        ectl_settings varied = settings;
        varied.arrays = arrays;
        varied.array_count = pair % 2 * COUNT_OF(arrays);
        varied.rollback = varied.keep_client_estimators = pair % 3 == 0;
        varied.downlink = pair % 5 == 0 ? "topk:9%" : nullptr;
        create_both(&varied);
    }
    assert_true(refusals > 10 * pair);
}

static void a_team_that_is_denied_a_thread_gives_the_same_bytes(void **) {
    ectl_settings settings = settings_for("ec", "topk:1%", 3 << 19);
    settings.threads = 3;
    const float *gradient = new_vector(settings.dim, BELL, 0);
    const blob expected = encode(new_client(&settings, 0), gradient, settings.dim);
    size_t smaller_teams = 0;
    for (size_t nth = 1, calls = 1; nth <= calls; nth++) {
        ectl_client *client;
        start_counting(nth);
        const ectl_status status = ectl_client_create(&settings, 0, &client, &last_error);
        calls = heap.calls + (heap.calls >= nth);
        smaller_teams += heap.denied_a_thread;
        if (!fell_short(status))
            assert_same_blob(encode(client, gradient, settings.dim), expected);
        ectl_client_destroy(client);
    }
    assert_int_equal(smaller_teams, 2);
}

static void assert_client_is(const ectl_client *client, blob before) {
    assert_same_blob(client_state(client), before);
}

static void a_failed_change_of_compressor_changes_nothing(void **) {
    const ectl_settings settings = settings_for("econtrol", "topk:9,block=9000", 20000);
    ectl_client *client = new_client(&settings, 0);
    ectl_client *follower = new_client(&settings, 0);
    refusals = 0;
    for (size_t i = 0; ectl_compressor(i); i++) {
        encode(client, new_vector(settings.dim, BELL, i), settings.dim);
        blob before = client_state(client);
        WHILE_SHORT (ectl_client_retune(client, ectl_compressor(i)->example, 1, 1, &last_error))
            assert_client_is(client, before);
        const blob saved = client_state(client);
        before = client_state(follower);
        WHILE_SHORT (ectl_client_import(follower, saved.data, saved.size, &last_error))
            assert_client_is(follower, before);
        assert_client_is(follower, saved);
    }
    assert_true(refusals > 40);
}

/* With slices, a list that is longer than any before needs room. */
static void a_round_with_many_arrays_can_be_repeated(void **) {
    constexpr int DIM = 300;
    ectl_settings settings = settings_for("econtrol", "topk:9%", DIM);
    settings.slices = 2;
    settings.downlink = "topk:9%";
    ectl_client *client = new_client(&settings, 0);
    ectl_server *server = new_server(&settings, 1);
    ectl_server *relay = new_server(&settings, 1);
    float *values = new_vector(DIM, BELL, 0);
    ectl_input inputs[DIM];
    ectl_output outputs[DIM];
    for (size_t i = 0; i < DIM; i++) {
        inputs[i] = (ectl_input){.data = values + i, .length = 1};
        outputs[i] = (ectl_output){.data = values + i, .length = 1};
    }
    uint8_t up[8 * DIM];
    uint8_t down[8 * DIM];
    ectl_bytes message = {up, 0};
    const blob client_before = client_state(client);
    const blob server_before = server_state(server);
    refusals = 0;
    WHILE_SHORT (ectl_client_encode(client, inputs, DIM, up, sizeof up, &message.size, &last_error))
        assert_client_is(client, client_before);
    WHILE_SHORT (ectl_server_aggregate(server, &message, 1, outputs, DIM, &last_error))
        assert_same_blob(server_state(server), server_before);
    WHILE_SHORT (ectl_server_relay(relay, &message, 1, inputs, DIM, down, sizeof down, &(size_t){},
                                   &last_error))
        assert_same_blob(server_state(relay), server_before);
    assert_int_equal(refusals, 3);
}

static void play_round(ectl_hub *hub, ectl_node *node, uint32_t number, uint64_t dim) {
    const float *vector = new_vector(dim, BELL, number);
    WHILE_SHORT (ectl_hub_publish(hub, vector, &last_error))
        fail_msg("publishing allocates");
    const size_t size = ectl_hub_order_size(hub, number);
    uint8_t *order = scratch(size);
    WHILE_SHORT (ectl_hub_order(hub, number, order, size, nullptr, &last_error))
        assert_int_equal(ectl_hub_order_size(hub, number), size);
    WHILE_SHORT (ectl_node_follow(node, order, size, &last_error))
        fail_msg("following allocates");
    blob reply = {scratch(ectl_node_reply_bound(node)), ectl_node_reply_bound(node)};
    WHILE_SHORT (ectl_node_reply(node, vector, reply.data, reply.size, &reply.size, &last_error))
        fail_msg("replying allocates");
    float *at_hub = scratch(dim * sizeof(float));
    float *at_node = scratch(dim * sizeof(float));
    WHILE_SHORT (
        ectl_hub_receive(hub, number, reply.data, reply.size, at_hub, &(bool){}, &last_error)) {
        assert_ok(ectl_hub_read(hub, number, nullptr, at_hub, &last_error));
        assert_memory_equal(at_hub, at_node, dim * sizeof(float));
    }
    assert_ok(ectl_hub_read(hub, number, nullptr, at_hub, &last_error));
    assert_ok(ectl_node_read(node, nullptr, at_node, &last_error));
    assert_memory_equal(at_hub, at_node, dim * sizeof(float));
}

static void a_federation_stays_in_step(void **) {
    const char *const methods[] = {"auto", "econtrol"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const ectl_settings settings = settings_for(methods[i], "topk:5%", 2000);
        ectl_hub *hub;
        refusals = 0;
        WHILE_SHORT (ectl_hub_create(&settings, 1, &hub, &last_error))
            assert_null(hub);
        for (uint32_t number = 0; number < 3; number++) {
            ectl_node *node;
            WHILE_SHORT (ectl_node_create(&settings, &node, &last_error))
                assert_null(node);
            play_round(hub, node, number, settings.dim);
            ectl_node_destroy(node);
        }
        ectl_hub_destroy(hub);
        assert_true(refusals > 40);
    }
}

constexpr int NEVER_DENIED = 9;

[[noreturn]] static void train_and_exit(size_t nth, int output) {
    char *words[] = {"train", "synthetic:least-squares,d=4", "--clients=2", "--threads=2",
                     "--rounds=2"};
    dup2(output, STDERR_FILENO);
    dup2(output, STDOUT_FILENO);
    start_counting(nth);
    failure why = {EXIT_DONE, ""};
    const bool done = train_command(&(arena){}, COUNT_OF(words), words, &why);
    puts(heap.denied_a_thread ? "denied a thread" : why.message);
    fflush(stdout);
    _exit(done && heap.calls < nth ? NEVER_DENIED : why.exit_code);
}

static void the_command_says_so_and_exits_with_1(void **) {
    size_t nth = 1;
    for (int status = 0; WEXITSTATUS(status) != NEVER_DENIED; nth++) {
        FILE *output = tmpfile();
        if (!output)
            abort();
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0)
            train_and_exit(nth, fileno(output));
        assert_int_equal(waitpid(child, &status, 0), child);
        char said[4096] = "";
        assert_true(pread(fileno(output), said, sizeof said - 1, 0) > 0);
        fclose(output);
        const int expected = strstr(said, "out of memory")     ? EXIT_FAILED
                             : strstr(said, "denied a thread") ? EXIT_DONE
                                                               : NEVER_DENIED;
        if (!WIFEXITED(status) || WEXITSTATUS(status) != expected)
            fail_msg("allocation %zu, status %d: %s", nth, status, said);
    }
    assert_true(nth > 50);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(the_command_says_so_and_exits_with_1),
        TEST(any_client_and_server_can_be_created_at_last),
        TEST(a_team_that_is_denied_a_thread_gives_the_same_bytes),
        TEST(a_failed_change_of_compressor_changes_nothing),
        TEST(a_round_with_many_arrays_can_be_repeated),
        TEST(a_federation_stays_in_step),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
