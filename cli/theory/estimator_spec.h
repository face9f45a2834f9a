/* The text of --estimator. */
#ifndef CLI_THEORY_ESTIMATOR_SPEC_H
#define CLI_THEORY_ESTIMATOR_SPEC_H

#include "base/arguments.h"

/* Whether the text starts with an estimator's name. */
bool names_estimator(const char *text);

/* sampling:P[,P...], round-distributed:P[,P...][,base=A] or smoothing:TAU. `terms` is left to set.
 */
bool parse_estimator(arena *memory, const char *text, ectl_estimator *estimator, failure *why);

static inline bool is_kind(const ectl_estimator *estimator, ectl_estimator_kind kind) {
    return estimator && estimator->kind == kind;
}

static inline double probability_of(const ectl_estimator *estimator, size_t term) {
    return estimator->probabilities[term % larger(estimator->probability_count, 1)];
}

#endif
