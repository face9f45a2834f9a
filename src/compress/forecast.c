#include "compress/forecast.h"

#include <math.h>

#include "base/memory.h"

constexpr int RUN = 32; /* neighbours are cheap to fetch together, but tell less than strangers */
constexpr int ENTRIES_PER_RUN = 8192;
constexpr int FEWEST_RUNS = 64;
constexpr int MOST_RUNS = 4096;
constexpr int PREFETCH_RUNS = 4;

constexpr double SAFETY = 3.5; /* standard deviations */
constexpr double MEMORY = 8;   /* rounds */

bool ectl_forecast_allocate(ectl_forecast *forecast, uint64_t dim, size_t keep, size_t capacity) {
    forecast->size = RUN * ectl_min(ectl_max(dim / ENTRIES_PER_RUN, FEWEST_RUNS), MOST_RUNS);
    forecast->headroom = (double)capacity / (double)keep;
    forecast->rank = (double)forecast->size * (double)keep / (double)dim;
    forecast->deviation = forecast->rank / 20;
    forecast->sample = ectl_allocate(forecast->size, sizeof(float));
    return forecast->sample;
}

void ectl_forecast_release(ectl_forecast *forecast) {
    ectl_release(forecast->sample);
}

/* One run per stratum, at a scattered place, so that no column of a matrix is favoured. */
static uint64_t run_begin(uint64_t stratum_length, size_t run) {
    uint64_t scattered = (run + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 48;
    return (run * stratum_length + ((stratum_length - RUN) * scattered >> 16)) / RUN * RUN;
}

typedef struct {
    const ectl_forecast *forecast;
    ectl_step *step;
} sampling;

static void sample_share(void *context, ectl_part part) {
    const sampling *job = context;
    size_t all_runs = job->forecast->size / RUN;
    uint64_t stratum_length = job->step->dim / all_runs;
    ectl_range runs = ectl_share(part, all_runs, 1);
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_PREVIEW);
    for (size_t run = runs.begin; run < runs.end; run++) {
        if (run + PREFETCH_RUNS < runs.end) {
            uint64_t ahead = run_begin(stratum_length, run + PREFETCH_RUNS);
            ectl_sweep_prefetch(&sweep, ahead, ahead + RUN);
        }
        uint64_t begin = run_begin(stratum_length, run);
        ectl_sweep_read(&sweep, begin, begin + RUN, job->forecast->sample + run * RUN);
    }
}

double ectl_forecast_begin(ectl_forecast *forecast, ectl_step *step) {
    bool worth_sharing = forecast->size >= (size_t)RUN * MOST_RUNS / 8;
    ectl_team_run(worth_sharing ? step->machine.team : nullptr, sample_share,
                  &(sampling){forecast, step});
    /* A normal variable's standard deviation is 1.25 times its mean distance from the mean. */
    double spread = fmax(sqrt(forecast->rank + 1), 1.25 * forecast->deviation);
    double between_both_misses = forecast->rank * (1 + forecast->headroom) / 2;
    return fmin(forecast->rank + SAFETY * spread, between_both_misses) + 1;
}

ectl_key ectl_forecast_floor(const ectl_forecast *forecast, const ectl_kernels *kernels,
                             double rank, float *scratch) {
    if (rank >= (double)forecast->size)
        return ECTL_KEY_NEGLIGIBLE;
    ectl_key key =
        kernels->find_cut(forecast->sample, forecast->size, (size_t)rank + 1, scratch).key;
    return ectl_floor_at(key);
}

void ectl_forecast_learn(ectl_forecast *forecast, const ectl_kernels *kernels, ectl_cut cut) {
    ectl_tally found = kernels->tally(forecast->sample, forecast->size, cut.key);
    /* With zeros or ties at the cut, the rank says nothing about the sample's error. */
    if (cut.key == ECTL_KEY_NEGLIGIBLE || found.equal > found.above)
        return;
    double surprise = (double)found.above - forecast->rank;
    forecast->rank += surprise / MEMORY;
    forecast->deviation += (fabs(surprise) - forecast->deviation) / MEMORY;
}
