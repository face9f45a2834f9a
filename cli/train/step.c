#include "train/step.h"

constexpr double ADAMW_STEP = 3e-3; /* its steps do not depend on the curvature */

/* What the compressor, as the method scales it, does to a usual vector. */
typedef struct {
    double gain;   /* the share that gets through in a round */
    double spread; /* the variance that it adds, if no error control takes that back */
    bool blind;    /* it holds entries back whatever their size */
} passage;

static passage passage_of(const ectl_description *codec) {
    ectl_constants of = {};
    ectl_compressor_constants(codec->compressor, codec->dim, &of, nullptr);
    if (codec->factors_matrices)
        return (passage){.gain = 1}; /* the steepest directions get through at once */
    if (of.unbiased)
        return (passage){codec->scale, codec->scale == 1 ? of.omega : 0, true};
    const double enlarges = !of.random && of.relative_error >= 1 ? sqrt(of.abc.B) : 1;
    return (passage){codec->scale * codec->density * enlarges, 0, of.random};
}

/* What a method adds to the compressor's delay. Gossip's is in the clients' differences alone. */
static double lag_of(const ectl_description *codec, double delay) {
    const double of_gossip = 0.2; /* found by trial */
    if (codec->gossips)
        return of_gossip * (1 / codec->eta - 1);
    if (codec->running_means == 0)
        return 0;
    return fmin(1 / codec->eta - 1, codec->running_means == 1 ? delay : INFINITY);
}

static double delay_of(passage through) {
    return fmax(1 / through.gain - 1, 0);
}

/*
 * Plain SGD is stable below 2 / curvature. A compressor holds an entry back for about 1 / gain
 * rounds: in that time the entry must not overshoot on its own account, and an estimator repeats
 * the noise that it last saw.
 */
double automatic_step(const recipe *plan) {
    const problem *task = plan->task;
    const train_options *options = plan->options;
    const ectl_description *codec = &plan->codec;
    if (options->optimizer.adamw)
        return ADAMW_STEP;
    const double rounds_per_turn = (double)task->clients / (double)plan->sampled;
    const landscape terrain = task->survey(task);
    const passage through = passage_of(codec);
    const passage down = *plan->exchange.downlink && !codec->repeats ? passage_of(&plan->downlink)
                                                                     : (passage){.gain = 1};
    const double delay = delay_of(through);
    const double repeats = rounds_per_turn + (codec->keeps_estimator ? delay : 0);
    double curvature = terrain.curvature + repeats * terrain.noise_curvature;
    curvature *= fmax(through.gain, 1) * (1 + 2 * through.spread / (double)plan->sampled);

    /* Delays in a row turn into oscillation, in every direction. */
    const double delays = (through.blind ? delay * rounds_per_turn : 0) +
                          (down.blind ? delay_of(down) : 0) + lag_of(codec, delay);
    curvature = fmax(curvature, delays * terrain.curvature);
    double size = 1 / fmax(curvature, 1.5 * fmax(delay, delay_of(down)) * terrain.entry_curvature);
    if (is_kind(options->estimator, ECTL_SMOOTHING))
        size /= (double)task->dim + 2;
    size = (1 - options->optimizer.momentum) / (1 / size + options->optimizer.weight_decay);
    return isfinite(curvature) ? size : 0;
}
