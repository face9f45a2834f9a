/* From the paths that the user gave to tables. */
#ifndef CLI_DATA_LOAD_H
#define CLI_DATA_LOAD_H

#include "data/readers.h"

/* The numbers of a table's columns are not yet scaled; see scaling.h. */
typedef struct {
    table train;
    table test; /* no rows if there is none; otherwise with the columns and storage of `train` */
    schema inputs;
    const uint32_t *sites; /* of each training row, with --split column */
    size_t site_count;
} data_set;

/* `test_path` may be NULL. A folder brings its own test set, if `wants_test`. */
bool load_data_set(arena *memory, const char *path, const char *test_path, bool wants_test,
                   const reading *how, data_set *loaded, failure *why);

uint64_t data_set_hash(const data_set *data);

/* Its steps. The file's memory is to be released, whether they fail or not. */
bool read_data(const char *path, const reading *how, const schema *like, data_file *file,
               failure *why);
schema schema_of(const data_file *file);
bool take_training(arena *memory, data_file *file, FILE *remarks, data_set *loaded, failure *why);
table take_rows(arena *memory, data_file *file, const schema *inputs);
bool load_like(arena *memory, const char *path, const reading *how, const schema *like, table *data,
               failure *why);
bool densify_if_full(arena *memory, data_set *data, double values_per_row, failure *why);

#endif
