/* Measures a compressor's constants on vectors, through real messages. */
#ifndef CLI_THEORY_TRIAL_H
#define CLI_THEORY_TRIAL_H

#include "base/failure.h"

typedef enum {
    CLAIM_B,
    CLAIM_C,
    CLAIM_SMALL_B,
    CLAIM_SMALL_C,
    CLAIM_DELTA,
    CLAIM_OMEGA,
    CLAIMS
} claim;

extern const char *const claim_names[CLAIMS];

typedef struct {
    double stated;   /* NaN if the compressor makes no such claim */
    double measured; /* on the vector that most surely comes nearest to breaking it */
    double excess;   /* there, past the stated value and what chance explains */
} verdict;

typedef struct {
    ectl_constants constants;
    uint64_t dim;
    verdict claims[CLAIMS];
    size_t vectors; /* that were not zero */
    bool broken;
} trial;

trial trial_open(const ectl_constants *constants, uint64_t dim);

/* A random compressor gets about `entries` to compress in all, but 30 to 20,000 draws. */
bool trial_add(trial *self, const float *v, double entries, failure *why);

bool trial_add_hard_vectors(trial *self, failure *why);

#endif
