/* Top-K, and then dithering of the kept values: Definition 12. */
#include "compress/dither.h"
#include "compress/topk.h"

static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    const uint64_t keep = ectl_amount_of(spec->amount, dim);
    const double share = (double)keep / (double)dim;
    const double growth = ectl_dither_growth(spec, keep);
    const double whole = ectl_dither_growth(spec, dim);
    return (ectl_constants){
        .abc = {.B = growth, .b = share},
        .poster = {.B = whole * whole, .b = share / whole},
        .relative_error = 1 + (growth - 2) * (growth < 2 ? share : 1),
        .scale = 1 / growth,
        .delta = share / growth,
        .assumptions = ECTL_ASSUMPTION(4), /* its mean is Top-K */
    };
}

static ectl_payload payload_of(const ectl_spec *spec, uint64_t dim, size_t count) {
    return ectl_rounded_sparse_payload(dim, count, ectl_code_width(spec->levels));
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return payload_of(spec, dim, ectl_amount_of(spec->amount, dim));
}

static ectl_payload encode(const ectl_spec *spec, void *workspace, ectl_step *step,
                           uint8_t *target) {
    ectl_selector *selector = workspace;
    ectl_cut cut;
    const size_t count = ectl_select(selector, step, &cut);
    const double norm =
        count ? ectl_shortlist_norm(&selector->list, step->machine.kernels, cut, spec->norm) : 0;
    ectl_rounding how;
    const ectl_quantiser quantiser = ectl_dithering(spec, count);
    if (!ectl_prepare_rounding(quantiser, norm, step->seed, &how))
        return ectl_empty_payload(step->dim);
    step->alarms |= ectl_output_alarm(fmax(how.ladder.lowest, norm * step->scale));
    ectl_payload payload = payload_of(spec, step->dim, count);
    payload.ladder = ectl_sent_ladder(quantiser, &how, norm, step->scale);
    return ectl_shortlist_pack(&selector->list, step, cut, payload, &how, target);
}

const ectl_family ectl_topk_dither = {
    .item = {"topk-dither", "topk-dither:1%,levels=7,norm=inf",
             "topk, and then dither-exp on the kept values"},
    .value = ECTL_AMOUNT,
    .options = 1 << ECTL_LEVELS | 1 << ECTL_BASE | 1 << ECTL_NORM,
    .poster = {12, "yyyynynyy"},
    .random = true,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = ectl_selector_create,
    .destroy = ectl_selector_destroy,
    .encode = encode,
};
