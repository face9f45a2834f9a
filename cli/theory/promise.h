/* What a theorem says of a run, and whether that is proved. */
#ifndef CLI_THEORY_PROMISE_H
#define CLI_THEORY_PROMISE_H

#include "train/recipe.h"

typedef struct {
    ectl_guarantee guarantee;
    unsigned estimates; /* bit i is set if it rests on constant i, and that is an estimate */
} promise;

/* If no theorem covers the run, `why` says so. */
bool promise_for(const recipe *plan, const findings *found, ectl_goal goal, promise *made,
                 failure *why);

/* Returns false, with the cause in that regime, or for REGIMES in the strongest and the weakest. */
bool explain_no_promise(const char *lead, const failure causes[REGIMES], size_t regime,
                        failure *why);

/* For the recipe's rounds, in the options' regime or else the strongest that has a bound. */
bool strongest_promise(const recipe *plan, const findings *found, promise *made, failure *why);

#endif
