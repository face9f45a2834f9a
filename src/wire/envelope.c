#include "wire/envelope.h"

#include <stdatomic.h>

#include "base/status.h"

constexpr int CACHE_LINE = 64;

typedef struct {
    const ectl_kernels *kernels;
    const uint8_t *data;
    size_t size;
    uint8_t *copy;
    _Atomic uint32_t sum;
} summing;

static void sum_share(void *context, ectl_part part) {
    summing *job = context;
    ectl_range bytes = ectl_share(part, job->size, CACHE_LINE);
    job->sum +=
        job->kernels->checksum(job->data + bytes.begin, bytes.end - bytes.begin, bytes.begin / 4,
                               job->copy ? job->copy + bytes.begin : nullptr);
}

static uint32_t checksum(ectl_machine machine, const void *data, size_t size, void *copy) {
    summing job = {machine.kernels, data, size - ECTL_CHECKSUM_SIZE, copy, 0};
    ectl_team_run(size >= ECTL_BYTES_WORTH_SHARING ? machine.team : nullptr, sum_share, &job);
    return job.sum;
}

ectl_status ectl_envelope_check_room(const ectl_envelope *envelope, const void *buffer,
                                     size_t capacity, size_t size, ectl_error *error) {
    if (!buffer || capacity < size)
        return ECTL_FAIL(error, ECTL_BUFFER_TOO_SMALL,
                         "the %s needs room for %zu bytes, and has %zu", envelope->noun, size,
                         buffer ? capacity : 0);
    return ECTL_OK;
}

void ectl_envelope_seal(const ectl_envelope *envelope, ectl_machine machine, void *data,
                        size_t size, void *copy) {
    uint8_t *bytes = data;
    memcpy(bytes, envelope->magic, ECTL_MAGIC_SIZE);
    bytes[ECTL_MAGIC_SIZE] = envelope->version;
    uint32_t sum = checksum(machine, data, size, copy);
    memcpy(bytes + size - ECTL_CHECKSUM_SIZE, &sum, sizeof sum);
}

ectl_status ectl_envelope_open(const ectl_envelope *envelope, const void *data, size_t size,
                               void *header, ectl_error *error) {
    const uint8_t *bytes = data;
    if (!data || size == 0)
        return ECTL_FAIL(error, ECTL_MALFORMED, "the %s is empty", envelope->noun);
    if (memcmp(bytes, envelope->magic, ectl_min(size, ECTL_MAGIC_SIZE)) != 0)
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "this is not an econtrol %s: it does not start with \"%s\"",
                         envelope->noun, envelope->magic);
    if (size > ECTL_MAGIC_SIZE && bytes[ECTL_MAGIC_SIZE] != envelope->version)
        return ECTL_FAIL(error, ECTL_FOREIGN,
                         "the %s has format version %u, and this library reads version %u",
                         envelope->noun, bytes[ECTL_MAGIC_SIZE], envelope->version);
    if (size < envelope->header_size)
        return ECTL_FAIL(error, ECTL_MALFORMED,
                         "the %s is truncated: %zu bytes, and its header alone takes %zu",
                         envelope->noun, size, envelope->header_size);
    memcpy(header, data, envelope->header_size);
    return ECTL_OK;
}

ectl_status ectl_envelope_verify(const ectl_envelope *envelope, ectl_machine machine,
                                 const void *data, size_t size, size_t expected,
                                 ectl_error *error) {
    if (size != expected)
        return ECTL_FAIL(error, ECTL_MALFORMED, "the %s is %s: %zu bytes instead of %zu",
                         envelope->noun, size < expected ? "truncated" : "too long", size,
                         expected);
    uint32_t stored;
    memcpy(&stored, (const uint8_t *)data + size - ECTL_CHECKSUM_SIZE, sizeof stored);
    if (stored != checksum(machine, data, size, nullptr))
        return ECTL_FAIL(error, ECTL_MALFORMED, "the %s is damaged: its checksum does not match",
                         envelope->noun);
    return ECTL_OK;
}
