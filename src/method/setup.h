/* Settings, checked and completed: what a client and a server both start from. */
#ifndef ECTL_METHOD_SETUP_H
#define ECTL_METHOD_SETUP_H

#include "device/cuda.h"
#include "method/layout.h"
#include "method/slicing.h"
#include "method/tuning.h"

typedef struct {
    const ectl_preset *preset;
    ectl_tuning tuning;   /* at the start */
    ectl_payload largest; /* under that tuning */
    uint64_t dim;         /* of the slice */
    ectl_slicing slicing;
    bool keeps_e;
    bool keeps_h;
    bool error_outside;
    bool no_overshoot;
    bool starts_at_gradient;
    uint64_t warmup;
    size_t parts; /* of a message */
    uint32_t resync_period;
    uint32_t hash;
    int gpu_number; /* -1 on the host */
    ectl_layout layout;
    ectl_machine machine;
} ectl_setup;

/* Everything that needs no allocation. With `receiver` it is the downlink's, for either end. */
ectl_status ectl_setup_resolve(ectl_setup *setup, const ectl_settings *settings, ectl_error *error);

/* `setup` starts zeroed. Release it even if this fails. `senders` is 0 for a client. */
ectl_status ectl_setup_create(ectl_setup *setup, const ectl_settings *settings, uint32_t senders,
                              ectl_error *error);
void ectl_setup_release(ectl_setup *setup);

void ectl_setup_use_stream(ectl_setup *setup, void *stream);

static inline ectl_footing ectl_footing_of(const ectl_setup *setup) {
    return (ectl_footing){setup->preset, setup->tuning.spec.shapes, setup->no_overshoot};
}

/* Shorthand for the back end's. Vectors are NULL if there are none. */
bool ectl_allocate_vectors(const ectl_setup *setup, size_t count, float **vectors);
void ectl_release_vectors(const ectl_setup *setup, float *vectors);

static inline void ectl_copy(const ectl_setup *setup, void *target, const void *source,
                             size_t count) {
    if (count > 0 && target != source)
        setup->machine.backend->copy(&setup->machine, target, source, count);
}

static inline void ectl_clear(const ectl_setup *setup, float *values, size_t count) {
    setup->machine.backend->clear(&setup->machine, values, count);
}

static inline void ectl_scale(const ectl_setup *setup, float *values, double factor, size_t count) {
    if (values)
        setup->machine.backend->scale(&setup->machine, values, (float)factor, count);
}

/* What a call that has used the back end ends with. */
static inline ectl_status ectl_device_status(const ectl_setup *setup, ectl_error *error) {
    return setup->machine.backend->status(&setup->machine, error);
}

/* The vectors that a round writes anew: e, or the running means of g. */
static inline size_t ectl_carried_vectors(const ectl_setup *setup) {
    return setup->keeps_e + setup->preset->filters;
}

static inline bool ectl_is_stateless(const ectl_setup *setup) {
    return ectl_carried_vectors(setup) == 0 && !setup->keeps_h;
}

/* The entries of h that a client sends along with its message of that round. */
ectl_range ectl_resync_slice(const ectl_setup *setup, uint64_t round);
size_t ectl_longest_resync_slice(const ectl_setup *setup);

/* In any round, under the first tuning. */
size_t ectl_longest_message(const ectl_setup *setup);

/* For a factor by which state is rescaled. */
ectl_status ectl_check_factor(double factor, ectl_error *error);

#endif
