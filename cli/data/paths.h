/* Finding files: in a folder of MNIST's layout, and labels beside their features. */
#ifndef CLI_DATA_PATHS_H
#define CLI_DATA_PATHS_H

#include "base/arena.h"
#include "base/failure.h"

bool is_folder(const char *path);

/* In any case, and before .gz, .bz2 or .xz. */
bool has_ending(const char *path, const char *ending);

/* Replaces folders by their files. `*test` may be NULL; a folder brings one, if `wants_test`. */
bool find_paths(arena *memory, const char **train, const char **test, bool wants_test,
                failure *why);

/* Replaces a folder by its test images. */
bool find_test_path(arena *memory, const char **test, failure *why);

/* `*labels` stays NULL if there are none, which fails if they are `needed`. */
bool find_labels(arena *memory, const char *features, bool needed, const char **labels,
                 failure *why);

#endif
