/*
 * The client's e and h lag by one message (kernels/rule_loops.h says why): the true values have
 * `sent` taken in.
 */
#ifndef ECTL_METHOD_CLIENT_H
#define ECTL_METHOD_CLIENT_H

#include "method/setup.h"

/* What depends on the tuning. */
typedef struct {
    ectl_tuning tuning;
    size_t payload_bound;
    void *workspace;
    uint8_t *message_copy; /* NULL if there is neither e nor h */
    ectl_encoder *encoder; /* on a GPU, in the place of those two */
} ectl_codec;

struct ectl_client {
    ectl_setup setup;
    ectl_codec codec;
    uint32_t id;
    uint64_t round;
    uint64_t seed;
    ectl_pending sent;
    float *h;
    float *carried;        /* see ectl_carried_vectors() */
    float *carried_before; /* for rolling back: a round writes here, and the two change places */
    bool near_overflow;
    bool allows_rollback;
    bool can_roll_back;
    bool shares_codec; /* with twins */
};

/*
 * A twin has vectors of its own, and borrows the setup and the codec. So none of them can change
 * the compressor, and each must be settled before another encodes. Release its vectors even on
 * failure.
 */
ectl_status ectl_client_make_twin(ectl_client *client, ectl_client *twin, ectl_error *error);
void ectl_client_release_vectors(ectl_client *client);

/* Between settled twins. */
void ectl_client_copy_state(ectl_client *target, const ectl_client *source);

/* Replaces the codec. What the old one had sent is taken into e and h first. */
ectl_status ectl_client_apply_tuning(ectl_client *client, const ectl_tuning *tuning,
                                     ectl_error *error);

static inline float *ectl_client_e(const ectl_client *client) {
    return client->setup.keeps_e ? client->carried : nullptr;
}

/* Writes a range of the true e and h, where kept and not NULL. The targets start at the range, and
 * need no alignment. */
void ectl_client_write_state(const ectl_client *client, ectl_range range, void *e, void *h);

/* A round on the slice's entries alone. If the gradient is refused, the error only says so. */
ectl_status ectl_client_encode_slice(ectl_client *client, const ectl_input *gradient,
                                     size_t array_count, void *message, size_t capacity,
                                     size_t *size, ectl_error *error);

/* For when the stored e and h have become the true ones, or have been replaced. */
static inline void ectl_client_forget_sent(ectl_client *client) {
    client->sent = (ectl_pending){.payload = ectl_empty_payload(client->setup.dim)};
    client->can_roll_back = false;
}

/* Makes the stored e and h the true ones. */
void ectl_client_settle(ectl_client *client);

/* Back to round 0, with e and h at zero. The compressor must still be the first. */
void ectl_client_start_over(ectl_client *client);

#endif
