/* The norm of the whole vector, from one norm per tile, so that threads do not change it. */
#ifndef ECTL_COMPRESS_NORMS_H
#define ECTL_COMPRESS_NORMS_H

#include "compress/compressor.h"

/* Working memory: a double for each tile. Free it with ectl_release(). */
void *ectl_tile_norms_create(const ectl_spec *spec, uint64_t dim, unsigned threads);

/* Advances the step, fills `tile_norms`, and returns the p-norm of v. */
double ectl_advance_for_norm(ectl_step *step, double p, double *tile_norms);

/* The p-norm of a vector whose pieces have these. */
double ectl_join_norms(const double *norms, size_t count, double p);

/* Joining deals the pieces out to this many sums, which a GPU can form side by side. */
constexpr int ECTL_NORM_SUMS = 1024;

ECTL_INLINE bool ectl_norm_is_largest(double largest, size_t count, double p) {
    return largest == 0 || isinf(p) || count == 1;
}

ECTL_INLINE double ectl_norm_sum(const double *norms, size_t count, size_t number, double largest,
                                 double p) {
    const double inverse = 1 / largest;
    double sum = 0;
    for (size_t i = number; i < count; i += ECTL_NORM_SUMS)
        sum += ectl_power(norms[i] * inverse, p);
    return sum;
}

ECTL_INLINE double ectl_norm_of_sums(const double *sums, size_t count, double largest, double p) {
    double total = 0;
    for (size_t i = 0; i < ectl_min(count, ECTL_NORM_SUMS); i++)
        total += sums[i];
    return largest * ectl_power(total, 1 / p);
}

#endif
