/* Every path that shares its work among threads. ThreadSanitizer runs this too. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

constexpr int ROWS = 1025;
constexpr int COLUMNS = 1025;
constexpr int DIM = ROWS * COLUMNS;
constexpr int CLIENTS = 2;

typedef struct {
    ectl_client *clients[CLIENTS];
    ectl_server *server;
} group;

static group new_group(const char *compressor, unsigned threads) {
    ectl_settings settings = settings_for("econtrol", compressor, DIM);
    settings.arrays = &(ectl_array){"w", (const uint64_t[]){ROWS, COLUMNS}, 2};
    settings.array_count = 1;
    settings.threads = threads;
    settings.start = ECTL_START_AT_ZERO;
    return (group){{new_client(&settings, 0), new_client(&settings, 1)},
                   new_server(&settings, CLIENTS)};
}

/* Gives the direction. */
static blob play_round(group all, const float *gradient) {
    const blob messages[] = {encode(all.clients[0], gradient, DIM),
                             encode(all.clients[1], gradient, DIM)};
    float *direction = scratch(sizeof(float[DIM]));
    assert_ok(try_aggregate(all.server, messages, CLIENTS, direction, DIM));
    return (blob){(uint8_t *)direction, sizeof(float[DIM])};
}

static void assert_goes_on_alike(const char *compressor) {
    const float *gradient = new_vector(DIM, BELL, 0);
    const group all = new_group(compressor, 2);
    play_round(all, gradient);
    const blob saved = client_state(all.clients[0]);
    const blob message = encode(all.clients[0], gradient, DIM);
    assert_ok(ectl_client_import(all.clients[0], saved.data, saved.size, &last_error));
    assert_same_blob(encode(all.clients[0], gradient, DIM), message);
    const blob kept = server_state(all.server);
    assert_ok(ectl_server_import(all.server, kept.data, kept.size, &last_error));
    release_everything(nullptr);
}

static void a_state_that_threads_save_and_load_goes_on_alike(void **) {
    for (size_t i = 0; ectl_compressor(i); i++)
        assert_goes_on_alike(ectl_compressor(i)->example);
    assert_goes_on_alike("topk:7%,block=1000");
    assert_goes_on_alike("topk:50%,values=q4");
    assert_goes_on_alike("topk:10%");
}

/* Threads share the sample of a vector this long. It misses the cluster, so they count instead. */
static void threads_find_a_cluster_that_the_forecast_missed(void **) {
    ectl_settings settings = settings_for("compressed-sgd", "topk:10", 1 << 22);
    float *gradient = scratch(settings.dim * sizeof *gradient);
    fill_vector(gradient, 10000, BELL, 0);
    memset(gradient + 5000, 0, sizeof(float[100])); /* where the sample is taken */
    settings.threads = 1;
    const blob expected = encode(new_client(&settings, 0), gradient, settings.dim);
    settings.threads = 3;
    assert_same_blob(encode(new_client(&settings, 0), gradient, settings.dim), expected);
}

typedef struct {
    ectl_client *client;
    const float *gradient;
    blob message;
} errand;

static void *run_errand(void *context) {
    errand *own = context;
    ectl_client_encode(own->client, &(ectl_input){.data = own->gradient, .length = DIM}, 1,
                       own->message.data, own->message.size, &own->message.size, nullptr);
    return nullptr;
}

static void handles_work_side_by_side(void **) {
    const float *gradient = new_vector(DIM, BELL, 0);
    const group alone = new_group("topk:1%", 1);
    const group all = new_group("topk:1%", 2);
    errand errands[CLIENTS];
    pthread_t threads[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        const size_t room = ectl_client_message_bound(all.clients[i]);
        errands[i] = (errand){all.clients[i], gradient, {scratch(room), room}};
        assert_int_equal(pthread_create(&threads[i], nullptr, run_errand, &errands[i]), 0);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        pthread_join(threads[i], nullptr);
        assert_same_blob(errands[i].message, encode(alone.clients[i], gradient, DIM));
    }
}

static void assert_both_sides_of_a_fork_go_on(const char *compressor) {
    const float *gradient = new_vector(DIM, BELL, 0);
    const group twins = new_group(compressor, 1);
    const group all = new_group(compressor, 2);
    const blob first = play_round(twins, gradient);
    const blob second = play_round(twins, gradient);
    assert_same_blob(play_round(all, gradient), first);
    const pid_t child = fork();
    if (child == 0) {
        /* Otherwise a failure would go on with the parent's next test. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(60);
        assert_same_blob(play_round(all, gradient), second);
#ifndef __SANITIZE_THREAD__ /* which cannot follow threads that start after a fork */
        assert_same_blob(play_round(new_group(compressor, 2), gradient), first);
#endif
        _exit(release_everything(nullptr));
    }
    assert_same_blob(play_round(all, gradient), second);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void old_and_new_handles_work_after_a_fork(void **) {
    assert_both_sides_of_a_fork_go_on("topk:1%");
    assert_both_sides_of_a_fork_go_on("lowrank:1%");
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(a_state_that_threads_save_and_load_goes_on_alike),
        TEST(threads_find_a_cluster_that_the_forecast_missed),
        TEST(handles_work_side_by_side),
        TEST(old_and_new_handles_work_after_a_fork),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
