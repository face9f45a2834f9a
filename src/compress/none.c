#include "compress/compressor.h"

static ectl_constants constants(const ectl_spec *, uint64_t) {
    return ectl_unbiased_constants(1);
}

static ectl_payload largest_payload(const ectl_spec *, uint64_t dim) {
    return ectl_dense_payload(dim);
}

typedef struct {
    ectl_step *step;
    uint8_t *target;
} encoding;

static void encode_share(void *context, ectl_part part) {
    const encoding *job = context;
    ectl_range range = ectl_share(part, job->step->dim, ECTL_TILE);
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_ADVANCE);
    ectl_sweep_read(&sweep, range.begin, range.end, job->target + range.begin * sizeof(float));
}

static ectl_payload encode(const ectl_spec *, void *, ectl_step *step, uint8_t *target) {
    ectl_team_run(step->machine.team, encode_share, &(encoding){step, target});
    return ectl_dense_payload(step->dim);
}

const ectl_family ectl_none = {
    .item = {"none", "none", "every entry, as fp32"},
    .bears_delta = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .encode = encode,
};
