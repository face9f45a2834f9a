#include "wire/message.h"

#include <inttypes.h>

#include "base/status.h"
#include "wire/reader.h"

typedef struct __attribute__((packed)) {
    char magic[ECTL_MAGIC_SIZE];
    uint8_t version;
    uint8_t parts;
    uint32_t settings_hash;
    uint32_t client;
    uint64_t round;
    uint64_t dim;
    uint32_t slice_length;
    float beta;
} header;

typedef struct __attribute__((packed)) {
    uint8_t encoding;
    uint8_t format;
    uint32_t count;
} label;

constexpr int FOR_H_ALONE = 0x80; /* added to the encoding */

static_assert(sizeof(header) == ECTL_HEADER_SIZE, "the header is copied as it lies");
static_assert(sizeof(label) == ECTL_LABEL_SIZE, "so is a label");

const ectl_envelope ectl_message_envelope = {"message", "ECTL", 1, sizeof(header)};

static size_t trailer_size(size_t slice_length) {
    return slice_length * sizeof(float) + ECTL_CHECKSUM_SIZE;
}

size_t ectl_message_size(size_t parts, size_t payload_size, size_t slice_length) {
    return sizeof(header) + parts * (sizeof(label) + payload_size) + trailer_size(slice_length);
}

void ectl_label_write(const ectl_payload *payload, bool steers, uint8_t *target) {
    const bool listed = ectl_lists_entries(payload->encoding);
    const label fields = {(uint8_t)(payload->encoding | (steers ? 0 : FOR_H_ALONE)),
                          (uint8_t)payload->format, listed ? (uint32_t)payload->count : 0};
    memcpy(target, &fields, sizeof fields);
}

void ectl_header_write(const ectl_message *message, uint8_t *bytes) {
    header fields = {
        .version = ectl_message_envelope.version,
        .parts = (uint8_t)message->part_count,
        .settings_hash = message->settings_hash,
        .client = message->client,
        .round = message->round,
        .dim = message->dim,
        .slice_length = (uint32_t)message->slice_length,
        .beta = message->beta,
    };
    memcpy(fields.magic, ectl_message_envelope.magic, ECTL_MAGIC_SIZE);
    memcpy(bytes, &fields, sizeof fields);
}

size_t ectl_message_seal(const ectl_message *message, size_t parts_end, ectl_machine machine,
                         uint8_t *bytes, uint8_t *copy) {
    ectl_header_write(message, bytes);
    if (message->slice_length > 0)
        memmove(bytes + parts_end, message->slice, message->slice_length * sizeof(float));
    size_t size = parts_end + trailer_size(message->slice_length);
    ectl_envelope_seal(&ectl_message_envelope, machine, bytes, size, copy);
    return size;
}

static const char *header_fault(const header *fields) {
    if (fields->parts == 0)
        return "number of parts";
    if (fields->dim == 0 || fields->dim > ECTL_MAX_DIM)
        return "dimension";
    if (fields->slice_length > fields->dim)
        return "slice length";
    if (!(fields->beta >= 0 && fields->beta <= 1))
        return "beta";
    return nullptr;
}

static ectl_status invalid(const char *fault, ectl_error *error) {
    return ECTL_FAIL(error, ECTL_MALFORMED, "the message's header has an invalid %s", fault);
}

static ectl_status truncated(ectl_bytes bytes, size_t needed, ectl_error *error) {
    return ECTL_FAIL(error, ECTL_MALFORMED,
                     "the message is truncated: %zu bytes, and it takes %zu or more", bytes.size,
                     needed);
}

/* Moves `at` past the part. */
static ectl_status open_part(ectl_bytes bytes, const ectl_message *message, size_t *at,
                             ectl_term *part, ectl_error *error) {
    const uint8_t *data = bytes.data;
    label fields;
    if (*at + sizeof fields > bytes.size)
        return truncated(bytes, *at + sizeof fields, error);
    memcpy(&fields, data + *at, sizeof fields);
    *at += sizeof fields;
    *part = (ectl_term){.payload = {.data = data + *at,
                                    .encoding = fields.encoding % FOR_H_ALONE,
                                    .format = fields.format,
                                    .dim = message->dim,
                                    .count = fields.count},
                        .steers = fields.encoding < FOR_H_ALONE,
                        .beta = message->beta};
    const char *fault = ectl_payload_open(&part->payload, bytes.size - *at);
    if (fault)
        return invalid(fault, error);
    if (*at + part->payload.values_at > bytes.size)
        return truncated(bytes, *at + part->payload.values_at, error);
    *at += part->payload.size;
    return ECTL_OK;
}

ectl_status ectl_message_open(ectl_bytes bytes, ectl_term *parts, size_t capacity,
                              ectl_message *message, ectl_error *error) {
    header fields;
    ECTL_TRY(ectl_envelope_open(&ectl_message_envelope, bytes.data, bytes.size, &fields, error));
    if (header_fault(&fields))
        return invalid(header_fault(&fields), error);
    *message = (ectl_message){
        .settings_hash = fields.settings_hash,
        .client = fields.client,
        .round = fields.round,
        .dim = fields.dim,
        .beta = fields.beta,
        .parts = parts,
        .part_count = fields.parts,
        .slice_length = fields.slice_length,
    };
    size_t at = sizeof fields;
    for (size_t i = 0; i < fields.parts; i++) {
        ectl_term beyond;
        ectl_term *part = i < capacity ? &parts[i] : &beyond;
        ECTL_TRY(open_part(bytes, message, &at, part, error));
        if (part->steers)
            continue;
        if (i != 1 || fields.parts != 2)
            return invalid("encoding", error);
        parts[0].beta = 0;
    }
    message->size = at + trailer_size(fields.slice_length);
    return ECTL_OK;
}

ectl_status ectl_message_check_whole(ectl_bytes bytes, const ectl_kernels *kernels,
                                     const ectl_message *message, ectl_error *error) {
    return ectl_envelope_verify(&ectl_message_envelope, (ectl_machine){.kernels = kernels},
                                bytes.data, bytes.size, message->size, error);
}

ectl_status ectl_message_check_values(ectl_bytes bytes, const ectl_kernels *kernels,
                                      ectl_message *message, ectl_error *error) {
    for (size_t i = 0; i < message->part_count; i++) {
        ectl_key peak = 0;
        if (!ectl_payload_is_sound(kernels, &message->parts[i].payload, &peak))
            return ECTL_FAIL(error, ECTL_MALFORMED,
                             "the message's indices or levels are out of order or out of range");
        message->peak += (double)ectl_magnitude_of(peak);
    }
    message->slice = (const uint8_t *)bytes.data + bytes.size - trailer_size(message->slice_length);
    message->slice_peak = kernels->peak(message->slice, ECTL_FP32, message->slice_length);
    if (!(message->peak < (double)ectl_magnitude_of(ECTL_KEY_VALUE_LIMIT)) ||
        message->slice_peak >= ECTL_KEY_VALUE_LIMIT)
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the message holds NaN, infinity or a magnitude of 2^124 or more");
    return ECTL_OK;
}

ectl_status ectl_message_inspect(const void *message, size_t size, ectl_message_info *info,
                                 ectl_error *error) {
    ectl_message opened;
    ectl_term parts[ECTL_MAX_REPEATS];
    ECTL_TRY(
        ectl_message_open((ectl_bytes){message, size}, parts, ECTL_MAX_REPEATS, &opened, error));
    *info = (ectl_message_info){
        .client = opened.client,
        .round = opened.round,
        .settings_hash = opened.settings_hash,
        .dim = opened.dim,
        .beta = opened.beta,
        .size = opened.size,
        .resync_bytes = opened.slice_length * sizeof(float),
    };
    for (const ectl_term *part = parts; part < parts + opened.part_count; part++) {
        info->entries += part->payload.count;
        info->index_bytes += ectl_index_size(&part->payload);
        info->value_bytes += part->payload.size - ectl_index_size(&part->payload);
    }
    return ECTL_OK;
}
