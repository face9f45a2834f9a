#include "train/conflicts.h"

#include "train/flags.h"
#include "transport/ranks.h"

/* A slip in the method or the compressor is reported before the data is read. */
static bool check_codec(ectl_settings codec, failure *why) {
    ectl_error error;
    codec.dim = 1;
    return library_ok(ectl_plan_exchange(&codec, 1, 1, &(ectl_exchange){}, &error), &error, why);
}

static bool compresses_downlink(const char *spec) {
    return spec && !same_text(spec, "none");
}

static bool check_method(const arguments *given, const train_options *options, failure *why) {
    const char *const *values = given->values;
    if (values[TOPOLOGY] && !same_text(values[METHOD], "choco"))
        return REFUSE(why, "--topology is for --method choco");
    if (same_text(values[METHOD], "choco") &&
        (rank_count() > 1 || options->participation < 1 || compresses_downlink(values[DOWNLINK])))
        return REFUSE(why, "choco has no server, and runs only on threads, with all clients and "
                           "without --downlink");
    if (options->step_rule == STEP_THEORY &&
        (options->participation < 1 || compresses_downlink(values[DOWNLINK])))
        return REFUSE(why,
                      "no theorem here covers --participation or --downlink; give --step auto");
    if (options->step_rule == STEP_THEORY && (options->optimizer.adamw || options->sends_updates))
        return REFUSE(why, "no theorem here covers adamw or --compress update; give --step auto");
    if (options->sends_updates &&
        (same_text(values[METHOD], "choco") || same_text(values[METHOD], "ec-ideal")))
        return REFUSE(why, "%s cannot take --compress update", values[METHOD]);
    return true;
}

/* An option that would do nothing is more likely a slip than a wish. */
static bool check_together(const arguments *given, const train_options *options, failure *why) {
    const char *const *values = given->values;
    if ((values[RESUME] || values[CHECKPOINT_EVERY]) && !values[OUT])
        return REFUSE(why, "--%s needs --out", values[RESUME] ? "resume" : "checkpoint-every");
    if (is_kind(options->estimator, ECTL_SMOOTHING) && options->estimator->tau < 1e-6)
        return REFUSE(
            why, "smoothing needs a TAU of 1e-6 or more: a shorter difference is lost in fp32");
    if (values[HOLDOUT_FROM] && !values[HOLDOUT])
        return REFUSE(why, "--holdout-from needs --holdout");
    if (values[BATCH] && is_kind(options->estimator, ECTL_SAMPLING))
        return REFUSE(why, "give --batch or --estimator sampling, not both");
    if (options->model.no_intercept && options->model.hidden > 0)
        return REFUSE(why, "--no-intercept is for linear and logistic models");
    if (same_text(given->command, "plan"))
        return !values[TARGET] || (!values[ROUNDS] && !values[EPOCHS]) ||
               REFUSE(why, "give --target or the length of the run, not both");
    return !values[REGIME] || options->step_rule == STEP_THEORY ||
           REFUSE(why, "--regime is for --step theory");
}

bool check_conflicts(const arguments *given, const train_options *options, failure *why) {
    return check_method(given, options, why) && check_together(given, options, why) &&
           check_codec(options->codec, why);
}
