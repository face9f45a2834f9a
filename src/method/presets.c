#include "method/presets.h"

#include <string.h>

#include "base/status.h"

#define METHOD(name, summary) .item = {name, name, summary}

static const ectl_preset presets[] = {
    {METHOD("sgd", "no compression"), .takes = ECTL_ONLY_NONE, .analysis = ECTL_BY_BIASED_ABC},
    {METHOD("compressed-sgd", "compresses the gradient and forgets the rest"),
     .analysis = ECTL_BY_BIASED_ABC},
    {METHOD("ec", "classic error feedback: what was not sent is sent later"), .eta = ECTL_ONE,
     .analysis = ECTL_BY_EC},
    {METHOD("ec-ideal", "ec on the gradient less its value at the optimum, which is sent first"),
     .eta = ECTL_ONE, .starts_at_gradient = true, .starts_at_optimum = true,
     .analysis = ECTL_BY_EC_IDEAL},
    {METHOD("ec-approximate", "the same, with that value estimated by a warm-up of ef21"),
     .eta = ECTL_ONE, .starts_at_gradient = true, .warms_up = true,
     .analysis = ECTL_BY_EC_WARMED_UP},
    {METHOD("econtrol", "EF21's estimator with controlled error feedback, for any data split"),
     .eta = ECTL_SAFE_DELTA, .beta = ECTL_ONE, .starts_at_gradient = true,
     .analysis = ECTL_BY_ECONTROL},
    {METHOD("ec-double", "ec with an estimator that has a compressed message of its own"),
     .eta = ECTL_ONE, .beta = ECTL_ONE, .starts_at_gradient = true, .parts = ECTL_PART_FOR_H,
     .analysis = ECTL_BY_EC_DOUBLE},
    {METHOD("ef21", "compresses the change of the gradient"), .beta = ECTL_ONE,
     .starts_at_gradient = true, .analysis = ECTL_BY_EF21},
    {METHOD("ef21-sgdm", "ef21 on a running mean of the gradient, whose weight is eta"),
     .eta = ECTL_TENTH, .beta = ECTL_ONE, .starts_at_gradient = true, .filters = 1},
    {METHOD("ef21-sgd2m", "ef21 on a running mean of that running mean"), .eta = ECTL_TENTH,
     .beta = ECTL_ONE, .starts_at_gradient = true, .filters = 2, .analysis = ECTL_RATE_OF_SGD2M},
    {METHOD("diana", "an unbiased compressor on the gradient less a slow estimator"),
     .beta = ECTL_DELTA, .takes = ECTL_ONLY_UNBIASED},
    {METHOD("choco", "no server: clients gossip compressed parameters, with the step eta"),
     .eta = ECTL_SAFE_DELTA, .beta = ECTL_ONE, .gossips = true, .analysis = ECTL_RATE_OF_CHOCO},
    {METHOD("neolithic", "ec both ways, with several batches and compressions in each round"),
     .eta = ECTL_ONE, .parts = ECTL_REPEATED, .analysis = ECTL_RATE_OF_NEOLITHIC},
    {METHOD("damped", "ec with an estimator that follows slowly; ours, and without a proof"),
     .eta = ECTL_ONE, .beta = ECTL_SAFE_DELTA},
};

constexpr int PRESET_COUNT = sizeof presets / sizeof *presets;

const ectl_item *ectl_method(size_t index) {
    return index < PRESET_COUNT ? &presets[index].item : nullptr;
}

ectl_status ectl_preset_named(const char *name, const ectl_preset **preset, ectl_error *error) {
    for (*preset = presets; *preset < presets + PRESET_COUNT; ++*preset)
        if (strcmp(name, (*preset)->item.name) == 0)
            return ECTL_OK;
    ectl_explain(error, "unknown method '%.64s'; choose from auto", name);
    for (size_t i = 0; i < PRESET_COUNT; i++)
        ectl_explain_more(error, ", %s", presets[i].item.name);
    return ECTL_BAD_ARGUMENT;
}

const char *ectl_default_compressor(const ectl_preset *preset) {
    if (preset->takes == ECTL_ONLY_NONE)
        return "none";
    return preset->takes == ECTL_ONLY_UNBIASED ? "randk:10%" : "topk:10%";
}
