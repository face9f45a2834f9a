/* Top-K: the K largest magnitudes, and of equal ones those with the lower index. */
#include "compress/topk.h"

#include <math.h>

#include "base/memory.h"

size_t ectl_keep_in_block(ectl_amount amount, size_t block, size_t length) {
    if (amount.count > 0)
        return ectl_ceil_div(ectl_amount_of(amount, block) * length, block);
    return ectl_amount_of(amount, length);
}

size_t ectl_keep_in_all(const ectl_spec *spec, uint64_t dim) {
    if (spec->block == 0 || spec->block >= dim)
        return ectl_amount_of(spec->amount, dim);
    return dim / spec->block * ectl_amount_of(spec->amount, spec->block) +
           ectl_keep_in_block(spec->amount, spec->block, dim % spec->block);
}

static double density(const ectl_spec *spec, uint64_t dim) {
    size_t block = spec->block ? ectl_min(spec->block, dim) : dim;
    double share = (double)ectl_amount_of(spec->amount, block) / (double)block;
    size_t rest = dim % block;
    if (rest == 0)
        return share;
    return fmin(share, (double)ectl_keep_in_block(spec->amount, block, rest) / (double)rest);
}

/* docs/compressors.md derives these. */
static double delta(const ectl_spec *spec, uint64_t dim) {
    double share = density(spec, dim);
    double batch = (double)ectl_min(ectl_keep_in_all(spec, dim), ECTL_BATCH);
    if (spec->format == ECTL_VALUES_FP32)
        return share;
    if (spec->format == ECTL_VALUES_BF16)
        return share * (1 - 0x1p-16);
    unsigned bits = ectl_value_bits(spec->format);
    double half_steps = (1 << bits) - 2;
    double of_kept = bits <= 2 ? 1 / batch : 1 / (1 + (batch - 1) / (half_steps * half_steps));
    bool one_threshold = spec->block == 0 || spec->block >= dim;
    return one_threshold ? fmin(share, of_kept) : share * of_kept;
}

/* A mean is a projection, as selection is. The even levels get what any contraction does. */
static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    const double contraction = delta(spec, dim);
    if (spec->format == ECTL_VALUES_BF16)
        return ectl_contractive_constants((1 + 0x1p-8) * (1 + 0x1p-8),
                                          density(spec, dim) * (1 - 0x1p-8), contraction);
    if (spec->format != ECTL_VALUES_Q8 && spec->format != ECTL_VALUES_Q4)
        return ectl_contractive_constants(1, contraction, contraction);
    const double most_gain = 1 + sqrt(1 - contraction);
    return ectl_contractive_constants(most_gain * most_gain, contraction / most_gain, contraction);
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_sparse_payload(dim, ectl_keep_in_all(spec, dim), spec->format);
}

void ectl_selector_destroy(void *workspace) {
    ectl_selector *selector = workspace;
    ectl_shortlist_release(&selector->list);
    ectl_forecast_release(&selector->forecast);
    ectl_release(selector->scratch);
    ectl_release(selector);
}

static bool allocate_for_blocks(ectl_selector *selector, uint64_t dim, unsigned threads) {
    size_t span_length = ectl_max(ECTL_SPAN / selector->block, 1) * selector->block;
    selector->scratch = ectl_allocate(threads * ectl_block_scratch(span_length), sizeof(float));
    return selector->scratch &&
           ectl_shortlist_allocate(&selector->list, dim, span_length, selector->keep, threads);
}

/* Room to spare makes a wrong forecast rare. At 10% this is as much as fits in half a vector. */
static bool allocate_for_whole(ectl_selector *selector, uint64_t dim, unsigned threads) {
    size_t keep = selector->keep;
    size_t capacity = ectl_max(keep + keep * 3 / 10, ectl_min(4 * keep + ECTL_SPAN, dim / 10));
    capacity = ectl_min(capacity + 1024, dim);
    if (!ectl_forecast_allocate(&selector->forecast, dim, keep, capacity))
        return false;
    size_t longest = ectl_max(capacity, selector->forecast.size);
    selector->scratch = ectl_allocate(longest + ECTL_SLACK, sizeof(float));
    return selector->scratch &&
           ectl_shortlist_allocate(&selector->list, dim, ECTL_SPAN, capacity, threads);
}

void *ectl_selector_create(const ectl_spec *spec, uint64_t dim, unsigned threads) {
    ectl_selector *selector = ectl_allocate(1, sizeof *selector);
    if (!selector)
        return nullptr;
    selector->spec = *spec;
    selector->keep = ectl_keep_in_all(spec, dim);
    if (spec->block > 0 && spec->block < dim)
        selector->block = spec->block;
    else if (dim <= ECTL_SPAN)
        selector->block = dim;
    if (selector->block ? allocate_for_blocks(selector, dim, threads)
                        : allocate_for_whole(selector, dim, threads))
        return selector;
    ectl_selector_destroy(selector);
    return nullptr;
}

size_t ectl_select(ectl_selector *selector, ectl_step *step, ectl_cut *cut) {
    *cut = selector->block ? ectl_select_in_blocks(selector, step)
                           : ectl_select_in_whole(selector, step);
    return step->alarms & ECTL_GRADIENT_TOO_LARGE ? 0
                                                  : ectl_min(selector->list.total, selector->keep);
}

static ectl_payload encode(const ectl_spec *spec, void *workspace, ectl_step *step,
                           uint8_t *target) {
    ectl_selector *selector = workspace;
    ectl_cut cut;
    const size_t count = ectl_select(selector, step, &cut);
    return ectl_shortlist_pack(&selector->list, step, cut,
                               ectl_sparse_payload(step->dim, count, spec->format), nullptr,
                               target);
}

const ectl_family ectl_topk = {
    .item = {"topk", "topk:1%",
             "the largest entries, a share or a count; add values=bf16|q8|q4|q2|sign or block=N"},
    .value = ECTL_AMOUNT,
    .options = 1 << ECTL_VALUES | 1 << ECTL_BLOCK,
    .poster = {3, "yyyyyynyy"},
    .bears_delta = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = ectl_selector_create,
    .destroy = ectl_selector_destroy,
    .encode = encode,
};
