#include "compress/tiling.h"

#include "wire/tiles.h"

typedef struct {
    const ectl_tiling *job;
    ectl_range written[ECTL_MAX_THREADS]; /* each thread starts as if all before were widest */
} packing;

static void pack_share(void *context, ectl_part part) {
    packing *work = context;
    const ectl_tiling *job = work->job;
    const ectl_payload *payload = &job->payload;
    const ectl_kernels *kernels = job->step->machine.kernels;
    _Alignas(64) float room[ECTL_TILE];
    _Alignas(64) int32_t codes[ECTL_TILE];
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
        ectl_shape_write(payload, at / ECTL_TILE, shape, job->target);
        end += ectl_tile_size(count, shape.width);
    }
    work->written[part.index] = (ectl_range){begin, end};
}

void ectl_tiling_run(ectl_tiling *job) {
    ectl_team *team = job->step->machine.team;
    packing work;
    work.job = job;
    ectl_team_run(team, pack_share, &work);
    job->payload.size = work.written[0].end;
    for (unsigned part = 1; part < ectl_team_size(team); part++) {
        const size_t size = work.written[part].end - work.written[part].begin;
        memmove(job->target + job->payload.size, job->target + work.written[part].begin, size);
        job->payload.size += size;
    }
}

ectl_payload ectl_tiling_finish(ectl_tiling *job, ectl_ladder ladder) {
    ectl_payload *payload = &job->payload;
    ladder.lowest *= job->step->scale;
    if (payload->format == ECTL_VALUES_STEPS)
        ladder.lowest = (float)ladder.lowest;
    payload->ladder = ladder;
    payload->data = job->target;
    ectl_payload_write_preamble(payload, job->target);
    ectl_key peak = ECTL_KEY_INFINITY;
    ectl_tiles_are_sound(job->step->machine.kernels, payload, &peak);
    ectl_step_check_output(job->step, ectl_magnitude_of(peak));
    return *payload;
}

ectl_rounding ectl_rounding_to_powers(ectl_ladder ladder, unsigned top, const ectl_step *random) {
    return (ectl_rounding){.ladder = ladder,
                           .top = (int32_t)top,
                           .levels_per_binade = 1 / ectl_log2(ladder.base),
                           .lowest_binade = ectl_log2(ladder.lowest),
                           .random = random,
                           .stream = {random ? random->seed : 0, 0}};
}
