/* --step auto. */
#ifndef CLI_TRAIN_STEP_H
#define CLI_TRAIN_STEP_H

#include "train/recipe.h"

/* 0 if the curvature is not finite. */
double automatic_step(const recipe *plan);

#endif
