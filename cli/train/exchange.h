/* From the clients' messages to the direction on every rank. */
#ifndef CLI_TRAIN_EXCHANGE_H
#define CLI_TRAIN_EXCHANGE_H

#include "train/interruption.h"
#include "train/recipe.h"
#include "transport/threads.h"

/* What travels with a rank's messages. Trading adds up that of all ranks. */
typedef struct {
    double loss; /* weighted */
    uint64_t bytes;
    uint32_t senders;
    uint16_t wish;
    uint16_t status; /* the first failure; only then does its error travel */
    ectl_error error;
} round_news;

typedef struct {
    alignas(64) ectl_server *server; /* NULL if another rank has it */
    ectl_server *receiver;           /* NULL without a downlink */
    uint8_t *room;
    ectl_status status;
    ectl_error error;
} slice;

typedef struct {
    const recipe *plan;
    arena memory;
    slice *slices;
    item_range served;    /* the slices whose servers are here */
    ectl_bytes *messages; /* a row for each slice, with room for all clients */
    ectl_bytes *relayed;  /* one for each slice */
    round_news news;
    uint8_t *parcels;
    ectl_bytes *outgoing;
    mailbox up;
    mailbox down;
} exchange;

/* The settings of a slice's clients and servers. */
ectl_settings slice_settings(const recipe *plan, size_t number, size_t threads);

/* Close it even if this fails. */
ectl_status exchange_open(exchange *self, const recipe *plan, size_t threads, ectl_error *error);
void exchange_close(exchange *self);

/* A round begins with the messages of this rank's clients, in order: one for each slice. */
void exchange_begin(exchange *self, pause_wish wish);
void exchange_add(exchange *self, const ectl_bytes *messages, double loss);
void exchange_fail(exchange *self, ectl_status status, const ectl_error *error);

/* The crew's workers all call it, once the first has added the messages. `news` tells how it went.
 */
void exchange_finish(exchange *self, const worker *crew, float *direction);

#endif
