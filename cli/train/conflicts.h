/* Options that are each valid, but do not go together. */
#ifndef CLI_TRAIN_CONFLICTS_H
#define CLI_TRAIN_CONFLICTS_H

#include "train/options.h"

bool check_conflicts(const arguments *given, const train_options *options, failure *why);

#endif
