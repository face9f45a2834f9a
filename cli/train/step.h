/* --step auto. */
#ifndef CLI_TRAIN_STEP_H
#define CLI_TRAIN_STEP_H

#include "train/problem.h"

/* 0 if the curvature is not finite. */
double automatic_step(const problem *task, const train_options *options,
                      const ectl_description *codec);

#endif
