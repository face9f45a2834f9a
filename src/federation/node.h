/*
 * A node cannot know whether its last update arrived until the next order says so. It keeps the
 * client's saved state from before and after, and loads the client anew for each update.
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
    ectl_client *client;
    size_t most_messages;
    void *confirmed; /* the client's state after that update, if there is one */
    void *pending;
};

static inline void ectl_node_take_next_model(ectl_node *node) {
    float *free_model = node->model;
    node->model = node->next_model;
    node->next_model = free_model;
}

#endif
