/*
 * A client that says more when one message would hold too much back.
 *
 * What is held back comes again in later steps, since the nodes do not see it applied. With error
 * feedback it then counts twice, and if local training nearly converges, the model swings ever
 * wider. The `echo` measures that: the share of the error that the next step repeats.
 */
#ifndef ECTL_FEDERATION_SENDER_H
#define ECTL_FEDERATION_SENDER_H

#include "method/client.h"

#define ECTL_FIRST_ECHO 1.0F /* until it has been measured, the worst */

typedef struct {
    ectl_client *client;
    size_t most_messages; /* for one step */
} ectl_sender;

/* `adapts` is only for `ec`. */
size_t ectl_most_messages(const ectl_setup *setup, bool adapts);

static inline size_t ectl_sender_bound(ectl_sender sender) {
    return sender.most_messages * ectl_longest_message(&sender.client->setup);
}

static inline size_t ectl_longest_reply(const ectl_setup *setup, size_t most_messages) {
    return ECTL_RECEIPT_SIZE + most_messages * ectl_longest_message(setup);
}

/* Writes messages end to end, whose sum is what is sent. The vector `scratch` may be `step`. */
ectl_status ectl_send(ectl_sender sender, const float *step, float *scratch, float *echo,
                      uint8_t *messages, size_t *size, ectl_error *error);

/* Adds such messages to a vector. */
ectl_status ectl_add_messages(ectl_bytes messages, ectl_output vector, ectl_error *error);

/* Moves past the first of them, and gives it in `first`. */
ectl_status ectl_next_message(ectl_bytes *messages, ectl_bytes *first, ectl_error *error);

#endif
