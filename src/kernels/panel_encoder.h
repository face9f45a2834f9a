/*
 * Fits one panel into its bytes. The left factors are rounded first. The right ones are then solved
 * for again, which takes back much of that rounding, and their step fills the bytes. The weights
 * are fitted last. A crew runs these routines.
 */
#ifndef ECTL_KERNELS_PANEL_ENCODER_H
#define ECTL_KERNELS_PANEL_ENCODER_H

#ifndef LANES_ARE_THREADS
#include "kernels/products.h"
#endif

#include "kernels/factor_reader.h"
#include "kernels/rate_control.h"
#include "kernels/subspace.h"

typedef struct {
    const ectl_panel_job *job;
    ectl_panel_room *room;
    size_t rank;
    double fineness;
    size_t at; /* the layer's next bit */
} fitting;

/* Returns false if the factors do not fit in the rest of the layer. */
INLINE bool fill_layer(fitting *fit, fitted_factor *factors, size_t count, double tolerance) {
    fit->fineness = fill_bits(factors, count, 8 * fit->job->size - fit->at, tolerance,
                              fit->fineness, own_runs(fit->room)[0]);
    return isfinite(fit->fineness);
}

/* Returns how many are left. */
INLINE size_t drop_weak_products(fitting *fit, fitted_factor (*products)[2]) {
    COMMON fitting after;
    crew_meets();
    if (leads_crew()) {
        after.fineness = fit->fineness;
        after.rank = drop_weak(products, fit->rank, &after.fineness);
    }
    crew_meets();
    fit->fineness = after.fineness;
    return after.rank;
}

/* Chooses the rank and the fineness. Returns false if nothing fits. */
ROUTINE bool choose_products(fitting *fit, uint32_t seed, fitted_factor (*products)[2]) {
    const ectl_panel_job *job = fit->job;
    COMMON float strengths[ECTL_LAYER_RANK];
    COMMON float right_norms[ECTL_LAYER_RANK];
    subspace found = {.strength = strengths, .right_norm = right_norms};
    find_subspace(job, fit->room, fit->rank, seed, &found);
    double mean_log = 0;
    size_t kept = 0;
    for (size_t i = 0; i < fit->rank; i++) {
        const float strength = found.strength[i];
        if (!(strength > 1e-4F * found.strength[0]))
            continue;
        if (kept % CREW == place_in_crew()) {
            set_factor(products[kept], found.left.data + i * found.left.stride, job->rows,
                       strength);
            set_factor(products[kept] + 1, found.right.data + i * found.right.stride, job->columns,
                       strength / found.right_norm[i]);
        }
        kept++;
        mean_log += (ectl_log2((double)strength) - mean_log) / (double)kept;
    }
    if (kept == 0)
        return false;
    /* Gaussian values take 2 bits each where the step is their root mean square. */
    const double sides = (double)(job->rows + job->columns);
    fit->fineness =
        8 * (double)job->size / (sides * (double)kept) - 2 - mean_log + ectl_log2(sides) / 2;
    do {
        fit->rank = kept;
        fit->at = 8 * ectl_layer_codes_at(kept);
        if (!fill_layer(fit, *products, 2 * kept, 0.06))
            return false;
        kept = drop_weak_products(fit, products);
    } while (kept < fit->rank);
    return true;
}

/* Appends their codes. Returns their levels in pairs, a row for each; `floats` gets them too. */
ROUTINE grid write_factors(fitting *fit, fitted_factor *factors, size_t stride, float *floats) {
    const size_t count = factors->count;
    const size_t padded = ectl_padded(count);
    const float levels = (float)ectl_exp2(fit->fineness);
    int32_t (*runs)[ECTL_RUN_ROOM] = own_runs(fit->room);
    uint16_t *narrow = (uint16_t *)fit->room->narrow[0];
    COMMON uint32_t lengths[ECTL_LAYER_RANK];
    crew_meets();
    EACH_DEALT (row, fit->rank) {
        const factor_coding how = round_at(&factors[row * stride], levels, runs[0]);
        const uint32_t length = write_piece(fit->room->pieces[row], how, count, runs);
        if (is_first_lane())
            lengths[row] = length;
        for (size_t i = 0; i < count + count % 2; i += LANES) {
            const vi level = i < count ? levels_of(vi_load(runs[0] + i, LANES)) : vi_all(0);
            vi_store_narrow(narrow + row * padded + i, level & 0xffff, LANES);
            vf_store(floats + row * padded + i, __builtin_convertvector(level, vf), LANES);
        }
    }
    crew_meets();
    for (size_t row = 0; row < fit->rank; fit->at += lengths[row++])
        if (row % CREW == place_in_crew())
            place_piece(fit->room->pieces[row], lengths[row], fit->room->bytes, fit->at);
    return (grid){fit->room->narrow[0], fit->rank, (count + 1) / 2, padded / 2};
}

INLINE grid gram_of(grid levels, ectl_panel_room *room, float *target) {
    return product_of(IN_PAIRS, levels, transposed(levels, room->narrow[1]), target);
}

INLINE uint16_t nearest_bf16(double weight) {
    const double limit = (double)ectl_magnitude_of(ECTL_KEY_WEIGHT_LIMIT);
    const double bounded = weight > limit ? limit : weight < -limit ? -limit : weight;
    const float normal = fabs(weight) >= 0x1p-126 ? (float)bounded : 0;
    uint32_t bits;
    memcpy(&bits, &normal, sizeof bits);
    return (uint16_t)((bits + 0x8000) >> 16);
}

/* One weight at a time, from 0. No move adds to the error, so that never exceeds the panel. */
ROUTINE void fit_weights(grid left_gram, grid right_gram, const double *overlaps, uint8_t *head) {
    constexpr int SWEEPS = 2;
    const size_t rank = left_gram.rows;
    double weights[ECTL_LAYER_RANK] = {};
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t own = 0; own < rank; own++) {
            const float *left = left_gram.data + own * left_gram.stride;
            const float *right = right_gram.data + own * right_gram.stride;
            double missing = overlaps[own];
            for (size_t i = 0; i < rank; i++)
                missing -= weights[i] * (double)(left[i] * right[i]);
            const double square = (double)(left[own] * right[own]);
            const uint16_t half = nearest_bf16(square > 0 ? weights[own] + missing / square : 0);
            memcpy(head + ectl_layer_codes_at(own), &half, sizeof half);
            weights[own] = (double)ectl_weight_of(head, own);
        }
    }
    head[0] = (uint8_t)rank;
}

/* The rounded panel is in that unit. Returns the bytes that it has put in the room's. */
ROUTINE size_t fit_layer(fitting *fit, uint32_t seed, double unit) {
    const ectl_panel_job *job = fit->job;
    ectl_panel_room *room = fit->room;
    COMMON fitted_factor products[ECTL_LAYER_RANK][2];
    if (!choose_products(fit, seed, products))
        return 0;
    const size_t rank = fit->rank;
    copy_layer(room->bytes, 0, room->bytes, job->size);
    const grid left = write_factors(fit, *products, 2, room->factors[0]);
    const grid left_gram = gram_of(left, room, room->squares[0]);
    const grid whitener = whitener_of(left_gram, 1e-3F, room);
    const grid inverse = product_of(LEFT_TRANSPOSED, whitener, whitener, room->squares[1]);
    const grid seen = product_of(IN_PAIRS, left, column_wise(job, room), room->factors[1]);
    const grid solved = product_of(AS_IT_IS, inverse, seen, room->factors[2]);

    fitted_factor *rights = *products;
    EACH_DEALT (i, rank)
        set_factor(rights + i, solved.data + i * solved.stride, job->columns,
                   sqrtf(left_gram.data[i * left_gram.stride + i]));
    if (!fill_layer(fit, rights, rank, 0.02))
        return 0;
    const grid right = write_factors(fit, rights, 1, room->factors[0]);

    COMMON double overlaps[ECTL_LAYER_RANK];
    EACH_DEALT (i, rank) {
        const size_t at = i * seen.stride;
        const float overlap = dot_product(seen.data + at, room->factors[0] + at, job->columns);
        if (is_first_lane())
            overlaps[i] = unit * (double)overlap;
    }
    const grid right_gram = gram_of(right, room, room->squares[1]);
    if (leads_crew())
        fit_weights(left_gram, right_gram, overlaps, room->bytes);
    return ectl_ceil_div(fit->at, 8);
}

/* Past the width of a vector, each product would cost much more time. */
INLINE size_t rank_for(const ectl_panel_job *job) {
    const size_t widest = ECTL_WIDEST_VECTOR;
    const size_t product_bits = 11 * (job->rows + job->columns) / 5 + 32;
    const size_t wanted = ectl_ceil_div(8 * (job->size - 1), product_bits);
    const size_t rank =
        wanted < 3 * widest / 2 ? ectl_min(wanted, widest) : (size_t)ECTL_LAYER_RANK;
    return ectl_min(rank, ectl_min(job->rows, job->columns));
}

ROUTINE size_t encode_layer(const ectl_panel_job *job, ectl_panel_room *room, uint32_t seed) {
    const ectl_key smallest = ECTL_KEY_OF_POWER(-100); /* below it, weights would be subnormal */
    const ectl_key largest = panel_peak(job, room);
    if (largest < smallest || largest >= ECTL_KEY_VALUE_LIMIT)
        return 0;
    const float steps = (float)PANEL_STEPS / ectl_magnitude_of(largest);
    round_panel(job, room, steps);
    fitting fit = {job, room, rank_for(job), 0, 0};
    return fit_layer(&fit, seed, job->scale / (double)steps);
}

ROUTINE void subtract_layer(const ectl_panel_job *job, ectl_panel_room *room, size_t used) {
    COMMON ectl_product sent;
    if (place_in_crew() == 0) {
        ectl_product found = read_layer(room->bytes, used, job->rows, job->columns, &room->decoded);
        found.target = room->values;
        found.target_stride = job->columns;
        found.factor = -1;
        if (is_first_lane())
            sent = found;
    }
    crew_meets();
    add_product(&sent);
}

/* Each layer takes on what those before it have left of the room's `values`. */
ROUTINE void encode_panel(const ectl_panel_job *job, ectl_panel_room *room, uint8_t *target) {
    for (size_t layer = 0; layer < job->layers; layer++, target += job->size) {
        const size_t used = encode_layer(job, room, job->seed + (uint32_t)layer * 0x85ebca6bU);
        copy_layer(room->bytes, used, target, job->size);
        if (used == 0 || layer + 1 == job->layers)
            continue;
        subtract_layer(job, room, used);
    }
}

#endif
