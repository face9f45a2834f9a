/* The hub and its nodes, on a network that does all it may. */
#include "support.h"

constexpr int ROWS = 48;
constexpr int COLUMNS = 40;
constexpr int DIM = ROWS * COLUMNS;
constexpr int NODES = 4;
constexpr int SESSION = 7;

static const uint64_t shape[] = {ROWS, COLUMNS};
static const ectl_array matrix = {"weight", shape, 2};

static ectl_settings settings_of(const char *method, const char *compressor) {
    ectl_settings settings = settings_for(method, compressor, DIM);
    settings.arrays = &matrix;
    settings.array_count = 1;
    return settings;
}

typedef struct {
    ectl_settings settings;
    ectl_hub *hub;
    ectl_node *nodes[NODES];
} federation;

static federation party;

static void restart(size_t node) {
    ectl_node_destroy(party.nodes[node]);
    assert_ok(ectl_node_create(&party.settings, &party.nodes[node], &last_error));
}

static void new_hub(uint64_t session, const float *model) {
    ectl_hub_destroy(party.hub);
    assert_ok(ectl_hub_create(&party.settings, session, &party.hub, &last_error));
    assert_ok(ectl_hub_publish(party.hub, model, &last_error));
}

static float *random_vector(uint64_t seed) {
    return new_vector(DIM, BELL, seed);
}

static void found(ectl_settings settings) {
    party.settings = settings;
    new_hub(SESSION, random_vector(0));
    for (size_t i = 0; i < NODES; i++)
        restart(i);
}

static int dissolve(void **state) {
    ectl_hub_destroy(party.hub);
    for (size_t i = 0; i < NODES; i++)
        ectl_node_destroy(party.nodes[i]);
    party = (federation){};
    return release_everything(state);
}

static blob order_for(uint32_t node) {
    const size_t size = ectl_hub_order_size(party.hub, node);
    const blob order = {scratch(size), size};
    bool whole;
    assert_ok(ectl_hub_order(party.hub, node, order.data, size, &whole, &last_error));
    assert_int_equal(whole, size == 62 + DIM * sizeof(float));
    return order;
}

static ectl_status follow(size_t node, blob order) {
    return ectl_node_follow(party.nodes[node], order.data, order.size, &last_error);
}

/* As a node's program would. */
static blob answer(size_t node, blob order, const float *update) {
    const size_t bound = ectl_node_reply_bound(party.nodes[node]);
    blob reply = {scratch(bound), ECTL_RECEIPT_SIZE};
    const ectl_status followed = follow(node, order);
    if (followed == ECTL_OUT_OF_ORDER) {
        assert_ok(ectl_decline_order(order.data, order.size, reply.data, &last_error));
        return reply;
    }
    assert_ok(followed);
    assert_ok(
        ectl_node_reply(party.nodes[node], update, reply.data, bound, &reply.size, &last_error));
    return reply;
}

static bool declined;

static ectl_status receive(uint32_t node, blob reply, float *update) {
    return ectl_hub_receive(party.hub, node, reply.data, reply.size, update, &declined,
                            &last_error);
}

static float *train(uint32_t node, const float *update) {
    float *received = scratch(DIM * sizeof *received);
    assert_ok(receive(node, answer(node, order_for(node), update), received));
    assert_false(declined);
    return received;
}

static blob node_state(size_t node) {
    const size_t size = ectl_node_state_size(party.nodes[node]);
    const blob state = {scratch(size), size};
    assert_ok(ectl_node_export(party.nodes[node], state.data, size, &last_error));
    return state;
}

static void assert_in_step(uint32_t node, bool with_h) {
    static float at_hub[2][DIM];
    static float at_node[2][DIM];
    assert_ok(ectl_hub_read(party.hub, node, at_hub[0], at_hub[1], &last_error));
    assert_ok(ectl_node_read(party.nodes[node], at_node[0], at_node[1], &last_error));
    assert_memory_equal(at_hub, at_node, (with_h ? 2 : 1) * sizeof at_hub[0]);
}

static uint64_t dice;

static bool one_in(unsigned chances) {
    dice = dice * 6364136223846793005U + 1442695040888963407U;
    return (dice >> 33) % chances == 0;
}

typedef struct {
    blob order;
    blob reply;
    blob state;
} stale;

/* Returns whether an update was accepted. */
static bool meet_faults(uint32_t node, stale *old, uint64_t round) {
    static float received[DIM];
    if (one_in(12))
        restart(node);
    if (one_in(12) && old->state.data)
        assert_ok(ectl_node_import(party.nodes[node], old->state.data, old->state.size, nullptr));
    if (one_in(4))
        old->state = node_state(node);
    if (one_in(30))
        ectl_hub_forget(party.hub, node);
    const blob order = order_for(node);
    if (one_in(6) && old->order.data)
        answer(node, old->order, random_vector(round + 1000));
    if (one_in(3))
        old->order = order;
    if (one_in(6))
        return false;
    const bool trains = !one_in(4);
    const blob reply = answer(node, order, trains ? random_vector(round * NODES + node) : nullptr);
    if (old->reply.data)
        assert_int_not_equal(receive(node, old->reply, received), ECTL_OK);
    old->reply = reply;
    if (one_in(5))
        return false;
    assert_ok(receive(node, reply, trains ? received : nullptr));
    if (!declined)
        assert_in_step(node, true);
    return trains && !declined;
}

static void both_sides_agree_after_every_accepted_reply(void **state) {
    const char *pairs[][2] = {{"auto", "auto"},
                              {"auto", "topk:2%"},
                              {"econtrol", "topk:5%"},
                              {"damped", "lowrank:9%"},
                              {"ef21-sgdm", "randk:10%"},
                              {"ec-double", "sign"},
                              {"diana", "natural"},
                              {"neolithic", "topk:1%"},
                              {"ec-approximate", "topk:9%,values=q4"}};
    for (size_t pair = 0; pair < COUNT_OF(pairs); pair++) {
        found(settings_of(pairs[pair][0], pairs[pair][1]));
        stale old[NODES] = {};
        size_t accepted = 0;
        dice = pair;
        for (uint64_t round = 1; round <= 60; round++) {
            if (round % 25 == 0)
                new_hub(round, random_vector(round));
            assert_ok(ectl_hub_publish(party.hub, random_vector(round + 5000), &last_error));
            for (uint32_t node = 0; node < NODES; node++)
                accepted += !one_in(4) && meet_faults(node, &old[node], round);
        }
        assert_in_range(accepted, 40, 140);
        dissolve(state);
    }
}

/* Node 1 is node 0 with an update between, which never arrives. */
static void a_lost_update_leaves_no_trace(void **) {
    found(settings_of("econtrol", "topk:5%"));
    for (uint64_t round = 1; round < 5; round++) {
        answer(1, order_for(1), random_vector(100 + round));
        assert_memory_equal(train(0, random_vector(round)), train(1, random_vector(round)),
                            DIM * sizeof(float));
    }
}

static void accepted_updates_are_those_of_a_plain_client(void **) {
    found(settings_of("damped", "topk:5%"));
    ectl_client *client = new_client(&party.settings, 0);
    ectl_server *server = new_server(&party.settings, 1);
    float expected[DIM];
    for (uint64_t round = 1; round < 6; round++) {
        const blob message = encode(client, random_vector(round), DIM);
        assert_ok(try_aggregate(server, &message, 1, expected, DIM));
        assert_memory_equal(train(0, random_vector(round)), expected, sizeof expected);
        assert_ok(receive(0, answer(0, order_for(0), nullptr), nullptr));
        const blob saved = node_state(0);
        restart(0);
        assert_ok(ectl_node_import(party.nodes[0], saved.data, saved.size, &last_error));
    }
}

static void two_answers_to_one_order_are_told_apart(void **) {
    found(settings_of("ef21", "topk:5%"));
    const blob order = order_for(0);
    float received[DIM];
    assert_ok(receive(0, answer(0, order, random_vector(1)), received));
    restart(0);
    answer(0, order, random_vector(2));
    train(0, random_vector(3));
    assert_in_step(0, true);
}

static void a_node_catches_up_by_the_cheaper_way(void **) {
    found(settings_of("ec", "topk:10%"));
    train(0, random_vector(1));
    const size_t framing = ectl_hub_order_size(party.hub, 0);
    size_t message = 0;
    for (size_t missed = 1; missed <= 30; missed++) {
        assert_ok(ectl_hub_publish(party.hub, random_vector(missed + 1), &last_error));
        message = message ? message : ectl_hub_order_size(party.hub, 0) - framing;
        const size_t cheaper = (size_t)fmin((double)(missed * message), DIM * sizeof(float));
        assert_int_equal(ectl_hub_order_size(party.hub, 0), framing + cheaper);
        for (uint32_t node = 1; node < NODES; node++) {
            if (missed % (2 * node + 1) == 0) {
                train(node, random_vector(1));
                assert_in_step(node, false);
            }
        }
    }
    assert_in_range(message, DIM * sizeof(float) / 10, DIM * sizeof(float) / 7);
}

static void the_nodes_model_closes_in_on_the_hubs(void **state) {
    const char *downlinks[] = {"none", "auto", "topk:10%", "randk:25%", "sign", "natural"};
    for (size_t i = 0; i < COUNT_OF(downlinks); i++) {
        ectl_settings settings = settings_of("ec", "auto");
        settings.downlink = downlinks[i];
        found(settings);
        float *wanted = random_vector(1);
        for (int round = 0; round < (i == 0 ? 1 : 100); round++) {
            wanted[0] += 0.01F;
            assert_ok(ectl_hub_publish(party.hub, wanted, &last_error));
        }
        float model[DIM];
        assert_ok(ectl_hub_read(party.hub, 0, model, nullptr, &last_error));
        double gap = 0;
        for (size_t j = 0; j < DIM; j++)
            gap += pow((double)(model[j] - wanted[j]), 2) / DIM;
        assert_true(gap <= (i == 0 ? 0 : 0.01));
        dissolve(state);
    }
}

static void unfit_replies_are_refused_and_the_true_one_still_counts(void **) {
    found(settings_of("econtrol", "topk:5%"));
    train(0, random_vector(1));
    const blob others = answer(1, order_for(1), random_vector(2));
    const blob reply = answer(0, order_for(0), random_vector(3));
    float update[DIM];
    assert_refused(receive(0, others, update), ECTL_OUT_OF_ORDER, "another's");
    assert_refused(receive(77, reply, update), ECTL_OUT_OF_ORDER, "not open");
    assert_refused(receive(0, reply, nullptr), ECTL_MALFORMED, "not wanted");
    const size_t huge = ectl_node_reply_bound(party.nodes[0]) + 1;
    assert_refused(receive(0, (blob){scratch(huge), huge}, update), ECTL_MALFORMED, "too long");
    for (size_t at = 0; at < reply.size; at++) {
        const blob damaged = copy_blob(reply);
        damaged.data[at] ^= 0x10;
        assert_int_not_equal(receive(0, damaged, update), ECTL_OK);
        assert_int_not_equal(receive(0, copy_blob((blob){reply.data, at}), update), ECTL_OK);
    }
    const struct {
        float value;
        ectl_status status;
    } forgeries[] = {{NAN, ECTL_MALFORMED}, {INFINITY, ECTL_MALFORMED}, {1e30F, ECTL_OVERFLOW}};
    for (size_t i = 0; i < COUNT_OF(forgeries); i++) {
        const blob forged = copy_blob(reply);
        memcpy(forged.data + 31 + 44, &forgeries[i].value, sizeof(float));
        reseal(forged.data + 31, forged.size - ECTL_RECEIPT_SIZE);
        reseal(forged.data, forged.size);
        assert_int_equal(receive(0, forged, update), forgeries[i].status);
    }
    assert_ok(receive(0, reply, update));
    assert_in_step(0, true);
    assert_refused(receive(0, reply, update), ECTL_OUT_OF_ORDER, "repeated");
    assert_refused(receive(0, answer(0, order_for(0), nullptr), update), ECTL_MALFORMED,
                   "no update");
    new_hub(SESSION + 1, random_vector(0));
    assert_refused(receive(0, reply, update), ECTL_FOREIGN, "another hub");
}

static void a_failed_call_leaves_the_node_as_it_was(void **) {
    found(settings_of("damped", "topk:5%"));
    const blob first = order_for(0);
    train(0, random_vector(4));
    train(0, random_vector(5));
    const blob older = node_state(0);
    train(0, random_vector(1));
    assert_ok(ectl_hub_publish(party.hub, random_vector(2), &last_error));
    const blob order = order_for(0);
    const blob before = node_state(0);
    assert_refused(follow(0, first), ECTL_OUT_OF_ORDER, "late or repeated");
    assert_refused(follow(1, order), ECTL_OUT_OF_ORDER, "lacks");
    const blob other_model = copy_blob(order);
    other_model.data[42] ^= 1;
    reseal(other_model.data, other_model.size);
    assert_refused(follow(0, other_model), ECTL_OUT_OF_ORDER, "lacks");
    for (size_t at = 0; at < older.size; at += 157) {
        const blob damaged = copy_blob(older);
        damaged.data[at] ^= 1;
        assert_int_not_equal(ectl_node_import(party.nodes[0], damaged.data, damaged.size, nullptr),
                             0);
        assert_int_not_equal(ectl_node_import(party.nodes[0], older.data, at, nullptr), 0);
    }
    assert_same_blob(node_state(0), before);

    assert_ok(follow(0, order));
    const blob followed = node_state(0);
    float *update = random_vector(3);
    update[5] = NAN;
    blob reply = {scratch(DIM), DIM};
    assert_refused(
        ectl_node_reply(party.nodes[0], update, reply.data, DIM, &reply.size, &last_error),
        ECTL_NOT_FINITE, "the update holds NaN");
    assert_refused(ectl_hub_publish(party.hub, update, &last_error), ECTL_NOT_FINITE, "the model");
    assert_same_blob(node_state(0), followed);
    assert_in_step(0, true);
}

static void settings_resolve_as_documented(void **) {
    const char *cases[][6] = {
        {"auto", "auto", nullptr, "ec", "lowrank:448", "lowrank:448"},
        {"auto", "none", nullptr, "sgd", "none", "none"},
        {"sgd", "auto", nullptr, "sgd", "none", "none"},
        {"auto", "topk:1%", nullptr, "ec", "topk:1%", "topk:1%"},
        {"auto", "topk:1%", "auto", "ec", "topk:1%", "lowrank:448"},
        {"econtrol", "auto", nullptr, "econtrol", "topk:10%", "lowrank:448"},
    };
    ectl_federation plan;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ectl_settings settings = settings_of(cases[i][0], cases[i][1]);
        settings.downlink = cases[i][2];
        assert_ok(ectl_plan_federation(&settings, &plan, &last_error));
        assert_string_equal(plan.method, cases[i][3]);
        assert_string_equal(plan.compressor, cases[i][4]);
        assert_string_equal(plan.downlink, cases[i][5]);
    }
    const ectl_settings gossip = settings_of("choco", "topk:1%");
    assert_refused(ectl_plan_federation(&gossip, &plan, &last_error), ECTL_BAD_ARGUMENT, "server");
    found(settings_of("ec", "topk:1%"));
    party.settings.compressor = "topk:2%";
    restart(0);
    assert_refused(follow(0, order_for(0)), ECTL_FOREIGN, "other settings");
}

#define FEDERATED(function) cmocka_unit_test_teardown(function, dissolve)

int main() {
    const struct CMUnitTest tests[] = {
        FEDERATED(both_sides_agree_after_every_accepted_reply),
        FEDERATED(a_lost_update_leaves_no_trace),
        FEDERATED(accepted_updates_are_those_of_a_plain_client),
        FEDERATED(two_answers_to_one_order_are_told_apart),
        FEDERATED(a_node_catches_up_by_the_cheaper_way),
        FEDERATED(the_nodes_model_closes_in_on_the_hubs),
        FEDERATED(unfit_replies_are_refused_and_the_true_one_still_counts),
        FEDERATED(a_failed_call_leaves_the_node_as_it_was),
        FEDERATED(settings_resolve_as_documented),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
