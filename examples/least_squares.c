/* Three clients with different optima find their common one, sending a tenth of each gradient. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <econtrol.h>

constexpr int CLIENTS = 3;
constexpr int DIM = 1000;
constexpr int ROUNDS = 2000;
constexpr int ROOM = 2 * DIM * (int)sizeof(float);

static ectl_error error;

static void check(ectl_status status) {
    if (status != ECTL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* Client i minimises |x - optimum_i|^2 / 2. The mean of the optima is all ones. */
static void gradient_of(int client, const float *x, float *g) {
    for (int j = 0; j < DIM; j++)
        g[j] = x[j] - (1 + (float)(client - 1) * (float)(j % 7));
}

int main() {
    ectl_settings settings = ectl_default_settings();
    settings.method = "econtrol";
    settings.compressor = "topk:10%";
    settings.dim = DIM;

    ectl_server *server;
    ectl_client *clients[CLIENTS];
    check(ectl_server_create(&settings, CLIENTS, &server, &error));
    for (uint32_t i = 0; i < CLIENTS; i++)
        check(ectl_client_create(&settings, i, &clients[i], &error));

    static float x[DIM], g[DIM], direction[DIM];
    static char buffers[CLIENTS][ROOM]; /* ectl_client_message_bound() gives the exact need */
    for (int round = 0; round < ROUNDS; round++) {
        ectl_bytes messages[CLIENTS];
        for (int i = 0; i < CLIENTS; i++) {
            gradient_of(i, x, g);
            const ectl_input gradient = {.data = g, .length = DIM, .dtype = ECTL_FP32};
            messages[i].data = buffers[i];
            check(ectl_client_encode(clients[i], &gradient, 1, buffers[i], ROOM, &messages[i].size,
                                     &error));
        }
        const ectl_output output = {.data = direction, .length = DIM, .dtype = ECTL_FP32};
        check(ectl_server_aggregate(server, messages, CLIENTS, &output, 1, &error));
        for (int j = 0; j < DIM; j++)
            x[j] -= 0.02F * direction[j];
    }

    float distance = 0;
    for (int j = 0; j < DIM; j++)
        distance = fmaxf(distance, fabsf(x[j] - 1));
    printf("largest distance from the optimum: %g\n", (double)distance);

    for (int i = 0; i < CLIENTS; i++)
        ectl_client_destroy(clients[i]);
    ectl_server_destroy(server);
    return distance < 1e-4F ? 0 : 1;
}
