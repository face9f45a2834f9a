/* The work on whole vectors, wherever they lie. Clients and servers reach their state through it.
 */
#ifndef ECTL_DEVICE_BACKEND_H
#define ECTL_DEVICE_BACKEND_H

#include "wire/message.h"
#include "wire/reader.h"

typedef struct {
    const ectl_payload *payload;
    double weight;
} ectl_addend;

/* With m the weighted sum, taken in this order: arrays = h + m, and then h += beta m. */
typedef struct {
    uint64_t dim;
    const ectl_addend *addends;
    size_t addend_count;
    float *h; /* or NULL */
    float beta;
    const float *factor; /* if given, that multiple of h + m is added to the arrays instead */
    const ectl_output *arrays;
    size_t array_count;
    ectl_reader *readers; /* one for each addend and thread */
} ectl_sum;

/* Without h, sparse messages go straight into the arrays, and touch only their own entries. */
bool ectl_sum_is_direct(const ectl_sum *sum);

/* Low-rank payloads of the same matrices are summed panel by panel, and never directly. */
bool ectl_sum_is_by_panels(const ectl_sum *sum);

/* Payloads are in host memory. An error of a GPU is kept until `status` is asked. */
struct ectl_backend {
    float *(*allocate)(const ectl_machine *machine, size_t vectors, uint64_t dim); /* zeroed */
    void (*release)(const ectl_machine *machine, float *vectors);
    ectl_status (*status)(const ectl_machine *machine, ectl_error *error);

    /* These two also take host memory, and are then done when they return. */
    void (*copy)(const ectl_machine *machine, void *target, const void *source, size_t count);
    void (*clear)(const ectl_machine *machine, float *values, size_t count);

    void (*scale)(const ectl_machine *machine, float *values, float factor, size_t count);
    ectl_key (*peak)(const ectl_machine *machine, const void *data, ectl_dtype dtype, size_t count);
    void (*add_vector)(const ectl_machine *machine, const float *source, size_t count, float weight,
                       float *target);

    /* All that can fail in the next two, for these messages and arrays, is done here. */
    ectl_status (*prepare)(const ectl_machine *machine, const ectl_message *messages,
                           size_t message_count, const ectl_output *arrays, size_t array_count,
                           ectl_error *error);
    void (*add_payload)(const ectl_machine *machine, const ectl_payload *payload, ectl_range range,
                        float weight, float *target);
    void (*sum)(const ectl_machine *machine, const ectl_sum *sum);
};

extern const ectl_backend ectl_host;

#endif
