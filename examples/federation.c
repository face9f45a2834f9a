/* Four nodes pull a model towards four targets, while every third reply is lost. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <econtrol.h>

constexpr int DIM = 20000;
constexpr int NODES = 4;
constexpr int ROUNDS = 200;

static ectl_error error;
static unsigned char order[DIM * sizeof(float) + 100]; /* never much longer than the model */
static unsigned char reply[sizeof order];

static void check(ectl_status status) {
    if (status != ECTL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static float target(size_t node, size_t i) {
    return sinf((float)i) + 0.1F * cosf((float)(i * (node + 2)));
}

/* The node's program. Returns the size of its reply. */
static size_t work(ectl_node *node, size_t number, size_t order_size) {
    static float vector[DIM];
    const ectl_status followed = ectl_node_follow(node, order, order_size, &error);
    if (followed == ECTL_OUT_OF_ORDER) {
        check(ectl_decline_order(order, order_size, reply, &error));
        return ECTL_RECEIPT_SIZE;
    }
    check(followed);
    check(ectl_node_read(node, vector, nullptr, &error));
    for (size_t i = 0; i < DIM; i++)
        vector[i] = 0.05F * (target(number, i) - vector[i]);
    size_t size;
    check(ectl_node_reply(node, vector, reply, sizeof reply, &size, &error));
    return size;
}

int main() {
    ectl_settings settings = ectl_default_settings();
    settings.dim = DIM;
    ectl_hub *hub;
    ectl_node *nodes[NODES];
    check(ectl_hub_create(&settings, 1, &hub, &error)); /* a real session is drawn at random */
    for (size_t n = 0; n < NODES; n++)
        check(ectl_node_create(&settings, &nodes[n], &error));

    static float model[DIM];
    static float update[DIM];
    size_t bytes = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        check(ectl_hub_publish(hub, model, &error));
        for (uint32_t n = 0; n < NODES; n++) {
            const size_t order_size = ectl_hub_order_size(hub, n);
            check(ectl_hub_order(hub, n, order, sizeof order, nullptr, &error));
            const size_t reply_size = work(nodes[n], n, order_size);
            bytes += order_size + reply_size;
            if ((round + n) % 3 == 0)
                continue;
            bool declined;
            check(ectl_hub_receive(hub, n, reply, reply_size, update, &declined, &error));
            for (size_t i = 0; i < DIM && !declined; i++)
                model[i] += update[i] / NODES;
        }
    }

    double gap = 0;
    for (size_t i = 0; i < DIM; i++) {
        float mean = 0;
        for (size_t n = 0; n < NODES; n++)
            mean += target(n, i) / NODES;
        gap += pow((double)(model[i] - mean), 2) / DIM;
    }
    printf("mean squared distance from the optimum: %.2g, with %.0f times fewer bytes\n", gap,
           2.0 * ROUNDS * NODES * sizeof model / (double)bytes);
    for (size_t n = 0; n < NODES; n++)
        ectl_node_destroy(nodes[n]);
    ectl_hub_destroy(hub);
    return gap < 0.01 ? EXIT_SUCCESS : EXIT_FAILURE;
}
