#include "method/tuning.h"

#include <math.h>

#include "base/status.h"

/*
 * With a random compressor the rule's mean square stops falling once eta or beta nears delta, and
 * one that overshoots can oscillate there.
 */
constexpr double SAFE_SHARE = 0.25;

static double prescribed(ectl_coefficient which, const ectl_tuning *tuning) {
    if (which == ECTL_SAFE_DELTA && tuning->spec.family->tried_delta > 0)
        return tuning->spec.family->tried_delta;
    /* A compressor whose error is bounded has no delta. Then 1 is stable, and leaves least in e. */
    if (which == ECTL_SAFE_DELTA && tuning->delta == 0)
        return 1;
    if (which == ECTL_SAFE_DELTA)
        return tuning->delta * (tuning->spec.family->bears_delta ? 1 : SAFE_SHARE);
    const double values[] = {
        [ECTL_ZERO] = 0, [ECTL_TENTH] = 0.1, [ECTL_ONE] = 1, [ECTL_DELTA] = tuning->delta};
    return values[which];
}

static ectl_status choose(const char *name, double given, double usual, float *value,
                          ectl_error *error) {
    if (given == ECTL_DEFAULT)
        given = usual;
    if (!(given >= 0 && given <= 1))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s must lie between 0 and 1, not %g", name,
                         given);
    *value = given > 0 ? (float)given : 0;
    return ECTL_OK;
}

static ectl_status check_pair(const ectl_preset *preset, const ectl_spec *spec, bool unbiased,
                              ectl_error *error) {
    if (preset->takes == ECTL_ONLY_NONE && spec->family != &ectl_none)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "the method %s does not compress; for %s choose another, such as "
                         "econtrol, or else the compressor none",
                         preset->item.name, spec->text);
    if (preset->takes == ECTL_ONLY_UNBIASED && !unbiased)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "%s needs an unbiased compressor, such as randk or natural, since nothing "
                         "in it corrects a bias; for %s choose ef21 or econtrol",
                         preset->item.name, spec->text);
    return ECTL_OK;
}

/* Returns NULL, or what the method cannot do without. */
static const char *unmet_need(const ectl_preset *preset, const ectl_tuning *tuning) {
    if (preset->parts == ECTL_REPEATED && (tuning->eta != 1 || tuning->beta != 0))
        return "eta = 1 and beta = 0: each of its parts compresses all that is left";
    if (preset->gossips && tuning->beta != 1)
        return "beta = 1: h is the neighbours' copy of the parameters";
    if (preset->takes == ECTL_ONLY_UNBIASED && tuning->eta > 0)
        return "eta = 0: feeding back the error of an unbiased compressor makes it grow";
    if ((preset->filters > 0 || preset->gossips || preset->parts == ECTL_PART_FOR_H) &&
        tuning->eta == 0)
        return "an eta above 0";
    return preset->parts == ECTL_PART_FOR_H && tuning->beta == 0 ? "a beta above 0" : nullptr;
}

ectl_status ectl_tuning_resolve(ectl_footing footing, const char *compressor, double eta,
                                double beta, ectl_tuning *tuning, ectl_error *error) {
    const ectl_preset *preset = footing.preset;
    const uint64_t dim = footing.shapes.part.end - footing.shapes.part.begin;
    if (ectl_is_auto(compressor))
        compressor = ectl_default_compressor(preset);
    ECTL_TRY(ectl_spec_parse(compressor, dim, &tuning->spec, error));
    tuning->spec.shapes = footing.shapes;
    const ectl_constants constants = tuning->spec.family->constants(&tuning->spec, dim);
    ECTL_TRY(check_pair(preset, &tuning->spec, constants.unbiased, error));
    tuning->delta = constants.delta;
    ECTL_TRY(choose("eta", eta, prescribed(preset->eta, tuning), &tuning->eta, error));
    ECTL_TRY(choose("beta", beta, prescribed(preset->beta, tuning), &tuning->beta, error));
    if (unmet_need(preset, tuning))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s needs %s", preset->item.name,
                         unmet_need(preset, tuning));
    const bool remembers = tuning->eta > 0 || tuning->beta > 0 || preset->warms_up;
    tuning->scale = remembers && preset->takes != ECTL_ONLY_UNBIASED ? constants.scale : 1;
    if (footing.no_overshoot)
        tuning->scale = fmin(tuning->scale, 1);
    return ECTL_OK;
}
