/* The gap between the server's h and the mean of the clients', on a quadratic with noise. */
#include "support.h"

constexpr int CLIENTS = 4;
constexpr int DIM = 20;
constexpr int ROOM = 256;
constexpr int NEVER = 1 << 23;

typedef struct {
    size_t rounds;
    float spread;           /* of the clients' optima */
    float spike;            /* replaces one entry of one gradient, in round 50 */
    unsigned absent_in_100; /* how often a client misses a round */
    uint32_t resync_period;
} scenario;

static double gap_between(ectl_client *const *clients, const ectl_server *server) {
    double gap[DIM] = {};
    float h[DIM];
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_ok(ectl_client_read(clients[i], nullptr, h, &last_error));
        for (size_t j = 0; j < DIM; j++)
            gap[j] += (double)h[j] / CLIENTS;
    }
    assert_ok(ectl_server_read(server, h, &last_error));
    double largest = 0;
    for (size_t j = 0; j < DIM; j++)
        largest = fmax(largest, fabs(gap[j] - (double)h[j]));
    return largest;
}

static double gap_after(scenario run) {
    ectl_settings settings = settings_for("econtrol", "topk:10%", DIM);
    settings.resync_period = run.resync_period;
    ectl_server *server = new_server(&settings, CLIENTS);
    ectl_client *clients[CLIENTS];
    for (uint32_t i = 0; i < CLIENTS; i++)
        clients[i] = new_client(&settings, i);
    const float *optima = new_vector((size_t)CLIENTS * DIM, BELL, 1);
    float x[DIM] = {};
    uint8_t buffers[CLIENTS][ROOM];
    uint64_t seed = 2;
    for (size_t round = 0; round < run.rounds; round++) {
        blob messages[CLIENTS];
        size_t present = 0;
        float g[DIM];
        for (size_t i = 0; i < CLIENTS; i++) {
            if (i > 0 && next_random(&seed) % 100 < run.absent_in_100)
                continue;
            fill_vector(g, DIM, BELL, next_random(&seed));
            for (size_t j = 0; j < DIM; j++)
                g[j] += x[j] - run.spread * optima[i * DIM + j];
            if (round == 50 && i == 0 && run.spike > 0)
                g[3] = run.spike;
            messages[present].data = buffers[i];
            assert_ok(ectl_client_encode(clients[i], &(ectl_input){.data = g, .length = DIM}, 1,
                                         buffers[i], ROOM, &messages[present++].size, &last_error));
        }
        assert_ok(try_aggregate(server, messages, present, g, DIM));
        for (size_t j = 0; j < DIM; j++)
            x[j] -= 0.01F * g[j];
    }
    return gap_between(clients, server);
}

/* Each test also runs without resynchronising, to show that it would see a bias. */
static void a_million_rounds_leave_no_bias(void **) {
    scenario run = {.rounds = 1000000, .spread = 1000};
    assert_true(gap_after(run) < 1e-3);
    run.resync_period = NEVER;
    assert_true(gap_after(run) > 5e-3);
}

static void a_huge_gradient_leaves_no_bias(void **) {
    const float spikes[] = {1e12F, 1e33F};
    for (size_t i = 0; i < 2 * COUNT_OF(spikes); i++) {
        scenario run = {
            .rounds = 30000, .spread = 1, .spike = spikes[i / 2], .absent_in_100 = i % 2 ? 30 : 0};
        assert_true(gap_after(run) < 1e-4);
        run.resync_period = NEVER;
        assert_true(gap_after(run) > 1);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(a_million_rounds_leave_no_bias),
        TEST(a_huge_gradient_leaves_no_bias),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
