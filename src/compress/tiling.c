#include "compress/tiling.h"

#include "compress/norms.h"
#include "wire/tiles.h"

typedef struct {
    ectl_step *step;
    ectl_sweep_mode mode;
    ectl_rounder *round;
    ectl_rounding how;
    double *tile_norms; /* optional: gets each tile's p-norm on the way */
    double p;
    ectl_payload payload; /* at its widest */
    uint8_t *target;
    ectl_range written[ECTL_MAX_THREADS]; /* each thread starts as if all before were widest */
} tiling;

static void pack_share(void *context, ectl_part part) {
    tiling *job = context;
    const ectl_payload *payload = &job->payload;
    const ectl_kernels *kernels = job->step->machine.kernels;
    alignas(64) float room[ECTL_TILE];
    alignas(64) int32_t codes[ECTL_TILE];
    ectl_rungs table;
    ectl_rungs_open(&table, job->how.ladder);
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, job->mode);

    const ectl_range share = ectl_share(part, payload->dim, ECTL_TILE);
    const size_t begin = ectl_values_after(payload, share.begin);
    size_t end = begin;
    for (size_t at = share.begin; at < share.end; at += ECTL_TILE) {
        const size_t count = ectl_min(ECTL_TILE, share.end - at);
        const float *v = ectl_sweep_view(&sweep, at, at + count, room);
        if (job->tile_norms)
            job->tile_norms[at / ECTL_TILE] = kernels->norm(v, count, job->p);
        const ectl_piece piece = {v, count, at, codes, ectl_sweep_upcoming(&sweep, at + count)};
        const ectl_shape shape = job->round(&job->how, &table, &piece);
        kernels->pack_tile(payload->format, shape, codes, count, job->target + end);
        ectl_shape_write(payload, at, shape, job->target);
        end += ectl_tile_size(count, shape.width);
    }
    job->written[part.index] = (ectl_range){begin, end};
}

/* Rounds and packs each tile, and shrinks the payload to its true size. */
static void pack_tiles(tiling *job) {
    ectl_team *team = job->step->machine.team;
    ectl_team_run(team, pack_share, job);
    job->payload.size = job->written[0].end;
    for (unsigned part = 1; part < ectl_team_size(team); part++) {
        const size_t size = job->written[part].end - job->written[part].begin;
        memmove(job->target + job->payload.size, job->target + job->written[part].begin, size);
        job->payload.size += size;
    }
}

ectl_payload ectl_encode_tiles(const ectl_spec *spec, void *tile_norms, ectl_step *step,
                               uint8_t *target) {
    const ectl_kernels *kernels = step->machine.kernels;
    const ectl_quantiser quantiser = spec->family->quantiser(spec, step->dim);
    const bool norm_first = quantiser.kind == ECTL_TO_POWERS_BELOW_NORM;
    tiling job = {.step = step,
                  .mode = norm_first ? ECTL_REPLAY : ECTL_ADVANCE,
                  .round = quantiser.kind == ECTL_TO_SIGNS   ? kernels->round_to_signs
                           : quantiser.kind == ECTL_TO_STEPS ? kernels->round_to_steps
                                                             : kernels->round_to_powers,
                  .tile_norms = norm_first ? nullptr : tile_norms,
                  .p = quantiser.p,
                  .payload = spec->family->largest_payload(spec, step->dim),
                  .target = target};
    double norm = norm_first ? ectl_advance_for_norm(step, job.p, tile_norms) : 0;
    if (step->alarms & ECTL_GRADIENT_TOO_LARGE ||
        !ectl_prepare_rounding(quantiser, norm, step->seed, &job.how))
        return ectl_empty_payload(step->dim);
    pack_tiles(&job);
    if (job.tile_norms)
        norm = ectl_join_norms(tile_norms, ectl_ceil_div(step->dim, ECTL_TILE), job.p);

    job.payload.ladder = ectl_sent_ladder(quantiser, &job.how, norm, step->scale);
    job.payload.data = target;
    ectl_payload_write_preamble(&job.payload, target);
    ectl_key peak = ECTL_KEY_INFINITY;
    ectl_tiles_are_sound(kernels, &job.payload, &peak);
    step->alarms |= ectl_quantiser_alarm(&job.how, peak);
    return job.payload;
}
