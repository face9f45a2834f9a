#include "federation/letters.h"

#include "base/status.h"

const ectl_envelope ectl_order_envelope = {"order", "ECTO", 1, sizeof(ectl_order)};
const ectl_envelope ectl_reply_envelope = {"reply", "ECTR", 1, sizeof(ectl_reply)};

static ectl_status verify(const ectl_envelope *envelope, ectl_machine machine, ectl_bytes bytes,
                          uint64_t body_size, ectl_error *error) {
    const size_t framing = envelope->header_size + ECTL_CHECKSUM_SIZE;
    return ectl_envelope_verify(envelope, machine, bytes.data, bytes.size,
                                framing + ectl_min(body_size, SIZE_MAX - framing), error);
}

ectl_status ectl_order_open(ectl_machine machine, ectl_bytes bytes, ectl_order *order,
                            ectl_error *error) {
    ECTL_TRY(ectl_envelope_open(&ectl_order_envelope, bytes.data, bytes.size, order, error));
    ECTL_TRY(verify(&ectl_order_envelope, machine, bytes, order->body_size, error));
    if (order->whole > 1 || order->number == 0 || order->position == 0 ||
        order->position < order->body_size)
        return ECTL_FAIL(error, ECTL_MALFORMED, "the order's header makes no sense");
    return ECTL_OK;
}

ectl_status ectl_reply_open(ectl_machine machine, ectl_bytes bytes, ectl_reply *reply,
                            ectl_error *error) {
    ECTL_TRY(ectl_envelope_open(&ectl_reply_envelope, bytes.data, bytes.size, reply, error));
    ECTL_TRY(verify(&ectl_reply_envelope, machine, bytes, reply->body_size, error));
    if (reply->kind > ECTL_DECLINED || reply->starts_over > 1 ||
        (reply->kind == ECTL_UPDATE) != (reply->body_size > 0))
        return ECTL_FAIL(error, ECTL_MALFORMED, "the reply's header makes no sense");
    return ECTL_OK;
}

size_t ectl_reply_seal(ectl_machine machine, ectl_reply reply, void *bytes) {
    const size_t size = ECTL_RECEIPT_SIZE + reply.body_size;
    memcpy(bytes, &reply, sizeof reply);
    ectl_envelope_seal(&ectl_reply_envelope, machine, bytes, size, nullptr);
    return size;
}

ectl_label ectl_label_of(ectl_bytes reply) {
    ectl_reply header;
    uint32_t checksum;
    memcpy(&header, reply.data, sizeof header);
    memcpy(&checksum, (const uint8_t *)reply.data + reply.size - sizeof checksum, sizeof checksum);
    return (ectl_label){header.number, checksum};
}

ectl_status ectl_decline_order(const void *order, size_t size, void *reply, ectl_error *error) {
    const ectl_machine machine = {.kernels = ectl_kernels_named(nullptr)};
    ectl_order opened;
    ECTL_TRY(ectl_order_open(machine, (ectl_bytes){order, size}, &opened, error));
    ECTL_TRY(ectl_envelope_check_room(&ectl_reply_envelope, reply, ECTL_RECEIPT_SIZE,
                                      ECTL_RECEIPT_SIZE, error));
    ectl_reply_seal(
        machine,
        (ectl_reply){.kind = ECTL_DECLINED, .session = opened.session, .number = opened.number},
        reply);
    return ECTL_OK;
}
