/* From a shortlist and its cut to a sparse payload: tally each span, gather in order, and pack. */
#include "cuda/encoder.cuh"

#include "kernels/values.h"

constexpr int THREADS = 1024;
constexpr int AT_ONCE = 2;

/* A warp calls `take` with the value and the index of 32 entries at a time, in order. */
template <class Take>
INLINE void walk_span(const sweep &from, const shortlist &list, size_t span, Take take) {
    const bool replays = list.progress->replays;
    const listed_span listed = list.spans[span];
    const uint64_t first_index = span * list.span_length;
    const uint64_t begin = replays ? first_index : listed.begin;
    const uint64_t end =
        replays ? ectl_min(first_index + list.span_length, from.step.dim) : begin + listed.count;
    for (uint64_t at = begin; at < end; at += (size_t)AT_ONCE * WARP) {
        const stripe<AT_ONCE> own(at, end);
        float v[AT_ONCE];
        uint64_t index[AT_ONCE];
        load_candidates(from, list, replays, own, v);
        EACH (k, AT_ONCE)
            index[k] =
                replays || k >= own.count ? own[k] : first_index + list.entries.offsets[own[k]];
        EACH (k, AT_ONCE)
            if (at + (size_t)k * WARP < end)
                take(v[k], index[k]);
    }
}

/* The last block also lays out the payload. */
static __global__ void __launch_bounds__(THREADS)
    tally_spans(sweep from, shortlist list, ectl_value_format format, uint8_t *room) {
    if (from.unless_refused.is_closed())
        return;
    const ectl_cut cut = cut_of(list.progress->found);
    for (size_t span = thread_number() / WARP; span < list.span_count;
         span += thread_count() / WARP) {
        u64 tally = 0;
        walk_span(from, list, span, [&](float value, uint64_t) { tally += tally_of(value, cut); });
        tally = warp_sum(tally);
        if (threadIdx.x % WARP == 0)
            list.tallies[span] = tally;
    }
    if (!is_last_block(&from.book->arrived, gridDim.x))
        return;
    const size_t count = passing(scan_in_place(list.tallies, list.span_count), cut);
    if (threadIdx.x == 0) {
        from.book->wire = ectl_sparse_payload(from.step.dim, count, format);
        from.book->sent = {spread_out(from.book->wire, room), list.kept_indices};
    }
}

/* It also clears the highs. */
static __global__ void __launch_bounds__(THREADS)
    gather(sweep from, shortlist list, uint8_t *room) {
    if (from.unless_refused.is_closed())
        return;
    const ectl_cut cut = cut_of(list.progress->found);
    for (size_t span = thread_number() / WARP; span < list.span_count;
         span += thread_count() / WARP) {
        u64 seen = list.tallies[span];
        walk_span(from, list, span, [&](float value, uint64_t index) {
            size_t place;
            if (pass(value, cut, &seen, &place)) {
                list.kept_values[place] = value;
                list.kept_indices[place] = index;
            }
        });
    }
    const ectl_payload &payload = from.book->sent.payload;
    for (size_t at = payload.highs_at + 4 * thread_number(); at < payload.size;
         at += 4 * thread_count())
        *(unsigned *)(room + at) = 0;
}

static __global__ void pack(const ledger *book, gate unless_refused, shortlist list,
                            uint8_t *room) {
    const ectl_payload payload = book->sent.payload;
    const size_t first = thread_number() / LANES * ECTL_BATCH;
    if (unless_refused.is_closed() || first >= payload.count)
        return;
    const size_t count = ectl_min(ECTL_BATCH, payload.count - first);
    SCRATCH(float, values, ECTL_BATCH);
    SCRATCH(int32_t, lows, ECTL_BATCH);
    uint64_t index[ECTL_BATCH / LANES];
    EACH (k, ECTL_BATCH / LANES) {
        const size_t i = (size_t)k * LANES + own_lane();
        index[k] = i < count ? list.kept_indices[first + i] : 0;
        values[i] = i < count ? list.kept_values[first + i] : 0;
    }
    EACH (k, ECTL_BATCH / LANES) {
        const size_t i = (size_t)k * LANES + own_lane();
        const uint32_t bit = ectl_high_bit(payload.low_bits, first + i, index[k]);
        lows[i] = ectl_low_code(first + i, index[k]);
        if (i < count)
            atomicOr((unsigned *)(room + payload.highs_at) + bit / 32, 1U << bit % 32);
    }
    pack_plain_values(&payload, first, count, values, room);
    pack_planes(lows, count, payload.low_bits, room + ectl_lows_from(&payload, first));
}

void pack_shortlist(const ectl_encoder *encoder, const sweep &from) {
    ectl_gpu *gpu = encoder->gpu;
    const shortlist &list = encoder->list;
    const size_t blocks = blocks_for(gpu, list.span_count, THREADS / WARP, 2);
    launch(gpu, tally_spans, blocks, THREADS, from, list, encoder->largest.format, encoder->room);
    launch(gpu, gather, blocks, THREADS, from, list, encoder->room);
    launch(gpu, pack, ectl_ceil_div(list.keep, (size_t)VECTORS_PER_BLOCK * ECTL_BATCH),
           ROUTINE_THREADS, encoder->book, from.unless_refused, list, encoder->room);
}
