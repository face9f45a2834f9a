/* Settles what the options leave open: the rounds, the step, and what a method must know first. */
#ifndef CLI_TRAIN_RECIPE_H
#define CLI_TRAIN_RECIPE_H

#include "train/problem.h"

typedef struct {
    const problem *task;
    const train_options *options;
    ectl_settings settings;
    ectl_description codec;
    ectl_exchange exchange;
    ectl_description downlink; /* if the exchange has one */
    size_t sampled;            /* clients in a round */
    schedule steps;
    ectl_guarantee promise; /* of --step theory; otherwise it names no theorem */
    bool proved;            /* that promise rests on no estimate */
    double mu;              /* for the weighted iterate */
    const float *optimum;   /* for ec-ideal */
} recipe;

/* The settings, the codec and the rounds alone, for that method. */
bool outline_recipe(const problem *task, const train_options *options, const char *method,
                    recipe *plan, failure *why);

bool make_recipe(arena *memory, const problem *task, const train_options *options, recipe *plan,
                 failure *why);

static inline size_t batches_in_round(const ectl_description *codec) {
    return codec->repeats ? codec->parts : 1;
}

#endif
