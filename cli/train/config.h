/* A run's settings as text, with what `auto` came to spelled out. */
#ifndef CLI_TRAIN_CONFIG_H
#define CLI_TRAIN_CONFIG_H

#include "train/recipe.h"

/* A config file that repeats the run from any folder. */
const char *train_config(const arguments *given, const recipe *plan);

/* Lines of "name = value" that are the same wherever the result is: the data counts, not its path.
 */
const char *train_terms(const arguments *given, const recipe *plan);

/* NULL, or the first difference in words, with the two places as named. */
const char *difference_of_terms(arena *memory, const char *one, const char *one_place,
                                const char *other, const char *other_place);

#endif
