/* What a hub and its nodes agree on. */
#ifndef ECTL_FEDERATION_TERMS_H
#define ECTL_FEDERATION_TERMS_H

#include "device/machine.h"

/* The two settings point into `names`, so this is never copied. */
typedef struct {
    ectl_federation names;
    ectl_settings up;
    ectl_settings down;
    bool up_adapts; /* as in sender.h */
    bool down_adapts;
} ectl_terms;

ectl_status ectl_terms_resolve(const ectl_settings *settings, ectl_terms *terms, ectl_error *error);

/* Against ECTL_MAX_FEDERATED. The values need no alignment. */
ectl_status ectl_check_federated(ectl_machine machine, const void *values, uint64_t dim,
                                 const char *noun, ectl_error *error);

#endif
