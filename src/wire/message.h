/* A message: header, one or more parts, a slice of h for resynchronising, checksum. */
#ifndef ECTL_WIRE_MESSAGE_H
#define ECTL_WIRE_MESSAGE_H

#include "wire/envelope.h"

constexpr int ECTL_HEADER_SIZE = 38;
constexpr int ECTL_LABEL_SIZE = 6;

/* m is the sum of the parts that steer. A part that does not is for h, which then takes no other.
 */
typedef struct {
    ectl_payload payload;
    bool steers;
    float beta; /* h += beta times this part */
} ectl_term;

typedef struct {
    uint32_t settings_hash;
    uint32_t client;
    uint64_t round;
    uint64_t dim;
    float beta;
    ectl_term *parts;
    size_t part_count;
    const void *slice;
    size_t slice_length;
    size_t size;
    double peak;         /* the sum of the parts' largest magnitudes; set by checking the values */
    ectl_key slice_peak; /* likewise */
} ectl_message;

extern const ectl_envelope ectl_message_envelope;

size_t ectl_message_size(size_t parts, size_t payload_size, size_t slice_length);

void ectl_header_write(const ectl_message *message, uint8_t *bytes);

/* Writes the label that goes before a payload. */
void ectl_label_write(const ectl_payload *payload, bool steers, uint8_t *target);

/*
 * Completes a message whose parts already lie between ECTL_HEADER_SIZE and `parts_end`. Returns its
 * size.
 */
size_t ectl_message_seal(const ectl_message *message, size_t parts_end, ectl_machine machine,
                         uint8_t *bytes, uint8_t *copy);

/*
 * Finds the parts, of which `parts` takes the first `capacity`. The message points into `bytes`,
 * and must pass both checks before it is decoded. The second needs all the parts.
 */
ectl_status ectl_message_open(ectl_bytes bytes, ectl_term *parts, size_t capacity,
                              ectl_message *message, ectl_error *error);
ectl_status ectl_message_check_whole(ectl_bytes bytes, const ectl_kernels *kernels,
                                     const ectl_message *message, ectl_error *error);
ectl_status ectl_message_check_values(ectl_bytes bytes, const ectl_kernels *kernels,
                                      ectl_message *message, ectl_error *error);

#endif
