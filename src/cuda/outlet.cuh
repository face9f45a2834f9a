/* Where a server's sum goes. */
#ifndef ECTL_CUDA_OUTLET_CUH
#define ECTL_CUDA_OUTLET_CUH

#include "cuda/arrays.cuh"

/* As in ectl_sum. */
struct outlet {
    float *h;
    float beta;
    array_table arrays;
    bool adds;
    float factor;
};

template <int N> INLINE void deliver(const outlet &to, stripe<N> own, const float (&m)[N]) {
    float mean_h[N];
    float out[N];
    load(to.h, own, mean_h);
    if (to.adds)
        load(to.arrays, own, out);
    EACH (k, N) {
        const float direction = mean_h[k] + m[k];
        out[k] = to.adds ? out[k] + to.factor * direction : direction;
        mean_h[k] = taken_in(mean_h[k], to.beta, m[k])[0];
    }
    store(to.arrays, own, out);
    store(to.h, own, mean_h);
}

#endif
