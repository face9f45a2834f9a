#include "compress/norms.h"

#include "base/memory.h"

void *ectl_tile_norms_create(const ectl_spec *, uint64_t dim, unsigned) {
    return ectl_allocate(ectl_ceil_div(dim, ECTL_TILE), sizeof(double));
}

double ectl_join_norms(const double *norms, size_t count, double p) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = norms[i] > largest ? norms[i] : largest;
    if (ectl_norm_is_largest(largest, count, p))
        return largest;
    double sums[ECTL_NORM_SUMS];
    for (size_t i = 0; i < ectl_min(count, ECTL_NORM_SUMS); i++)
        sums[i] = ectl_norm_sum(norms, count, i, largest, p);
    return ectl_norm_of_sums(sums, count, largest, p);
}

typedef struct {
    ectl_step *step;
    double p;
    double *tile_norms;
} measuring;

static void measure_share(void *context, ectl_part part) {
    const measuring *job = context;
    alignas(64) float room[ECTL_TILE];
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_ADVANCE);
    ectl_range share = ectl_share(part, job->step->dim, ECTL_TILE);
    for (size_t at = share.begin; at < share.end; at += ECTL_TILE) {
        size_t count = ectl_min(ECTL_TILE, share.end - at);
        const float *v = ectl_sweep_view(&sweep, at, at + count, room);
        job->tile_norms[at / ECTL_TILE] = job->step->machine.kernels->norm(v, count, job->p);
    }
}

double ectl_advance_for_norm(ectl_step *step, double p, double *tile_norms) {
    ectl_team_run(step->machine.team, measure_share, &(measuring){step, p, tile_norms});
    return ectl_join_norms(tile_norms, ectl_ceil_div(step->dim, ECTL_TILE), p);
}
