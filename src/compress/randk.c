/* Rand-K, Definitions 4 and 5: K entries, every subset being as likely. */
#include "compress/compressor.h"
#include "wire/leaves.h"

constexpr int WORTH_A_TABLE = 200; /* entries to deal */

static double share_kept(const ectl_spec *spec, uint64_t dim) {
    return (double)ectl_amount_of(spec->amount, dim) / (double)dim;
}

static ectl_constants unbiased_constants(const ectl_spec *spec, uint64_t dim) {
    return ectl_unbiased_constants(1 / share_kept(spec, dim));
}

static ectl_constants biased_constants(const ectl_spec *spec, uint64_t dim) {
    const double share = share_kept(spec, dim);
    return ectl_contractive_constants(share, share, share);
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_seeded_payload(dim, ectl_amount_of(spec->amount, dim));
}

/*
 * Deals `wanted` entries out to the leaves, as draws without replacement would: a leaf's first
 * places stand for those already taken. A leaf expects under 32, so the chance that the limit of a
 * batch turns one away is below 1e-37.
 */
static void deal(const ectl_kernels *kernels, const ectl_payload *payload, size_t wanted,
                 uint8_t *counts) {
    constexpr int BLOCKS = 4;
    const uint64_t dim = payload->dim;
    const unsigned bits = payload->low_bits;
    alignas(64) uint32_t numbers[BLOCKS * ECTL_DRAWN];
    for (uint64_t block = 0; wanted > 0; block += BLOCKS) {
        kernels->draw((ectl_stream){payload->seed, 0}, block, BLOCKS, numbers);
        const size_t draws = ectl_min(wanted, (size_t)BLOCKS * ECTL_DRAWN_WIDE);
        for (size_t i = 0; i < draws; i++) {
            const uint64_t index = ectl_below(ectl_wide_number(numbers, i), dim);
            uint8_t *count = &counts[index >> bits];
            if (__builtin_expect(index % (UINT64_C(1) << bits) >= *count && *count < ECTL_BATCH,
                                 1)) {
                ++*count;
                wanted--;
            }
        }
    }
}

/* How many entries of a leaf come up, if each does by the same chance. */
typedef struct {
    uint64_t at_most[ECTL_BATCH + 1]; /* the chance of each count or less, in 2^-63 */
    uint8_t least[256];               /* the count for the lowest number with that top byte */
} binomial;

static void tabulate(binomial *table, size_t length, double chance) {
    const size_t most = ectl_min(length, ECTL_BATCH);
    double sums[ECTL_BATCH + 1] = {1};
    double term = 1;
    for (size_t count = 0; count < most; count++) {
        term *= (double)(length - count) / (double)(count + 1) * chance / (1 - chance);
        sums[count + 1] = sums[count] + term;
    }
    for (size_t count = 0; count < most; count++)
        table->at_most[count] = (uint64_t)(sums[count] / sums[most] * 0x1p63);
    table->at_most[most] = UINT64_MAX;
    for (uint64_t byte = 0, count = 0; byte < sizeof table->least; byte++) {
        while (table->at_most[count] <= byte << 55)
            count++;
        table->least[byte] = (uint8_t)count;
    }
}

static uint8_t count_for(const binomial *table, uint64_t number) {
    size_t count = table->least[number >> 56];
    while (table->at_most[count] <= number >> 1)
        count++;
    return (uint8_t)count;
}

/*
 * Lets each entry come up by chance, which takes one draw a leaf. Of any size, all subsets are
 * then as likely, so dealing can go on from there. Returns the size, which is at most `wanted`.
 */
static size_t deal_most(const ectl_kernels *kernels, const ectl_payload *payload, size_t wanted,
                        uint8_t *counts) {
    const size_t leaves = ectl_leaf_count(payload);
    const size_t whole_leaves = payload->dim >> payload->low_bits;
    const double chance = ((double)wanted - 2 * sqrt((double)wanted)) / (double)payload->dim;
    binomial whole;
    binomial last;
    tabulate(&whole, (size_t)1 << payload->low_bits, chance);
    tabulate(&last, payload->dim - (whole_leaves << payload->low_bits), chance);
    alignas(64) uint32_t numbers[ECTL_DRAWN];
    size_t total = SIZE_MAX;
    for (uint64_t block = 0; total > wanted;) {
        total = 0;
        for (size_t leaf = 0; leaf < leaves; total += counts[leaf++]) {
            if (leaf % ECTL_DRAWN_WIDE == 0)
                kernels->draw((ectl_stream){payload->seed, UINT64_MAX}, block++, 1, numbers);
            counts[leaf] = count_for(leaf < whole_leaves ? &whole : &last,
                                     ectl_wide_number(numbers, leaf % ECTL_DRAWN_WIDE));
        }
    }
    return total;
}

static void choose_counts(const ectl_kernels *kernels, const ectl_payload *payload,
                          uint8_t *counts) {
    const size_t leaves = ectl_leaf_count(payload);
    const size_t dropped = payload->dim - payload->count;
    const size_t wanted = ectl_min(payload->count, dropped);
    memset(counts, 0, leaves);
    const size_t dealt = wanted >= WORTH_A_TABLE ? deal_most(kernels, payload, wanted, counts) : 0;
    deal(kernels, payload, wanted - dealt, counts);
    for (size_t leaf = 0; dropped < payload->count && leaf < leaves; leaf++) {
        const ectl_range range = ectl_leaf_range(payload, leaf);
        counts[leaf] = (uint8_t)(range.end - range.begin - counts[leaf]);
    }
}

typedef struct {
    ectl_step *step;
    const ectl_payload *payload;
    ectl_loose_float *values;
    float factor;
} picking;

static void pick_share(void *context, ectl_part part) {
    const picking *job = context;
    const ectl_payload *payload = job->payload;
    const ectl_kernels *kernels = job->step->machine.kernels;
    const ectl_range share = ectl_share(part, payload->dim, ECTL_TILE);
    alignas(64) float room[ECTL_TILE];
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_ADVANCE);
    ectl_cursor cursor = {0, 0};
    ectl_leaves_skip(payload, &cursor, share.begin);
    ectl_batch batch;
    ectl_subsets subsets;
    subsets.leaves = (ectl_range){0, 0};
    ectl_leaves_next(kernels, payload, &cursor, &subsets, &batch);
    size_t used = 0;
    while (batch.index[used] < share.begin)
        used++;
    for (size_t at = share.begin; at < share.end; at += ECTL_TILE) {
        const size_t end = ectl_min(at + ECTL_TILE, share.end);
        const float *v = ectl_sweep_view(&sweep, at, end, room);
        for (;; used = 0) {
            for (; batch.index[used] < end; used++)
                job->values[batch.first + used] = job->factor * v[batch.index[used] - at];
            if (used < batch.count || cursor.entry == payload->count)
                break;
            ectl_leaves_next(kernels, payload, &cursor, &subsets, &batch);
        }
    }
}

static ectl_payload encode(const ectl_spec *spec, void *, ectl_step *step, uint8_t *target) {
    const ectl_kernels *kernels = step->machine.kernels;
    ectl_payload payload = largest_payload(spec, step->dim);
    payload.data = target;
    payload.seed = step->seed;
    ectl_payload_write_preamble(&payload, target);
    choose_counts(kernels, &payload, target + payload.directory_at);

    const double factor = spec->family == &ectl_randk ? 1 / share_kept(spec, step->dim) : 1;
    uint8_t *values = target + payload.values_at;
    picking job = {step, &payload, (ectl_loose_float *)values, (float)(factor * step->scale)};
    ectl_team_run(step->machine.team, pick_share, &job);
    if (job.factor > 1)
        step->alarms |=
            ectl_output_alarm(ectl_magnitude_of(kernels->peak(values, ECTL_FP32, payload.count)));
    return payload;
}

const ectl_family ectl_randk = {
    .item = {"randk", "randk:1%", "a share or a count of the entries at random, times d / K"},
    .value = ECTL_AMOUNT,
    .poster = {4, "?ynynynyy"},
    .random = true,
    .constants = unbiased_constants,
    .largest_payload = largest_payload,
    .encode = encode,
};

const ectl_family ectl_randk_biased = {
    .item = {"randk-biased", "randk-biased:1%", "the same, as they are"},
    .value = ECTL_AMOUNT,
    .poster = {5, "yyyynynyy"},
    .random = true,
    .constants = biased_constants,
    .largest_payload = largest_payload,
    .encode = encode,
};
