/* Orders and replies as they travel. docs/federation.md is the specification. */
#ifndef ECTL_FEDERATION_LETTERS_H
#define ECTL_FEDERATION_LETTERS_H

#include "wire/envelope.h"

/*
 * Names an update, and so the state that it leaves on both sides. The number alone would not do: a
 * node that lost its state can answer one order twice, and differently. Zeros stand for none.
 */
typedef struct __attribute__((packed)) {
    uint64_t order;
    uint32_t checksum;
} ectl_label;

/*
 * A model is known by its position: how many bytes of downlink messages the hub has made until
 * then. 0 is no model.
 */
typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t whole;
    uint64_t session;
    uint64_t number;
    uint64_t body_size;
    uint32_t settings_hash;
    uint64_t position;
    uint32_t model_checksum;
    ectl_label accepted;
} ectl_order;

typedef enum { ECTL_RECEIPT, ECTL_UPDATE, ECTL_DECLINED } ectl_reply_kind;

typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t kind;
    uint8_t starts_over; /* the node has not the state that the order named, so h starts at zero */
    uint64_t session;
    uint64_t number;
    uint64_t body_size;
} ectl_reply;

static_assert(sizeof(ectl_reply) + ECTL_CHECKSUM_SIZE == ECTL_RECEIPT_SIZE, "the header says so");

extern const ectl_envelope ectl_order_envelope, ectl_reply_envelope;

/* These check the size and the checksum. The body follows the header. */
ectl_status ectl_order_open(ectl_machine machine, ectl_bytes bytes, ectl_order *order,
                            ectl_error *error);
ectl_status ectl_reply_open(ectl_machine machine, ectl_bytes bytes, ectl_reply *reply,
                            ectl_error *error);

/* Completes a reply whose body is in place. Returns its size. */
size_t ectl_reply_seal(ectl_machine machine, ectl_reply reply, void *bytes);

/* Of a sealed reply. */
ectl_label ectl_label_of(ectl_bytes reply);

static inline bool ectl_same_label(ectl_label a, ectl_label b) {
    return a.order == b.order && a.checksum == b.checksum;
}

static inline uint32_t ectl_model_checksum(ectl_machine machine, const float *model, uint64_t dim) {
    return machine.kernels->checksum(model, dim * sizeof *model, 0, nullptr);
}

#endif
