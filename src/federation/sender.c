#include "federation/sender.h"

#include <math.h>

#include "base/status.h"

enum { MOST_MESSAGES = 50 };

/* In lengths of the step. With twice this echo, steps that go all the way diverged. */
static const double MOST_ECHOED = 0.3;
static const double MOST_HELD_BACK = 2;
static const double ECHO_DECAY = 0.7; /* in a swing, the measured echo passes through 0 */

size_t ectl_most_messages(const ectl_setup *setup, bool adapts) {
    const size_t in_half_of_dense = setup->dim * sizeof(float) / 2 / ectl_longest_message(setup);
    return adapts ? ectl_min(ectl_max(in_half_of_dense, 1), MOST_MESSAGES) : 1;
}

/* In one order on any CPU, since it decides what is sent. */
static double dot(const float *a, const float *b, size_t count) {
    enum { SUMS = 8 };
    double sums[SUMS] = {0};
    size_t at = 0;
    for (; at + SUMS <= count; at += SUMS)
        for (size_t i = 0; i < SUMS; i++)
            sums[i] += (double)a[at + i] * (double)b[at + i];
    double sum = 0;
    for (; at < count; at++)
        sum += (double)a[at] * (double)b[at];
    for (size_t i = 0; i < SUMS; i++)
        sum += sums[i];
    return sum;
}

static double squared_error(ectl_client *client) {
    ectl_client_settle(client);
    return dot(client->carried, client->carried, client->setup.dim);
}

static double allowed_squared_error(ectl_client *client, const float *step, float *echo) {
    const size_t dim = client->setup.dim;
    const double held_back = squared_error(client);
    if (held_back > 0) {
        const double measured = fabs(dot(client->carried, step, dim)) / held_back;
        *echo = (float)fmin(fmax(measured, ECHO_DECAY * (double)*echo), 1);
    }
    const double steps = MOST_ECHOED / fmax((double)*echo, MOST_ECHOED / MOST_HELD_BACK);
    return steps * steps * dot(step, step, dim);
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
