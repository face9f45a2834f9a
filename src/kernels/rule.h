/*
 * The update rule, which is Algorithm 2 of the EControl paper when beta = 1:
 *
 *     advance:  u = g - h     v = eta e + u     e += u
 *     compress: m = C(v)
 *     take in:  e -= m        h += beta m
 *     server:   direction = mean of (h + m)
 *
 * Each formula fixes how it rounds, for every CPU and GPU.
 */
#ifndef ECTL_KERNELS_RULE_H
#define ECTL_KERNELS_RULE_H

INLINE vf advanced_error(vf e, vf u) {
    return vf_flush(e + u);
}

/* eta e + u, from the e that already includes u, so that it can be formed again later. */
INLINE vf compressor_input(vf e_plus_u, vf u, float eta) {
    return eta * e_plus_u + (1 - eta) * u;
}

/* State with a multiple of m taken in. */
INLINE vf taken_in(vf state, float factor, vf m) {
    return vf_flush(state + factor * m);
}

/* Methods with momentum put this in the place of g. */
INLINE vf running_mean(vf mean, vf g, float weight) {
    return vf_flush(mean + weight * (g - mean));
}

#endif
