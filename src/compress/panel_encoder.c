/*
 * All factors are rounded with one step, in units of their effect on the panel, so a strong product
 * gets more levels. The left ones go first. The right ones are then solved for again, which takes
 * back much of that rounding, and their step fills the bytes. The weights are fitted last.
 */
#include "compress/panel_encoder.h"

#include "base/power.h"
#include "wire/factors.h"
#include "wire/rice.h"

enum { WEIGHT_BITS = 16, MOST_TRIES = 24 };

static const double SMALLEST_PEAK = 0x1p-100; /* below it, weights would be subnormal */

typedef struct {
    const float *values;
    size_t count;
    float effect; /* on the panel, of a change of 1 */
    float finest; /* the most levels for a value of 1 */
    size_t bits;  /* when it was last rounded */
} factor;

typedef struct {
    const ectl_kernels *kernels;
    ectl_panel_encoder *room;
    ectl_grid panel;
    size_t rank;
    size_t at; /* the next bit */
    size_t end;
    double scale;
    double fineness; /* log2 of the levels for an effect of 1 */
} fitting;

static factor factor_of(const fitting *job, const float *values, size_t count, float effect) {
    const float peak = ectl_magnitude_of(job->kernels->peak(values, ECTL_FP32, count));
    return (factor){values, count, effect, peak > 1e-30F ? ECTL_LARGEST_LEVEL / peak : 0, 0};
}

static ectl_rice round_factor(const fitting *job, factor *one, float levels) {
    const float wanted = levels * one->effect;
    const ectl_code_sums sums = job->kernels->round_factor(
        one->values, one->count, wanted < one->finest ? wanted : one->finest, job->room->codes);
    const ectl_rice how = ectl_rice_choose(job->kernels, job->room->codes, one->count, sums);
    one->bits = how.bits;
    return how;
}

/* Leaves the fineness at which the factors fill the bits. Returns false if none fits. */
static bool fill(fitting *job, factor *factors, size_t count, size_t bits, double tolerance) {
    double fits = -INFINITY;
    double too_fine = INFINITY;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const float levels = (float)ectl_exp2(job->fineness);
        double taken = 0;
        double slope = 0; /* bits for a halving of the step */
        for (factor *one = factors; one < factors + count; one++) {
            taken += (double)round_factor(job, one, levels).bits;
            if (levels * one->effect < one->finest && one->effect > 0)
                slope += (double)ectl_min(one->count, one->bits);
        }
        const double spare = (double)bits - taken;
        if (spare >= 0 && (spare <= tolerance * (double)bits + 4 || slope == 0))
            return true;
        *(spare >= 0 ? &fits : &too_fine) = job->fineness;
        const double move = (spare - tolerance * (double)bits / 2 - 2) / (slope + 1);
        job->fineness += fmax(fmin(move, 2), -2);
        if (too_fine - fits < 0.002)
            break;
        if (job->fineness <= fits || job->fineness >= too_fine ||
            (tries > 3 && isfinite(too_fine - fits)))
            job->fineness = (fits + too_fine) / 2;
    }
    job->fineness = fits;
    return isfinite(fits);
}

/* Drops the weakest product if it takes more bits than it is worth. Returns whether it did. */
static bool drop_weak(fitting *job, factor (*pairs)[2]) {
    /* What a bit removes from the squared error, at this step. */
    const double worth = 0.17 * ectl_exp2(-2 * job->fineness);
    size_t weakest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < job->rank; i++) {
        const double strength = (double)pairs[i]->effect;
        const double gain =
            strength * strength / (double)(pairs[i][0].bits + pairs[i][1].bits + WEIGHT_BITS);
        weakest = gain < least ? i : weakest;
        least = fmin(gain, least);
    }
    if (job->rank == 1 || least >= worth)
        return false;
    memmove(pairs[weakest], pairs[weakest + 1], (--job->rank - weakest) * sizeof *pairs);
    return true;
}

/* Appends their codes. Returns their levels, a column for each. */
static ectl_grid write_factors(fitting *job, factor *factors, size_t stride, float *levels) {
    const int32_t *codes = job->room->codes;
    const float fineness = (float)ectl_exp2(job->fineness);
    for (size_t j = 0; j < job->rank; j++) {
        const ectl_rice how = round_factor(job, &factors[j * stride], fineness);
        job->at = ectl_rice_write(how, codes, factors->count, job->room->bytes, job->at);
        for (size_t i = 0; i < factors->count; i++)
            levels[i * job->rank + j] = (float)ectl_level_of(codes[i]);
    }
    return (ectl_grid){levels, factors->count, job->rank};
}

/* Returns false if nothing fits. */
static bool choose_left(fitting *job, factor (*pairs)[2]) {
    const ectl_subspace *found = &job->room->found;
    const ectl_grid panel = job->panel;
    double mean_log = 0;
    size_t kept = 0;
    for (size_t i = 0; i < job->rank; i++) {
        const float strength = found->strength[i];
        if (!(strength > 1e-4F * found->strength[0]))
            continue;
        pairs[kept][0] = factor_of(job, found->left + i * panel.rows, panel.rows, strength);
        pairs[kept++][1] = factor_of(job, found->right + i * panel.columns, panel.columns,
                                     strength / found->right_norm[i]);
        mean_log += (ectl_log2((double)strength) - mean_log) / (double)kept;
    }
    if ((job->rank = kept) == 0)
        return false;
    /* Gaussian values take 2 bits each where the step is their root mean square. */
    const double sides = (double)(panel.rows + panel.columns);
    job->fineness = (double)job->end / (sides * (double)kept) - 2 - mean_log + ectl_log2(sides) / 2;
    do {
        job->at = 8 * ectl_layer_codes_at(job->rank);
        if (!fill(job, *pairs, 2 * job->rank, job->end - job->at, 0.06))
            return false;
    } while (drop_weak(job, pairs));
    return true;
}

static uint16_t nearest_bf16(double weight) {
    const double limit = (double)ectl_magnitude_of(ECTL_KEY_WEIGHT_LIMIT);
    const float bounded = fabs(weight) >= 0x1p-126 ? (float)fmax(fmin(weight, limit), -limit) : 0;
    uint32_t bits;
    memcpy(&bits, &bounded, sizeof bits);
    return (uint16_t)((bits + 0x8000) >> 16);
}

/* Returns the weight as it is stored. */
static double store_weight(const fitting *job, size_t product, double weight) {
    const uint16_t half = nearest_bf16(weight);
    memcpy(job->room->bytes + ectl_layer_codes_at(product), &half, sizeof half);
    return (double)ectl_weight_of(job->room->bytes, product);
}

/* One weight at a time, from 0. No move adds to the error, so that never exceeds the panel. */
static void fit_weights(const fitting *job, const float *left_gram, const float *right_gram,
                        const float *overlaps, double unit) {
    enum { SWEEPS = 2 };
    const size_t rank = job->rank;
    double weights[ECTL_LAYER_RANK] = {0};
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t own = 0, row = 0; own < rank; own++, row += rank) {
            double missing = unit * (double)overlaps[row + own];
            for (size_t i = 0; i < rank; i++)
                missing -= weights[i] * (double)left_gram[row + i] * (double)right_gram[row + i];
            const double square = (double)left_gram[row + own] * (double)right_gram[row + own];
            weights[own] = store_weight(job, own, square > 0 ? weights[own] + missing / square : 0);
        }
    }
}

static bool fit(fitting *job, double unit) {
    const ectl_kernels *kernels = job->kernels;
    ectl_subspace *found = &job->room->found;
    factor pairs[ECTL_LAYER_RANK][2];
    if (!choose_left(job, pairs))
        return false;
    const size_t rank = job->rank;
    const ectl_grid left = write_factors(job, *pairs, 2, found->spare[0]);

    _Alignas(64) float small[4][ECTL_LAYER_RANK * ECTL_LAYER_RANK];
    const ectl_grid left_gram = ectl_transposed_times(kernels, left, left, small[0]);
    const ectl_grid whitener = ectl_whitener(left_gram, 1e-3, small[1]);
    const ectl_grid inverse =
        ectl_times(kernels, whitener, ectl_transposed(whitener, small[2]), small[3]);
    const ectl_grid seen = ectl_transposed_times(kernels, left, job->panel, found->spare[1]);
    const ectl_grid solved = ectl_times(kernels, inverse, seen, found->right);
    factor rights[ECTL_LAYER_RANK] = {0};
    for (size_t i = 0; i < rank; i++)
        rights[i] = factor_of(job, solved.data + i * solved.columns, solved.columns,
                              sqrtf(left_gram.data[i * rank + i]));
    if (!fill(job, rights, rank, job->end - job->at, 0.02))
        return false;
    const ectl_grid right = write_factors(job, rights, 1, found->spare[0]);

    fit_weights(job, left_gram.data, ectl_transposed_times(kernels, right, right, small[1]).data,
                ectl_times(kernels, seen, right, small[2]).data, unit);
    job->room->bytes[0] = (uint8_t)rank;
    return true;
}

/* Past the width of a vector, each product would cost much more time. */
static size_t rank_for(const ectl_panel *panel) {
    enum { WIDEST = 16 };
    const double bits_in_code = 2.2;
    const double sides = (double)(panel->rows + panel->columns);
    size_t rank =
        (size_t)ceil(8 * (double)(panel->layering.size - 1) / (bits_in_code * sides + 32));
    rank = rank < WIDEST ? rank : rank < 3 * WIDEST / 2 ? WIDEST : ECTL_LAYER_RANK;
    return ectl_min(rank, ectl_min(panel->rows, panel->columns));
}

/* The values are in that unit, which grows as they are scaled. */
static void encode_layer(fitting job, ectl_stream stream, double *unit, uint8_t *target) {
    const size_t entries = job.panel.rows * job.panel.columns;
    const ectl_key peak = job.kernels->peak(job.panel.data, ECTL_FP32, entries);
    const float scale = ectl_magnitude_of(peak & ECTL_KEY_INFINITY);
    if (*unit * (double)scale < SMALLEST_PEAK || peak >= ECTL_KEY_VALUE_LIMIT)
        return;
    job.kernels->scale(job.panel.data, 1 / scale, entries);
    *unit *= (double)scale;
    ectl_find_subspace(job.kernels, job.panel, job.rank, stream, &job.room->found);
    memset(job.room->bytes, 0, job.end / 8);
    if (fit(&job, *unit * job.scale))
        memcpy(target, job.room->bytes, job.end / 8);
}

void ectl_encode_panel(ectl_panel_encoder *encoder, const ectl_kernels *kernels,
                       const ectl_panel *panel, ectl_stream stream, double scale, uint8_t *target) {
    const ectl_layering layering = panel->layering;
    const fitting job = {.kernels = kernels,
                         .room = encoder,
                         .panel = {encoder->values, panel->rows, panel->columns},
                         .rank = rank_for(panel),
                         .end = 8 * layering.size,
                         .scale = scale};
    memset(target, 0, layering.layers * layering.size);
    double unit = 1;
    for (size_t layer = 0; layer < layering.layers;
         layer++, stream.key++, target += layering.size) {
        encode_layer(job, stream, &unit, target);
        if (layer + 1 < layering.layers)
            ectl_panel_add(
                kernels, &(ectl_payload){.data = target},
                &(ectl_panel){
                    .rows = panel->rows, .columns = panel->columns, .layering = {1, layering.size}},
                (ectl_targets){encoder->values, (float)(-1 / unit), NULL, 0}, panel->columns);
    }
}
