/* Pairing a method with a compressor: whether they fit, the rescaling, and eta and beta. */
#ifndef ECTL_METHOD_TUNING_H
#define ECTL_METHOD_TUNING_H

#include "compress/compressor.h"
#include "method/presets.h"

/* What may change between rounds. */
typedef struct {
    ectl_spec spec;
    double scale; /* makes the compressor contractive, for a method that needs it so */
    double delta; /* of the compressor times its own best scale */
    float eta;
    float beta;
} ectl_tuning;

/* What may not. */
typedef struct {
    const ectl_preset *preset;
    ectl_shapes shapes; /* whose part is the vector; they must last as long as the tuning */
    bool no_overshoot;
} ectl_footing;

ectl_status ectl_tuning_resolve(ectl_footing footing, const char *compressor, double eta,
                                double beta, ectl_tuning *tuning, ectl_error *error);

static inline bool ectl_feeds_back(const ectl_preset *preset, const ectl_tuning *tuning) {
    return tuning->eta > 0 && preset->filters == 0 && !preset->gossips;
}

#endif
