/* All that a run needs to go on as if it had never stopped, whatever the ranks and threads. */
#ifndef CLI_TRAIN_CHECKPOINT_H
#define CLI_TRAIN_CHECKPOINT_H

#include "train/fit.h"
#include "train/loop.h"

/* Once the last round is done, it keeps only the result. `spent` is that of all attempts. */
bool save_checkpoint(const keeping *keep, training *run, const measurement *spent,
                     const outcome *result, failure *why);

/* Into a run that has just been opened. */
bool load_checkpoint(arena *memory, const keeping *keep, training *run, measurement *spent,
                     outcome *result, failure *why);

#endif
