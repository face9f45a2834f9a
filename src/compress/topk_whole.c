/*
 * Exact Top-K over a long vector, usually in the rule's own pass: list what exceeds a forecast
 * floor, and find the cut among those few. If the floor proves wrong, the vector is replayed a
 * bounded number of times, so the time is linear on any input.
 */
#include <math.h>

#include "compress/topk.h"

constexpr int GUESSES = 3;
constexpr int DIGIT_BITS = 11;
constexpr int DIGITS = 1 << DIGIT_BITS;

/* Counts, among the keys that start with `prefix`, each value of the digit at `shift`. */
typedef struct {
    ectl_step *step;
    uint64_t prefix;
    unsigned shift;
    _Atomic size_t counts[DIGITS];
} census;

static void count_share(void *context, ectl_part part) {
    census *job = context;
    size_t counts[DIGITS] = {};
    float v[ECTL_TILE];
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_REPLAY);
    ectl_range range = ectl_share(part, job->step->dim, ECTL_TILE);
    for (size_t at = range.begin; at < range.end; at += ECTL_TILE) {
        size_t length = ectl_min(ECTL_TILE, range.end - at);
        ectl_sweep_read(&sweep, at, at + length, v);
        for (size_t i = 0; i < length; i++) {
            uint64_t digits = (uint64_t)ectl_key_of(v[i]) >> job->shift;
            if (digits >> DIGIT_BITS == job->prefix)
                counts[digits % DIGITS]++;
        }
    }
    for (size_t digit = 0; digit < DIGITS; digit++)
        job->counts[digit] += counts[digit];
}

/* Radix selection: three replays, and no guessing. */
static ectl_cut count_out_cut(ectl_step *step, size_t keep) {
    uint64_t prefix = 0;
    for (int shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        census job = {.step = step, .prefix = prefix, .shift = (unsigned)shift};
        ectl_team_run(step->machine.team, count_share, &job);
        size_t digit = DIGITS - 1;
        for (; job.counts[digit] < keep; digit--)
            keep -= job.counts[digit];
        prefix = prefix << DIGIT_BITS | digit;
    }
    return prefix > ECTL_KEY_NEGLIGIBLE ? (ectl_cut){(ectl_key)prefix, keep} : ECTL_KEEP_ALL;
}

/* Whether the entries above `floor`, now listed, lead to the cut. */
static bool finish(ectl_selector *selector, ectl_step *step, ectl_key floor, ectl_cut *cut) {
    const ectl_kernels *kernels = step->machine.kernels;
    ectl_shortlist *list = &selector->list;
    size_t found = list->total;
    if (found > list->capacity)
        return false;
    if (found >= selector->keep) {
        *cut = kernels->find_cut(list->entries.values, found, selector->keep, selector->scratch);
        return true;
    }
    if (floor == ECTL_KEY_NEGLIGIBLE) {
        *cut = ECTL_KEEP_ALL;
        return true;
    }
    /* A floor that the sample holds twice is likely a plateau, on which the cut lies. */
    if (kernels->tally(selector->forecast.sample, selector->forecast.size, floor).equal < 2)
        return false;
    *cut = (ectl_cut){floor, selector->keep - found};
    return ectl_shortlist_fill(list, step, ECTL_REPLAY, *cut) == selector->keep;
}

static ectl_cut find_cut(ectl_selector *selector, ectl_step *step) {
    ectl_forecast *forecast = &selector->forecast;
    ectl_shortlist *list = &selector->list;
    double rank = ectl_forecast_begin(forecast, step);
    ectl_key tried = -1;
    for (int guess = 0; guess < GUESSES; guess++) {
        ectl_key floor =
            ectl_forecast_floor(forecast, step->machine.kernels, rank, selector->scratch);
        if (floor == tried)
            break;
        tried = floor;
        ectl_shortlist_fill(list, step, guess == 0 ? ECTL_ADVANCE : ECTL_REPLAY,
                            (ectl_cut){floor, 0});
        ectl_cut cut = ECTL_KEEP_ALL;
        if (step->alarms & ECTL_GRADIENT_TOO_LARGE || finish(selector, step, floor, &cut))
            return cut;
        double aim = sqrt((double)selector->keep * (double)list->capacity);
        rank = (rank + 1) * aim / (double)(list->total + 1);
    }
    ectl_cut cut = count_out_cut(step, selector->keep);
    ectl_shortlist_fill(list, step, ECTL_REPLAY, cut);
    return cut;
}

ectl_cut ectl_select_in_whole(ectl_selector *selector, ectl_step *step) {
    ectl_cut cut = find_cut(selector, step);
    ectl_forecast_learn(&selector->forecast, step->machine.kernels, cut);
    return cut;
}
