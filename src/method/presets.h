/* A method is a row of parameters for the one update rule. */
#ifndef ECTL_METHOD_PRESETS_H
#define ECTL_METHOD_PRESETS_H

#include "econtrol.h"

typedef enum {
    ECTL_ZERO,
    ECTL_TENTH,
    ECTL_ONE,
    ECTL_DELTA,
    ECTL_SAFE_DELTA, /* the most that the rule bears with this compressor */
} ectl_coefficient;

/* What a round's message is made of. */
typedef enum {
    ECTL_ONE_PART,
    ECTL_PART_FOR_H, /* a second part, C(g - h), is all that h takes in */
    ECTL_REPEATED,   /* each further part compresses what is left; so does the downlink */
} ectl_parts;

/* The result that covers the method. */
typedef enum {
    ECTL_NO_THEOREM,
    ECTL_BY_BIASED_ABC,
    ECTL_BY_EC,
    ECTL_BY_EC_IDEAL,
    ECTL_BY_EC_WARMED_UP,
    ECTL_BY_ECONTROL,
    ECTL_BY_EC_DOUBLE,
    ECTL_BY_EF21,
    ECTL_RATE_OF_SGD2M,
    ECTL_RATE_OF_CHOCO,
    ECTL_RATE_OF_NEOLITHIC,
} ectl_analysis;

typedef struct {
    ectl_item item;
    ectl_coefficient eta;
    ectl_coefficient beta;
    bool starts_at_gradient; /* h does, for one dense message */
    bool starts_at_optimum;  /* which is where the caller takes that gradient */
    bool warms_up;           /* with rounds of EF21 */
    unsigned filters;        /* running means that g passes, with eta as their weight */
    bool gossips;            /* eta is the caller's step toward the neighbours */
    ectl_parts parts;
    enum { ECTL_ANY_COMPRESSOR, ECTL_ONLY_UNBIASED, ECTL_ONLY_NONE } takes;
    ectl_analysis analysis;
} ectl_preset;

ectl_status ectl_preset_named(const char *name, const ectl_preset **preset, ectl_error *error);

const char *ectl_default_compressor(const ectl_preset *preset);

#endif
