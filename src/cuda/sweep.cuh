/* One round of the client's rule, as a thread of a compressor sees it. method/sweep.h has the
 * modes. */
#ifndef ECTL_CUDA_SWEEP_CUH
#define ECTL_CUDA_SWEEP_CUH

#include "cuda/resident.cuh"

/* What the kernels of a round tell each other. Each leaves its counters at 0. */
struct ledger {
    unsigned refused; /* the last round that was */
    unsigned alarms;
    unsigned arrived; /* for is_last_block() */
    unsigned panels_done;
    ectl_payload wire; /* the last payload as it lies in a message, and here */
    resident sent;
    unsigned checksum;
    size_t message_size;
    size_t parts_size[2]; /* so far, before an even part and an odd one */
};

struct sweep {
    ectl_step step;
    array_table gradient;
    ledger *book;
    gate unless_refused;

    /* A first pass that is not screened can refuse the round while it runs, and so never asks. */
    __device__ bool is_called_off() const {
        return step.screened && unless_refused.is_closed();
    }

    __device__ void raise(unsigned alarms) const {
        if (alarms)
            atomicOr(&book->alarms, alarms);
    }

    __device__ void refuse(unsigned alarms) const {
        raise(alarms);
        book->refused = unless_refused.round;
    }
};

/* A warp takes a tile, and a block a span. */
constexpr int PER_THREAD = ECTL_TILE / WARP;
constexpr int SPAN_THREADS = 256;
constexpr int SPAN = SPAN_THREADS * PER_THREAD;

typedef stripe<PER_THREAD> tile_stripe;

INLINE tile_stripe stripe_of_span(size_t span, uint64_t dim) {
    return {span * SPAN + (size_t)(threadIdx.x / WARP) * ECTL_TILE, dim};
}

/* Passes g through the running means. `mean` is working room. */
template <int N>
INLINE void filter(const ectl_step &step, ectl_sweep_mode mode, stripe<N> own, unsigned present,
                   float (&g)[N], float (&mean)[N]) {
    for (size_t i = 0; i < step.filters; i++) {
        load((mode == ECTL_REPLAY ? step.new_means : step.means) + i * step.dim, own, mean);
        EACH (k, N)
            g[k] = mode != ECTL_REPLAY && present >> k & 1
                       ? running_mean(mean[k], g[k], step.eta)[0]
                       : mean[k];
        if (mode == ECTL_ADVANCE)
            store(step.new_means + i * step.dim, own, g);
    }
}

/* Writes eta e + g - h, or 0 for an entry that is frozen or absent. */
template <int N>
INLINE void read(const sweep &from, ectl_sweep_mode mode, stripe<N> own, float (&v)[N]) {
    const ectl_step &step = from.step;
    float e[N];
    float h[N];
    load(mode == ECTL_REPLAY ? step.new_e : step.e, own, e);
    load(step.h, own, h);
    const unsigned present = load(from.gradient, own, v);
    filter(step, mode, own, present, v, e);
    ectl_key gradient_peak = 0;
    ectl_key state_peak = 0;
    EACH (k, N) {
        const float g = step.without_gradient ? 0 : v[k];
        v[k] = 0;
        if (!(present >> k & 1))
            continue;
        const float u = g - h[k];
        e[k] = !step.e ? 0 : mode == ECTL_REPLAY ? e[k] : advanced_error(e[k], u)[0];
        v[k] = step.e ? compressor_input(e[k], u, step.eta)[0] : u;
        gradient_peak = max(gradient_peak, ectl_key_of(g));
        state_peak = max(state_peak, max(ectl_key_of(e[k]), ectl_key_of(h[k])));
    }
    if (mode != ECTL_ADVANCE)
        return;
    store(step.new_e, own, e);
    if (state_peak >= ECTL_KEY_STATE_LIMIT)
        from.raise(ECTL_STATE_TOO_LARGE);
    if (gradient_peak >= ECTL_KEY_GRADIENT_LIMIT && !step.screened)
        from.refuse(ECTL_GRADIENT_TOO_LARGE);
}

/* The last blocks take the first spans, which the next pass then finds in cache. */
INLINE void screen_span(const sweep &from) {
    float g[PER_THREAD];
    load(from.gradient, stripe_of_span(gridDim.x - 1 - blockIdx.x, from.step.dim), g);
    ectl_key peak = 0;
    EACH (k, PER_THREAD)
        peak = max(peak, ectl_key_of(g[k]));
    if (peak >= ECTL_KEY_GRADIENT_LIMIT)
        from.refuse(ECTL_GRADIENT_TOO_LARGE);
}

#endif
