/* Sends a payload that has been checked to a GPU. */
#include "cuda/panels.cuh"

static size_t rungs_size(const ectl_payload &payload) {
    return payload.format >= ECTL_VALUES_POWERS ? aligned(sizeof(ectl_rungs)) : 0;
}

static size_t high_words(const ectl_payload &payload) {
    return ectl_ceil_div(payload.size - payload.highs_at, sizeof(uint64_t));
}

static size_t guide_size(const ectl_payload &payload) {
    if (payload.encoding == ECTL_LOW_RANK)
        return aligned(most_matrices(payload) * sizeof(ectl_panel_walk));
    if (payload.encoding == ECTL_SPARSE)
        return aligned((high_words(payload) + ectl_ceil_div(payload.count, ECTL_BATCH) + 1) *
                       sizeof(uint32_t));
    return aligned(ectl_ceil_div(payload.dim, ECTL_TILE) * sizeof(u64));
}

size_t resident_size(const ectl_payload &payload) {
    if (payload.encoding == ECTL_DENSE)
        return 0;
    return aligned(sizeof(resident)) + rungs_size(payload) + guide_size(payload) +
           aligned(spread_out(payload, nullptr).size);
}

static void count_ones(const ectl_payload &spread, uint32_t *ones_before, uint32_t *first_words) {
    const uint64_t *words = (const uint64_t *)(spread.data + spread.highs_at);
    uint32_t ones = 0;
    size_t batches = 0;
    for (uint32_t word = 0; word < high_words(spread); word++) {
        ones_before[word] = ones;
        ones += (uint32_t)__builtin_popcountll(words[word]);
        if (ones > batches * ECTL_BATCH)
            first_words[batches++] = word;
    }
    first_words[batches] = (uint32_t)high_words(spread) - 1;
}

static void sum_widths(const ectl_payload &payload, u64 *widths_before) {
    u64 widths = 0;
    for (uint64_t entry = 0; entry < payload.dim; entry += ECTL_TILE) {
        widths_before[entry / ECTL_TILE] = widths;
        widths += ectl_shape_of(&payload, entry).width;
    }
}

static void prepare_copy(ectl_team *team, const ectl_payload &payload, uint8_t *staged,
                         uint8_t *target) {
    const size_t rungs_at = aligned(sizeof(resident));
    const size_t guide_at = rungs_at + rungs_size(payload);
    const size_t data_at = guide_at + guide_size(payload);
    const size_t size = resident_size(payload);
    memset(staged + size - ALIGNMENT, 0, ALIGNMENT);

    const ectl_payload spread = spread_out(payload, staged + data_at);
    for (size_t i = 0; i < SECTIONS; i++) {
        const ectl_range from = section_of(payload, i);
        ectl_team_copy(team, staged + data_at + section_of(spread, i).begin,
                       payload.data + from.begin, from.end - from.begin);
    }
    size_t matrix_count = 0;
    if (payload.encoding == ECTL_LOW_RANK)
        matrix_count = list_matrices(payload, (ectl_panel_walk *)(staged + guide_at));
    else if (payload.encoding == ECTL_SPARSE)
        count_ones(spread, (uint32_t *)(staged + guide_at),
                   (uint32_t *)(staged + guide_at) + high_words(payload));
    else
        sum_widths(payload, (u64 *)(staged + guide_at));
    ectl_rungs *rungs = (ectl_rungs *)(staged + rungs_at);
    if (rungs_size(payload) > 0)
        ectl_rungs_open(rungs, payload.ladder);
    if (payload.format == ECTL_VALUES_POWERS)
        ectl_rungs_from(rungs, 0, ECTL_MAX_LEVELS - 1);
    *(resident *)staged = {spread_out(payload, target + data_at),
                           nullptr,
                           (const uint32_t *)(target + guide_at),
                           (const uint32_t *)(target + guide_at) + high_words(payload),
                           (const u64 *)(target + guide_at),
                           (ectl_rungs *)(target + rungs_at),
                           (const ectl_panel_walk *)(target + guide_at),
                           matrix_count};
}

struct convoy {
    const ectl_addend *addends;
    size_t count;
    ectl_team *for_each; /* if they are too few to share out */
    uint8_t *staged;
    uint8_t *target;
};

static void prepare_share(void *context, ectl_part part) {
    const convoy *job = (const convoy *)context;
    const ectl_range own = ectl_share(part, job->count, 1);
    for (size_t i = 0, at = 0; i < own.end; at += resident_size(*job->addends[i++].payload))
        if (i >= own.begin && job->addends[i].payload->encoding != ECTL_DENSE)
            prepare_copy(job->for_each, *job->addends[i].payload, job->staged + at,
                         job->target + at);
}

void send_payloads(ectl_gpu *gpu, const ectl_addend *addends, size_t count) {
    convoy job = {addends, 0, nullptr, nullptr, gpu->payloads.data};
    for (; job.addends < addends + count; job.addends += job.count) {
        size_t size = 0;
        for (job.count = 0; job.addends + job.count < addends + count &&
                            size + resident_size(*job.addends[job.count].payload) <= gpu->ring.size;
             job.count++)
            size += resident_size(*job.addends[job.count].payload);
        const bool shares =
            2 * job.count >= ectl_team_size(gpu->team) && size >= ECTL_BYTES_WORTH_SHARING;
        job.for_each = shares ? nullptr : gpu->team;
        job.staged = stage(gpu, size);
        ectl_team_run(shares ? gpu->team : nullptr, prepare_share, &job);
        send(gpu, job.target, job.staged, size);
        job.target += size;
    }
}
