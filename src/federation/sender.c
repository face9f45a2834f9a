#include "federation/sender.h"

#include <math.h>

#include "base/status.h"

constexpr int MOST_MESSAGES = 50;
constexpr int SUMS = 8;

/* In lengths of the step. With twice this echo, steps that go all the way diverged. */
constexpr double MOST_ECHOED = 0.3;
constexpr double MOST_HELD_BACK = 2;
constexpr double ECHO_DECAY = 0.7; /* in a swing, the measured echo passes through 0 */

size_t ectl_most_messages(const ectl_setup *setup, bool adapts) {
    const size_t in_half_of_dense = setup->dim * sizeof(float) / 2 / ectl_longest_message(setup);
    return adapts ? ectl_min(ectl_max(in_half_of_dense, 1), MOST_MESSAGES) : 1;
}

typedef struct {
    double error; /* |e|^2 */
    double cross; /* <e, step> */
    double step;
} products;

static inline void add_products(double sums[3][SUMS], size_t lane, double e, double step) {
    sums[0][lane] += e * e;
    sums[1][lane] += e * step;
    sums[2][lane] += step * step;
}

/* In one order on any CPU, since they decide what is sent. */
static inline products products_of(const float *e, const float *step, size_t count) {
    double sums[3][SUMS] = {};
    double total[3][SUMS] = {};
    size_t at = 0;
    for (; at + SUMS <= count; at += SUMS)
        for (size_t lane = 0; lane < SUMS; lane++)
            add_products(sums, lane, e[at + lane], step[at + lane]);
    for (; at < count; at++)
        add_products(total, 0, e[at], step[at]);
    for (size_t i = 0; i < 3; i++)
        for (size_t lane = 0; lane < SUMS; lane++)
            total[i][0] += sums[i][lane];
    return (products){total[0][0], total[1][0], total[2][0]};
}

static double squared_error(ectl_client *client) {
    ectl_client_settle(client);
    return products_of(client->carried, client->carried, client->setup.dim).error;
}

static double allowed_squared_error(ectl_client *client, const float *step, float *echo) {
    ectl_client_settle(client);
    const products found = products_of(client->carried, step, client->setup.dim);
    if (found.error > 0)
        *echo = (float)fmin(fmax(fabs(found.cross) / found.error, ECHO_DECAY * (double)*echo), 1);
    const double steps = MOST_ECHOED / fmax((double)*echo, MOST_ECHOED / MOST_HELD_BACK);
    return steps * steps * found.step;
}

static ectl_status append(ectl_client *client, const float *step, uint8_t *messages, size_t *size,
                          ectl_error *error) {
    size_t added;
    ECTL_TRY(ectl_client_encode(client, &(ectl_input){.data = step, .length = client->setup.dim}, 1,
                                messages + *size, ectl_longest_message(&client->setup), &added,
                                error));
    *size += added;
    return ECTL_OK;
}

ectl_status ectl_send(ectl_sender sender, const float *step, float *scratch, float *echo,
                      uint8_t *messages, size_t *size, ectl_error *error) {
    ectl_client *client = sender.client;
    const double allowed = sender.most_messages > 1 ? allowed_squared_error(client, step, echo) : 0;
    *size = 0;
    ECTL_TRY(append(client, step, messages, size, error));
    for (size_t sent = 1; sent < sender.most_messages && squared_error(client) > allowed; sent++) {
        if (sent == 1)
            ectl_clear(&client->setup, scratch, client->setup.dim);
        ECTL_TRY(append(client, scratch, messages, size, error));
    }
    return ECTL_OK;
}

ectl_status ectl_next_message(ectl_bytes *messages, ectl_bytes *first, ectl_error *error) {
    ectl_message_info info;
    ECTL_TRY(ectl_message_inspect(messages->data, messages->size, &info, error));
    *first = (ectl_bytes){messages->data, ectl_min(info.size, messages->size)};
    *messages =
        (ectl_bytes){(const uint8_t *)first->data + first->size, messages->size - first->size};
    return ECTL_OK;
}

ectl_status ectl_add_messages(ectl_bytes messages, ectl_output vector, ectl_error *error) {
    while (messages.size > 0) {
        ectl_bytes message;
        ECTL_TRY(ectl_next_message(&messages, &message, error));
        ECTL_TRY(ectl_message_add(message.data, message.size, 1, &vector, 1, error));
    }
    return ECTL_OK;
}
