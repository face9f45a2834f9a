#include "theory/estimator_spec.h"

#include <float.h>

static size_t kind_named(const char *text) {
    size_t kind = 0;
    for (; ectl_estimator_item(kind); kind++) {
        const char *rest = after_prefix(text, ectl_estimator_item(kind)->name);
        if (rest && (*rest == ':' || *rest == '\0'))
            break;
    }
    return kind;
}

bool names_estimator(const char *text) {
    return ectl_estimator_item(kind_named(text));
}

static bool parse_values(arena *memory, char *list, ectl_estimator *estimator) {
    if (!list)
        return false;
    if (estimator->kind == ECTL_SMOOTHING)
        return parse_real(list, FLT_MIN, FLT_MAX, &estimator->tau);
    double *probabilities = NEW(memory, double, strlen(list) + 1);
    estimator->probabilities = probabilities;
    for (const char *word; (word = strsep(&list, ","));) {
        const char *base =
            estimator->kind == ECTL_SAMPLING || list ? nullptr : after_prefix(word, "base=");
        if (!parse_real(base ? base : word, -DBL_MAX, DBL_MAX,
                        base ? &estimator->base : &probabilities[estimator->probability_count++]))
            return false;
    }
    return true;
}

bool parse_estimator(arena *memory, const char *text, ectl_estimator *estimator, failure *why) {
    *estimator = (ectl_estimator){
        .kind = (ectl_estimator_kind)kind_named(text), .terms = UINT32_MAX, .base = 2};
    char *list = arena_format(memory, "%s", text);
    strsep(&list, ":");
    if (!names_estimator(text) || !parse_values(memory, list, estimator))
        return REFUSE(why,
                      "an estimator is sampling:P, round-distributed:P or smoothing:TAU, as in "
                      "sampling:0.1 or round-distributed:0.2,0.8,base=4; not '%s'",
                      text);
    const ectl_problem any = {.dim = 1, .clients = 1, .L = 1, .L_rms = 1, .L_max = 1};
    ectl_error error;
    return library_ok(ectl_estimator_constants(estimator, &any, &(ectl_constants){}, &error),
                      &error, why);
}
