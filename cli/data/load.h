/* From the paths that the user gave to tables. */
#ifndef CLI_DATA_LOAD_H
#define CLI_DATA_LOAD_H

#include "data/table.h"

typedef struct {
    table train;
    table test; /* no rows if there is none; otherwise with the columns and storage of `train` */
} data_set;

/* `test_path` may be NULL. A folder brings its own test set, if `wants_test`. */
bool load_data_set(arena *memory, const char *path, const char *test_path, bool wants_test,
                   data_set *loaded, failure *why);

/* Its steps. The first replaces folders by their files. `like` is as for parse_libsvm(). */
bool find_paths(arena *memory, const char **train, const char **test, bool wants_test,
                failure *why);
bool load_table(arena *memory, const char *path, const table *like, table *data, failure *why);
bool check_alike(const table *one, const table *other, failure *why);
void densify_if_full(arena *memory, data_set *data, double values_per_row);

static inline size_t sparse_values(const table *data) {
    return data->kind == SPARSE ? data->row_starts[data->rows] : 0;
}

#endif
