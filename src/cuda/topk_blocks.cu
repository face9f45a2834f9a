/* Top-K within blocks. A block of threads takes each, in registers if it has at most a span. */
#include "cuda/encoder.cuh"

typedef digit<8> narrow_digit;

constexpr int DIGITS = 4;

INLINE void select_in_block(const sweep &from, const shortlist &list, size_t block,
                            unsigned *counts) {
    const uint64_t begin = block * list.span_length;
    const uint64_t end = ectl_min(begin + list.span_length, from.step.dim);
    const size_t at_once = (size_t)blockDim.x * PER_THREAD;
    const size_t own_offset = (size_t)(threadIdx.x / WARP) * ECTL_TILE;
    const bool held = end - begin <= at_once;
    const size_t listed_at = block * list.keep_in_block;

    float v[PER_THREAD];
    search found = {0, 0, ectl_min(list.keep_in_block, list.keep - listed_at)};
    for (int place = 0; place < DIGITS; place++) {
        const narrow_digit next = narrow_digit::number(place);
        for (uint64_t at = begin; at < end; at += at_once) {
            if (place == 0 || !held)
                read(from, place == 0 ? ECTL_ADVANCE : ECTL_REPLAY,
                     tile_stripe(at + own_offset, end), v);
            EACH (k, PER_THREAD)
                next.count(counts, found, v[k]);
        }
        found = next.choose(counts, found);
    }
    const ectl_cut cut = cut_of(found);
    u64 seen = 0;
    for (uint64_t at = begin; at < end; at += at_once) {
        if (!held)
            read(from, ECTL_REPLAY, tile_stripe(at + own_offset, end), v);
        u64 total;
        const u64 before = seen + sum_of_earlier_warps(tally_of_warp(v, cut), &total);
        list_tile(v, at - begin + own_offset, cut, before, list.entries, listed_at);
        seen += total;
    }
    if (threadIdx.x == 0)
        list.spans[block] = {(uint32_t)listed_at, (uint32_t)passing(seen, cut)};
}

static __global__ void __launch_bounds__(SPAN_THREADS, 3)
    select_in_blocks(sweep from, shortlist list) {
    __shared__ unsigned counts[narrow_digit::VALUES];
    if (from.is_called_off())
        return;
    narrow_digit::clear(counts);
    for (size_t block = blockIdx.x; block < list.span_count; block += gridDim.x)
        select_in_block(from, list, block, counts);
}

void list_blocks(ectl_gpu *gpu, const sweep &from, const shortlist &list) {
    unsigned threads = WARP;
    while (threads < SPAN_THREADS && (size_t)threads * PER_THREAD < list.span_length)
        threads *= 2;
    launch(gpu, select_in_blocks, ectl_min(list.span_count, INT32_MAX), threads, from, list);
}
