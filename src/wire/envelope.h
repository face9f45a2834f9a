/* What messages and saved states share: four magic bytes, a version byte, a closing checksum. */
#ifndef ECTL_WIRE_ENVELOPE_H
#define ECTL_WIRE_ENVELOPE_H

#include "device/machine.h"

constexpr int ECTL_MAGIC_SIZE = 4;
constexpr int ECTL_CHECKSUM_SIZE = 4;

typedef struct {
    const char *noun;
    char magic[ECTL_MAGIC_SIZE + 1];
    uint8_t version;
    size_t header_size;
} ectl_envelope;

ectl_status ectl_envelope_check_room(const ectl_envelope *envelope, const void *buffer,
                                     size_t capacity, size_t size, ectl_error *error);

/* Writes the magic, the version and the checksum. If `copy` is given, the rest is copied there. */
void ectl_envelope_seal(const ectl_envelope *envelope, ectl_machine machine, void *data,
                        size_t size, void *copy);

/* Checks the magic and the version, and copies out the header. */
ectl_status ectl_envelope_open(const ectl_envelope *envelope, const void *data, size_t size,
                               void *header, ectl_error *error);

/* Checks the size against what the header implies, and then the checksum. */
ectl_status ectl_envelope_verify(const ectl_envelope *envelope, ectl_machine machine,
                                 const void *data, size_t size, size_t expected, ectl_error *error);

#endif
