/* Vectors in host memory. */
#include "base/memory.h"
#include "device/backend.h"
#include "device/host_sum.h"

static float *allocate(const ectl_machine *, size_t vectors, uint64_t dim) {
    return ectl_allocate(vectors, dim * sizeof(float));
}

static void release(const ectl_machine *, float *vectors) {
    ectl_release(vectors);
}

static ectl_status status(const ectl_machine *, ectl_error *) {
    return ECTL_OK;
}

static void copy(const ectl_machine *machine, void *target, const void *source, size_t count) {
    ectl_team_copy(machine->team, target, source, count * sizeof(float));
}

static void clear(const ectl_machine *, float *values, size_t count) {
    memset(values, 0, count * sizeof *values);
}

static void scale(const ectl_machine *machine, float *values, float factor, size_t count) {
    machine->kernels->scale(values, factor, count);
}

static ectl_key peak(const ectl_machine *machine, const void *data, ectl_dtype dtype,
                     size_t count) {
    return machine->kernels->peak(data, dtype, count);
}

static void add_vector(const ectl_machine *machine, const float *source, size_t count, float weight,
                       float *target) {
    machine->kernels->add_scaled(target, source, weight, count);
}

static ectl_status prepare(const ectl_machine *machine, const ectl_message *, size_t,
                           const ectl_output *, size_t, ectl_error *error) {
    return status(machine, error);
}

static void add_payload(const ectl_machine *machine, const ectl_payload *payload, ectl_range range,
                        float weight, float *target) {
    ectl_payload_add(machine->kernels, payload, range, weight, target);
}

const ectl_backend ectl_host = {
    .allocate = allocate,
    .release = release,
    .status = status,
    .copy = copy,
    .clear = clear,
    .scale = scale,
    .peak = peak,
    .add_vector = add_vector,
    .prepare = prepare,
    .add_payload = add_payload,
    .sum = ectl_host_sum,
};
