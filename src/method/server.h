#ifndef ECTL_METHOD_SERVER_H
#define ECTL_METHOD_SERVER_H

#include "method/setup.h"
#include "wire/message.h"

/* What the server remembers of a client. Saved states hold these as they lie. */
typedef struct {
    uint64_t round;  /* of its next message */
    uint64_t slices; /* how many it has added to the rebuilt h; see resync.h */
    double weight;   /* the weights sum to 1 */
    double bound;    /* on the magnitudes in its h */
} ectl_account;

/* With every bound below this, no sum that the server forms can overflow. */
#define ECTL_BOUND_LIMIT 0x1p124

struct ectl_server {
    ectl_setup setup;
    uint32_t clients;
    ectl_account *accounts;
    float *h;        /* the weighted mean; NULL if the method keeps none */
    float *client_h; /* one vector after another, if they are kept */
    float *rebuilt;  /* if they are not */
    uint64_t slices_done;
    ectl_client *downlink; /* NULL unless it is a relay */
    float *direction;      /* for that */

    /* Working memory of a round. */
    ectl_message *messages; /* those present, by client */
    size_t message_count;
    ectl_term *parts;     /* theirs */
    ectl_addend *addends; /* of those, the ones that steer */
    ectl_reader *readers; /* one for each part and thread */
};

static inline float *ectl_client_h(const ectl_server *server, uint32_t client) {
    return server->client_h + (size_t)client * server->setup.dim;
}

/* Back to before the first round, for one without a downlink or copies of h. */
void ectl_server_start_over(ectl_server *server);

/* Checks a list of arrays, and replaces it by its pieces within the server's slice. */
ectl_status ectl_server_own_pieces(ectl_server *server, const ectl_output **arrays, size_t *count,
                                   ectl_error *error);

/* Checks a round's messages, and lists them in `messages`. No state changes. */
ectl_status ectl_server_admit(ectl_server *server, const ectl_bytes *messages, size_t count,
                              ectl_error *error);

/* target += weight times what the message adds to its client's h. `target` starts at the range. */
void ectl_add_change_of_h(const ectl_server *server, const ectl_message *message, ectl_range range,
                          float weight, float *target);

/* The bound on a client's h once this message is in. */
double ectl_bound_after(const ectl_account *account, const ectl_message *message);

#endif
