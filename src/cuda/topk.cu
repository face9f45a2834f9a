/*
 * Exact Top-K over the whole vector. A sample gives a floor, the rule's own pass lists what exceeds
 * it, and radix selection finds the cut among those few. If the floor proves wrong, the same
 * kernels replay the vector instead, so the host need not know.
 */
#include "cuda/encoder.cuh"
#include "cuda/sampling.h"

constexpr int COUNTING_THREADS = 512;
constexpr int COUNTED_AT_ONCE = 4;
constexpr int DIGITS = 3;

/* The floor is too high or too low in about one round of 10,000. */
static void plan_sample(shortlist *list, uint64_t dim) {
    constexpr int ENTRIES_PER_SAMPLE = 1024;
    const size_t size =
        ectl_min(ectl_max(dim / ENTRIES_PER_SAMPLE / SPAN_THREADS * SPAN_THREADS, SMALLEST_SAMPLE),
                 LARGEST_SAMPLE);
    const double stratum = (double)dim / (double)size;
    const double expected = (double)list->keep / stratum;
    const double rank = expected + 4 * sqrt(expected) + 4;
    list->capacity = dim <= 2 * size
                         ? dim
                         : ectl_min((size_t)(stratum * (1.1 * rank + 5 * sqrt(rank) + 5)), dim);
    list->sample_size = list->capacity < dim ? size : 0;
    list->sample_rank = (size_t)rank;
}

void create_shortlist(ectl_encoder *encoder, const ectl_spec *spec) {
    shortlist *list = &encoder->list;
    const uint64_t dim = encoder->largest.dim;
    list->capacity = list->keep = encoder->largest.count;
    list->span_length = SPAN;
    if (spec->block > 0 && spec->block < dim) {
        list->span_length = spec->block;
        list->keep_in_block = ectl_amount_of(spec->amount, spec->block);
    } else {
        plan_sample(list, dim);
    }
    list->span_count = ectl_ceil_div(dim, list->span_length);
    encoder->hold(&list->spans, list->span_count);
    encoder->hold(&list->tallies, list->span_count);
    encoder->hold(&list->entries.values, list->capacity);
    encoder->hold(&list->entries.offsets, list->capacity);
    encoder->hold(&list->progress, 1);
    encoder->hold(&list->sample, list->sample_size);
    encoder->hold(&list->kept_indices, list->keep);
    encoder->hold(&list->kept_values, list->keep);
}

/* The first blocks take the sample. Any others screen the gradient meanwhile. */
static __global__ void __launch_bounds__(SPAN_THREADS) forecast(sweep from, shortlist list) {
    __shared__ unsigned counts[wide_digit::VALUES];
    const unsigned sampling_blocks = (unsigned)(list.sample_size / SPAN_THREADS);
    if (blockIdx.x >= sampling_blocks) {
        screen_span(from);
        return;
    }
    stripe<1> own(0, WARP);
    own.first =
        sampled_index(from.step.dim, list.sample_size, thread_number(), from.unless_refused.round);
    float v[1];
    read(from, ECTL_PREVIEW, own, v);
    list.sample[thread_number()] = v[0];
    if (!is_last_block(&from.book->arrived, sampling_blocks))
        return;
    search found = {0, 0, list.sample_rank};
    wide_digit::clear(counts);
    for (int place = 0; place < DIGITS - 1; place++) {
        const wide_digit next = wide_digit::number(place);
        for (size_t at = (size_t)threadIdx.x / WARP * WARP * PER_THREAD; at < list.sample_size;
             at += SPAN) {
            float sampled[PER_THREAD];
            load(list.sample, tile_stripe(at, list.sample_size), sampled);
            EACH (k, PER_THREAD)
                next.count(counts, found, sampled[k]);
        }
        found = next.choose(counts, found);
    }
    if (threadIdx.x == 0) {
        list.progress->floor = found.bottom - 1;
        list.progress->listed = 0;
    }
}

static __global__ void __launch_bounds__(SPAN_THREADS, 3)
    advance_and_list(sweep from, shortlist list) {
    __shared__ u64 reserved;
    if (from.is_called_off())
        return;
    const ectl_cut floor = {ectl_floor_at(list.progress->floor), 0};
    float v[PER_THREAD];
    read(from, ECTL_ADVANCE, stripe_of_span(blockIdx.x, from.step.dim), v);
    u64 total;
    const u64 seen = sum_of_earlier_warps(tally_of_warp(v, floor), &total);
    if (threadIdx.x == 0) {
        reserved = total > 0 ? atomicAdd(&list.progress->listed, total) : 0;
        list.spans[blockIdx.x] = {(uint32_t)reserved, (uint32_t)total};
    }
    __syncthreads();
    if (total > 0 && reserved + total <= list.capacity)
        list_tile(v, (size_t)(threadIdx.x / WARP) * ECTL_TILE, floor, seen, list.entries, reserved);
}

static __global__ void __launch_bounds__(COUNTING_THREADS)
    count_digit(sweep from, shortlist list, int place) {
    __shared__ unsigned counts[wide_digit::VALUES];
    if (from.unless_refused.is_closed())
        return;
    selection *progress = list.progress;
    const size_t listed = progress->listed;
    const bool replays =
        listed > list.capacity || (listed < list.keep && progress->floor > ECTL_KEY_NEGLIGIBLE);
    const search so_far = place > 0 ? progress->found : search{0, 0, list.keep};
    const wide_digit next = wide_digit::number(place);
    wide_digit::clear(counts);
    const size_t end = replays ? from.step.dim : listed;
    for (size_t at = thread_number() / WARP * WARP * COUNTED_AT_ONCE; at < end;
         at += thread_count() * COUNTED_AT_ONCE) {
        const stripe<COUNTED_AT_ONCE> own(at, end);
        float v[COUNTED_AT_ONCE];
        load_candidates(from, list, replays, own, v);
        EACH (k, COUNTED_AT_ONCE)
            next.count(counts, so_far, v[k]);
    }
    __syncthreads();
    for (unsigned value = threadIdx.x; value < wide_digit::VALUES; value += blockDim.x)
        if (counts[value] > 0)
            atomicAdd(&progress->counts[value], u64{counts[value]});
    if (!is_last_block(&from.book->arrived, gridDim.x))
        return;
    const search found = next.choose(progress->counts, so_far);
    if (threadIdx.x == 0) {
        progress->found = found;
        progress->replays = replays;
    }
}

void encode_topk(const ectl_encoder *encoder, const sweep &from, bool screens) {
    ectl_gpu *gpu = encoder->gpu;
    const shortlist &list = encoder->list;
    if (list.keep_in_block > 0) {
        list_blocks(gpu, from, list);
        pack_shortlist(encoder, from);
        return;
    }
    if (list.sample_size > 0)
        launch(gpu, forecast, list.sample_size / SPAN_THREADS + (screens ? list.span_count : 0),
               SPAN_THREADS, from, list);
    else
        note(gpu, cudaMemsetAsync(&list.progress->listed, 0, sizeof(u64), gpu->stream));
    launch(gpu, advance_and_list, list.span_count, SPAN_THREADS, from, list);
    for (int place = 0; place < DIGITS; place++)
        launch(gpu, count_digit, blocks_for(gpu, from.step.dim, (size_t)4 * SPAN, 2),
               COUNTING_THREADS, from, list, place);
    pack_shortlist(encoder, from);
}
