/* A problem's constants, each with how well it is known. */
#ifndef CLI_THEORY_FINDINGS_H
#define CLI_THEORY_FINDINGS_H

#include <stddef.h>

#include "econtrol.h"

typedef enum {
    ESTIMATE,
    BOUND,    /* on the safe side */
    COMPUTED, /* in closed form, or by an iteration that has converged */
} certainty;

typedef enum {
    SMOOTHNESS,
    SMOOTHNESS_RMS,
    SMOOTHNESS_MAX,
    MU,
    MU_PL,
    START_GAP,
    START_DISTANCE,
    NOISE,
    OPTIMUM_DISSIMILARITY,
    DISSIMILARITY,
    OPTIMUM_GAP,
    CONSTANTS
} constant;

typedef struct {
    const char *key;
    const char *symbol;
    const char *meaning;
    size_t offset; /* in an ectl_problem */
} constant_name;

extern const constant_name constant_names[CONSTANTS];

typedef struct {
    ectl_problem problem;
    certainty known[CONSTANTS];
    double *client_smoothness;
    double row_smoothness; /* the largest; NaN where it is not known */
    size_t rows;
    double start_slope; /* |grad f(x0)|^2 */
} findings;

static inline double *constant_in(ectl_problem *problem, constant which) {
    return (double *)((char *)problem + constant_names[which].offset);
}

static inline void find(findings *found, constant which, double value, certainty known) {
    *constant_in(&found->problem, which) = value;
    found->known[which] = known;
}

#endif
