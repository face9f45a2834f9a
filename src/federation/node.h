/*
 * A node cannot know whether its last update arrived until the next order says so. So it keeps
 * its client as it was before and after.
 */
#ifndef ECTL_FEDERATION_NODE_H
#define ECTL_FEDERATION_NODE_H

#include "federation/letters.h"
#include "federation/sender.h"

/* Saved states hold this as it lies. */
typedef struct __attribute__((packed)) {
    uint64_t session;
    uint64_t order;    /* the last one followed */
    uint64_t position; /* of the model */
    ectl_label confirmed;
    ectl_label pending;
    float confirmed_echo; /* as in sender.h, after each of those updates */
    float pending_echo;
} ectl_standing;

struct ectl_node {
    ectl_standing standing;
    uint64_t seed;
    float *model;
    float *next_model; /* so that an order which fails changes nothing */
    size_t most_messages;
    ectl_client *client;
    ectl_client twins[2];

    /* Those three change places. */
    ectl_client *confirmed; /* as it was after that update, if there is one */
    ectl_client *pending;
    ectl_client *spare; /* so that an import which fails changes nothing */
};

static inline void ectl_swap_clients(ectl_client **one, ectl_client **other) {
    ectl_client *first = *one;
    *one = *other;
    *other = first;
}

#endif
