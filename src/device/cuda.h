/* What the library asks of its CUDA back end, which a build may lack. */
#ifndef ECTL_DEVICE_CUDA_H
#define ECTL_DEVICE_CUDA_H

#include "compress/compressor.h"
#include "device/backend.h"

/* A compressor's working memory on a GPU, with the last payload that it made. */
typedef struct ectl_encoder ectl_encoder;

/* Where a part of a message goes. */
typedef struct {
    size_t part;
    const float *slice; /* of h, to follow the last part */
    size_t slice_length;
    void *dense_start; /* if given, v goes there uncompressed, and to h as well */
} ectl_delivery;

/* With ECTL_GRADIENT_TOO_LARGE, or another refusal of the first part, nothing else was done. */
typedef struct {
    ectl_payload payload; /* without `data` */
    unsigned alarms;
} ectl_outcome;

/* The message has yet to get its header, labels, preambles and checksum. */
typedef struct {
    uint8_t *bytes;
    size_t size;  /* without the checksum */
    uint32_t sum; /* the checksum of those bytes as they are */
    ectl_outcome parts[ECTL_MAX_REPEATS];
} ectl_arrival;

typedef struct {
    ectl_backend backend;

    /* Sets `machine->gpu`, with room for a round of these many payloads. Close it even on failure.
     */
    ectl_status (*open)(ectl_machine *machine, int device, size_t arrays,
                        const ectl_payload *largest, size_t payloads, ectl_error *error);
    void (*close)(ectl_gpu *gpu);
    void (*use_stream)(ectl_gpu *gpu, void *stream);

    /* NULL if memory is short. */
    ectl_encoder *(*create_encoder)(ectl_gpu *gpu, const ectl_spec *spec, uint64_t dim,
                                    size_t message_bound);
    void (*destroy_encoder)(ectl_encoder *encoder);

    /*
     * A round queues each part, and waits once. The first is screened if its step says that it has
     * been. A step's `sent.payload` is not read: it stands for the encoder's last.
     */
    ectl_status (*begin_round)(ectl_encoder *encoder, const ectl_input *gradient,
                               size_t array_count, ectl_error *error);
    void (*encode)(ectl_encoder *encoder, const ectl_step *step, ectl_delivery delivery);

    /*
     * The message goes straight to `wished` if that is pinned, and else to memory of the encoder's.
     * Meanwhile the GPU takes the last part into `sent`, unless the round was refused.
     */
    const ectl_arrival *(*finish_round)(ectl_encoder *encoder, void *wished,
                                        const ectl_pending *sent);

    /* Takes the last payload into vectors on the GPU or the host, which start at the range. */
    void (*take_in)(ectl_encoder *encoder, const ectl_pending *sent, ectl_range range);
} ectl_cuda_backend;

/* NULL in a build without CUDA. The call touches no GPU. */
const ectl_cuda_backend *ectl_cuda();

/*
 * By the time a value proves too large, state may be overwritten. So a client with any sends
 * nothing and stops. That must not depend on screening, which differs after a resume or a confirm.
 */
ECTL_INLINE bool ectl_refuses(unsigned alarms, bool stateless) {
    return alarms & (ECTL_GRADIENT_TOO_LARGE | (stateless ? ECTL_VALUE_TOO_LARGE : 0));
}

/* Reads the `device` setting: the GPU's number, or -1. */
ectl_status ectl_device_named(const char *name, uint64_t dim, int *number, ectl_error *error);

ectl_status ectl_check_runs_on_gpu(const ectl_spec *spec, ectl_error *error);

#endif
