/* Decodes a payload into vectors. No two threads of a kernel have the same entry. */
#include "cuda/resident.cuh"

#include "kernels/tiles.h"
#include "kernels/values.h"

constexpr int AT_ONCE = ECTL_BATCH / LANES;
constexpr int THREADS = 256;

constexpr uint64_t NOWHERE = UINT64_MAX;

INLINE void add(const sink &into, bool dense, const uint64_t (&index)[AT_ONCE],
                const float (&m)[AT_ONCE]) {
    EACH (which, 2) {
        const destination to = into.to[which];
        if (!into.has(which))
            continue;
        float *place[AT_ONCE];
        float old[AT_ONCE];
        EACH (k, AT_ONCE)
            place[k] = place_of(into.range, to, into.arrays, index[k]);
        EACH (k, AT_ONCE)
            old[k] = place[k] ? *place[k] : 0;
        EACH (k, AT_ONCE)
            if (place[k])
                *place[k] = dense || to.flushes ? taken_in(old[k], to.factor, m[k])[0]
                                                : old[k] + to.factor * m[k];
    }
}

/* A vector's threads add the first `count` values, up to a batch, which start at that index. */
INLINE void add_run(const sink &into, const float *values, uint64_t begin, size_t count) {
    uint64_t index[AT_ONCE];
    float m[AT_ONCE];
    EACH (k, AT_ONCE) {
        const size_t i = (size_t)k * LANES + own_lane();
        index[k] = i < count ? begin + i : NOWHERE;
        m[k] = i < count ? values[i] : 0;
    }
    add(into, true, index, m);
}

static __global__ void add_floats(const float *values, ectl_range range, sink into) {
    const size_t at = thread_number() / LANES * ECTL_BATCH;
    if (range.begin + at < range.end && !into.unless_refused.is_closed())
        add_run(into, values + at, range.begin + at, range.end - range.begin - at);
}

static __global__ void add_tiles(const resident *source, sink into) {
    const ectl_payload &payload = source->payload;
    const size_t tile = into.range.begin / ECTL_TILE + thread_number() / LANES;
    const uint64_t begin = tile * ECTL_TILE;
    if (into.unless_refused.is_closed() || begin >= ectl_min(payload.count, into.range.end))
        return;
    const size_t count = ectl_min(ECTL_TILE, payload.dim - begin);
    SCRATCH(float, values, ECTL_TILE);
    const uint8_t *codes = payload.data + payload.values_at +
                           source->widths_before[tile] * ectl_tile_size(ECTL_TILE, 1);
    unpack_tile(payload.format, ectl_shape_of(&payload, begin), codes, count, source->rungs, values,
                false);
    for (size_t at = 0; at < count; at += ECTL_BATCH)
        add_run(into, values + at, begin + at, count - at);
}

/*
 * A search, since a walk along the highs would be as long as the gaps between entries. The lane's
 * entries go side by side, and those beyond the count repeat the last.
 */
INLINE void find_high_bits(const resident &source, size_t first, size_t count,
                           uint32_t (&found)[AT_ONCE]) {
    const uint32_t *words = source.first_words + first / ECTL_BATCH;
    uint32_t entry[AT_ONCE];
    EACH (k, AT_ONCE) {
        entry[k] = (uint32_t)(first + ectl_min((size_t)k * LANES + own_lane(), count - 1));
        found[k] = words[0];
    }
    for (uint32_t left = words[1] - words[0] + 1; left > 1; left -= left / 2)
        EACH (k, AT_ONCE)
            found[k] += source.ones_before[found[k] + left / 2] <= entry[k] ? left / 2 : 0;
    uint64_t bits[AT_ONCE];
    EACH (k, AT_ONCE) {
        bits[k] = ((const uint64_t *)(source.payload.data + source.payload.highs_at))[found[k]];
        entry[k] -= source.ones_before[found[k]];
    }
    EACH (k, AT_ONCE) {
        for (; entry[k] > 0; entry[k]--)
            bits[k] &= bits[k] - 1;
        found[k] = 64 * found[k] + (uint32_t)__ffsll((long long)bits[k]) - 1;
    }
}

static __global__ void add_entries(const resident *source, ectl_range entries, sink into) {
    const ectl_payload &payload = source->payload;
    const size_t first = entries.begin + thread_number() / LANES * ECTL_BATCH;
    if (into.unless_refused.is_closed() || first >= ectl_min(payload.count, entries.end))
        return;
    const size_t count = ectl_min(ECTL_BATCH, payload.count - first);
    SCRATCH(float, values, ECTL_BATCH);
    SCRATCH(int32_t, lows, ECTL_BATCH);
    uint32_t high_bits[AT_ONCE] = {};
    if (!source->indices) {
        find_high_bits(*source, first, count, high_bits);
        unpack_planes(payload.data + ectl_lows_from(&payload, first), count, payload.low_bits,
                      lows);
    }
    unpack_values(&payload, source->rungs, first, count, values);
    uint64_t index[AT_ONCE];
    float m[AT_ONCE];
    EACH (k, AT_ONCE) {
        const size_t i = (size_t)k * LANES + own_lane();
        m[k] = i < count ? values[i] : 0;
        index[k] = i >= count ? NOWHERE
                   : source->indices
                       ? source->indices[first + i]
                       : ectl_index_from(payload.low_bits, first + i, high_bits[k], lows[i]);
    }
    add(into, false, index, m);
}

void pour_floats(ectl_gpu *gpu, const float *values, ectl_range range, sink into) {
    launch(gpu, add_floats, ectl_ceil_div(range.end - range.begin, (size_t)THREADS * AT_ONCE),
           THREADS, values, range, into);
}

void pour(ectl_gpu *gpu, const resident *source, ectl_encoding encoding, ectl_range entries,
          sink into) {
    const size_t tiles = ectl_ceil_div(into.range.end, ECTL_TILE) - into.range.begin / ECTL_TILE;
    if (encoding == ECTL_SPARSE)
        launch(gpu, add_entries,
               ectl_ceil_div(entries.end - entries.begin, (size_t)VECTORS_PER_BLOCK * ECTL_BATCH),
               ROUTINE_THREADS, source, entries, into);
    else
        launch(gpu, add_tiles, ectl_ceil_div(tiles, VECTORS_PER_BLOCK), ROUTINE_THREADS, source,
               into);
}
