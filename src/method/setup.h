/* Settings, checked and completed: what a client and a server both start from. */
#ifndef ECTL_METHOD_SETUP_H
#define ECTL_METHOD_SETUP_H

#include "method/layout.h"
#include "method/tuning.h"

typedef struct {
    const ectl_preset *preset;
    ectl_tuning tuning; /* at the start */
    uint64_t dim;
    bool keeps_e;
    bool keeps_h;
    bool error_outside;
    bool starts_at_gradient;
    uint64_t warmup;
    size_t parts; /* of a message */
    uint32_t resync_period;
    uint32_t hash;
    ectl_layout layout;
    ectl_machine machine;
} ectl_setup;

/* Everything that needs no allocation. */
ectl_status ectl_setup_resolve(ectl_setup *setup, const ectl_settings *settings, ectl_error *error);

/* `setup` starts zeroed. Release it even if this fails. */
ectl_status ectl_setup_create(ectl_setup *setup, const ectl_settings *settings, ectl_error *error);
void ectl_setup_release(ectl_setup *setup);

/* The vectors that a round writes anew: e, or the running means of g. */
static inline size_t ectl_carried_vectors(const ectl_setup *setup) {
    return setup->keeps_e + setup->preset->filters;
}

/* The entries of h that a client sends along with its message of that round. */
ectl_range ectl_resync_slice(const ectl_setup *setup, uint64_t round);

/* For a factor by which state is rescaled. */
ectl_status ectl_check_factor(double factor, ectl_error *error);

#endif
