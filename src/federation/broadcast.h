/* The model that the nodes have, and the messages that led to it. */
#ifndef ECTL_FEDERATION_BROADCAST_H
#define ECTL_FEDERATION_BROADCAST_H

#include "federation/sender.h"
#include "federation/terms.h"

typedef struct {
    ectl_sender sender;
    float echo;
    float *published; /* the last model that was, which `model` follows */
    float *model;
    uint32_t checksum; /* of the model */
    uint64_t position; /* as in letters.h */
    uint8_t *recent;   /* a ring as long as the model, since no node would ask for more */
    float *work;
    uint8_t *messages;
} ectl_broadcast;

/* `broadcast` starts zeroed. Release it even if this fails. */
ectl_status ectl_broadcast_create(ectl_broadcast *broadcast, const ectl_terms *terms,
                                  ectl_error *error);
void ectl_broadcast_release(ectl_broadcast *broadcast);

ectl_status ectl_broadcast_publish(ectl_broadcast *broadcast, const float *model,
                                   ectl_error *error);

/* What a node at that position needs. */
typedef struct {
    bool whole;
    size_t size;
} ectl_catch_up;

ectl_catch_up ectl_broadcast_since(const ectl_broadcast *broadcast, uint64_t position);
void ectl_broadcast_write(const ectl_broadcast *broadcast, ectl_catch_up needed, uint8_t *target);

#endif
