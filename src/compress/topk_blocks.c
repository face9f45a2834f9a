/* Top-K within blocks that fit in cache. A short vector is one such block. */
#include <math.h>

#include "compress/topk.h"

constexpr int WORTH_GUESSING = 2048;
constexpr int SAMPLE = 192;
constexpr int SAMPLE_PLACES = 1 << 16;
constexpr int SCATTER = 40503;

/* Rows for a span's v, for finding a cut and for the kept values, and half a row of offsets. */
#define ROW_FLOATS(span_length) (((span_length) / 32 + 2) * 32)
#define SCRATCH_FLOATS(span_length) (ROW_FLOATS(span_length) * 7 / 2)

size_t ectl_block_scratch(size_t span_length) {
    return span_length > ECTL_SPAN ? SCRATCH_FLOATS(span_length) : 0;
}

typedef struct {
    ectl_selector *selector;
    ectl_step *step;
} selecting;

/* A floor that somewhat more than `keep` of the values exceed, nearly always. */
static ectl_key guess_floor(const ectl_kernels *kernels, const float *values, size_t length,
                            size_t keep, float *scratch) {
    float sample[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++)
        sample[i] = values[(i * SCATTER % SAMPLE_PLACES) * length / SAMPLE_PLACES];
    float expected = (float)(keep * SAMPLE) / (float)length;
    size_t rank = ectl_min((size_t)(expected + 2.5F * sqrtf(expected)) + 2, SAMPLE);
    return ectl_floor_at(kernels->find_cut(sample, SAMPLE, rank, scratch).key);
}

/* Appends to `found`. Returns how many. */
static size_t select_block(const ectl_kernels *kernels, const float *v, ectl_range block,
                           size_t keep, ectl_entries found, float *scratch,
                           ectl_upcoming upcoming) {
    const float *values = v + block.begin;
    const size_t length = block.end - block.begin;
    if (length >= WORTH_GUESSING) {
        ectl_key floor = guess_floor(kernels, values, length, keep, scratch);
        size_t count = kernels->collect(values, length, floor, block.begin, found, upcoming);
        if (count == keep || (count < keep && floor == ECTL_KEY_NEGLIGIBLE))
            return count;
        if (count > keep) {
            ectl_cut cut = kernels->find_cut(found.values, count, keep, scratch);
            return kernels->keep(found, count, &cut, found);
        }
    }
    ectl_cut cut = kernels->find_cut(values, length, keep, scratch);
    size_t count =
        kernels->collect(values, length, ectl_floor_at(cut.key - 1), block.begin, found, upcoming);
    return count > keep ? kernels->keep(found, count, &cut, found) : count;
}

static void select_share(void *context, ectl_part part) {
    const selecting *job = context;
    ectl_selector *selector = job->selector;
    ectl_shortlist *list = &selector->list;

    alignas(64) float on_stack[SCRATCH_FLOATS(ECTL_SPAN)];
    size_t on_heap = ectl_block_scratch(list->span_length);
    float *v = on_heap ? selector->scratch + part.index * on_heap : on_stack;
    size_t stride = ROW_FLOATS(list->span_length);
    const ectl_entries found = {v + 2 * stride, (uint16_t *)(v + 3 * stride)};

    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_ADVANCE);
    ectl_range spans = ectl_share(part, list->span_count, 1);
    for (size_t span = spans.begin; span < spans.end; span++) {
        ectl_range range = ectl_span_range(list, span);
        size_t length = range.end - range.begin;
        size_t count = 0;
        for (size_t at = 0, read = 0; at < length; at += selector->block) {
            ectl_range block = {at, ectl_min(at + selector->block, length)};
            if (block.end > read) {
                size_t more = ectl_min(ectl_max(block.end, read + ECTL_TILE), length);
                ectl_sweep_read(&sweep, range.begin + read, range.begin + more, v + read);
                read = more;
            }
            size_t keep =
                ectl_keep_in_block(selector->spec.amount, selector->block, block.end - at);
            count += select_block(job->step->machine.kernels, v, block, keep,
                                  (ectl_entries){found.values + count, found.offsets + count},
                                  v + stride, ectl_sweep_upcoming(&sweep, range.begin + read));
        }
        ectl_shortlist_put(list, span, found, count);
    }
}

ectl_cut ectl_select_in_blocks(ectl_selector *selector, ectl_step *step) {
    selector->list.total = 0;
    ectl_team_run(step->machine.team, select_share, &(selecting){selector, step});
    return ECTL_KEEP_ALL;
}
