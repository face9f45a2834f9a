/*
 * The rule's passes on a CPU. m is known only when the whole vector has been seen. Taking it in
 * then would cost a second pass over memory, so it waits, and the next round does so just ahead of
 * its own advance. Every phase prefetches, or memory would idle while the others run.
 */
#include "kernels/dtypes.h"
#include "kernels/rule.h"

constexpr int PREFETCH_ENTRIES = PREFETCH_BYTES / sizeof(float);

typedef struct {
    vi gradient;
    vf state;
} peaks;

INLINE void advance_vector(const ectl_stretch *s, size_t i, size_t lanes, peaks *seen) {
    vf g = load_as_float(s->g, s->dtype, i, lanes);
    vf h = s->h ? vf_load(s->h + i, lanes) : (vf){};
    vf u = g - h;
    vf v = u;
    if (s->e) {
        vf e = advanced_error(vf_load(s->e + i, lanes), u);
        v = compressor_input(e, u, s->eta);
        vf_store(s->new_e + i, e, lanes);
        seen->state = vf_larger_magnitude(seen->state, s->h ? vf_larger_magnitude(e, h) : e);
    } else if (s->h) {
        seen->state = vf_larger_magnitude(seen->state, h);
    }
    store_as(s->v, ECTL_FP32, i, v, lanes);
    if (!s->screened)
        seen->gradient = vi_max(seen->gradient, vf_keys(g));
}

/* As vf_flush(), by a branch that is seldom taken. */
INLINE float flushed(float x) {
    return __builtin_expect(fabsf(x) < 0x1p-126F, 0) ? 0 : x;
}

INLINE size_t take_in_entries(const ectl_batch *m, size_t entry, ectl_range range,
                              ectl_loose_float *e, ectl_loose_float *h, float beta) {
    for (; m->index[entry] < range.end; entry++) {
        size_t i = m->index[entry] - range.begin;
        float value = m->value[entry];
        if (e) {
            prefetch(e + i, PREFETCH_BYTES);
            e[i] -= value;
        }
        if (h) {
            prefetch(h + i, PREFETCH_BYTES);
            h[i] = flushed(h[i] + beta * value);
        }
    }
    return entry;
}

INLINE void combine_typed(ectl_dtype dtype, float *mean_m, float *h, float beta, void *direction,
                          bool past_cache, size_t count) {
    EACH_VECTOR(count, {
        vf m = vf_load(mean_m + i, lanes);
        vf mean_h = h ? vf_load(h + i, lanes) : (vf){};
        if (past_cache && lanes == LANES)
            vi_store_past_cache((float *)direction + i, (vi)(mean_h + m));
        else
            store_as(direction, dtype, i, mean_h + m, lanes);
        if (h)
            vf_store(h + i, taken_in(mean_h, beta, m), lanes);
        vf_store(mean_m + i, (vf){}, lanes);
    });
}

/* The rest drives the loops. Branches that look alike tell the compiler which vectors exist. */
/* NOLINTBEGIN(bugprone-branch-clone,misc-redundant-expression) */

INLINE void prefetch_stretch(const ectl_stretch *s, size_t i) {
    prefetch(s->g, (i + PREFETCH_ENTRIES) * ectl_dtype_size(s->dtype));
    if (s->e)
        prefetch(s->e, (i + PREFETCH_ENTRIES) * sizeof(float));
    if (s->e && !s->screened)
        prefetch(s->new_e, (i + PREFETCH_ENTRIES) * sizeof(float));
    if (s->h)
        prefetch(s->h, (i + PREFETCH_ENTRIES) * sizeof(float));
}

INLINE unsigned advance_stretch(ectl_stretch s) {
    peaks seen = {{}, {}};
    EACH_VECTOR(s.count, {
        prefetch_stretch(&s, i);
        advance_vector(&s, i, lanes, &seen);
    });
    bool gradient = vi_greater(seen.gradient, vi_all(ECTL_KEY_GRADIENT_LIMIT - 1));
    bool state = vi_greater((vi)seen.state, vi_all(ECTL_KEY_STATE_LIMIT - 1));
    return (gradient ? ECTL_GRADIENT_TOO_LARGE : 0U) | (state ? ECTL_STATE_TOO_LARGE : 0U);
}

INLINE unsigned advance_typed(ectl_dtype dtype, ectl_stretch s) {
    s.dtype = dtype;
    if (s.e && s.screened)
        return s.h ? advance_stretch(s) : advance_stretch(s);
    s.screened = false;
    if (s.e)
        return s.h ? advance_stretch(s) : advance_stretch(s);
    return s.h ? advance_stretch(s) : advance_stretch(s);
}

/* Writes new_e and v. Returns the ECTL_..._TOO_LARGE flags. */
static unsigned advance(const ectl_stretch *stretch) {
    return BY_DTYPE(advance_typed, stretch->dtype, *stretch);
}

/* e and h start at the range, and one may be NULL. Returns the first entry beyond the range. */
static size_t take_in(const ectl_batch *m, size_t entry, ectl_range range, void *e, void *h,
                      float beta) {
    if (!h)
        return take_in_entries(m, entry, range, e, nullptr, beta);
    return e ? take_in_entries(m, entry, range, e, h, beta)
             : take_in_entries(m, entry, range, nullptr, h, beta);
}

/* NOLINTEND(bugprone-branch-clone,misc-redundant-expression) */

INLINE void replay_typed(ectl_dtype dtype, ectl_stretch s) {
    s.dtype = dtype;
    EACH_VECTOR(s.count, {
        prefetch_stretch(&s, i);
        vf u = load_as_float(s.g, dtype, i, lanes) - (s.h ? vf_load(s.h + i, lanes) : (vf){});
        vf v = s.e ? compressor_input(vf_load(s.new_e + i, lanes), u, s.eta) : u;
        store_as(s.v, ECTL_FP32, i, v, lanes);
    });
}

/* Writes the same v again, after advance(). */
static void replay(const ectl_stretch *stretch) {
    BY_DTYPE(replay_typed, stretch->dtype, *stretch);
}

INLINE void filter_typed(ectl_dtype dtype, const void *g, const float *old, float weight,
                         float *filtered, size_t count) {
    EACH_VECTOR(count, {
        prefetch(g, (i + PREFETCH_ENTRIES) * ectl_dtype_size(dtype));
        prefetch(old + i, PREFETCH_BYTES);
        vf mean = running_mean(vf_load(old + i, lanes), load_as_float(g, dtype, i, lanes), weight);
        vf_store(filtered + i, mean, lanes);
    });
}

static void filter(const void *g, ectl_dtype dtype, const float *old, float weight, float *filtered,
                   size_t count) {
    BY_DTYPE(filter_typed, dtype, g, old, weight, filtered, count);
}

/* `mean_m` comes back zeroed. */
static void combine(float *mean_m, float *h, float beta, void *direction, ectl_dtype dtype,
                    size_t count) {
    BY_DTYPE(combine_typed, dtype, mean_m, h, beta, direction, false, count);
}

static void combine_past_cache(float *mean_m, float *h, float beta, float *direction,
                               size_t count) {
    combine_typed(ECTL_FP32, mean_m, h, beta, direction, true, count);
}
