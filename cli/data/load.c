#include "data/load.h"

#include <xxhash.h>

#include "data/paths.h"
#include "data/remarks.h"

bool read_data(const char *path, const reading *how, const schema *like, data_file *file,
               failure *why) {
    arena bytes = {};
    file_contents contents;
    if (read_file(&bytes, path, &contents, why))
        return parse_data(&bytes, contents, how, like, file, why);
    arena_release(&bytes);
    return false;
}

schema schema_of(const data_file *file) {
    if (file->format == TABLE_FORMAT)
        return file->cells.own;
    return (schema){file->rows.path, file->format, file->rows.features,
                    .first_index = file->rows.first_index};
}

table take_rows(arena *memory, data_file *file, const schema *inputs) {
    if (file->format != TABLE_FORMAT) {
        arena_absorb(memory, &file->memory);
        return file->rows;
    }
    remark_on_cells(&file->cells);
    return encode_sheet(memory, &file->cells, inputs);
}

bool load_like(arena *memory, const char *path, const reading *how, const schema *like, table *data,
               failure *why) {
    data_file file = {};
    const bool read = read_data(path, how, like, &file, why);
    if (read)
        *data = take_rows(memory, &file, like);
    arena_release(&file.memory);
    return read;
}

static void take_sites(arena *memory, const sheet *cells, data_set *loaded) {
    for (size_t i = 0; i < cells->own.column_count; i++) {
        if (cells->own.columns[i].role != SITE_COLUMN)
            continue;
        uint32_t *sites = NEW(memory, uint32_t, cells->rows);
        for (size_t row = 0; row < cells->rows; row++)
            sites[row] = cells_of_row(cells, row)[i].word;
        loaded->sites = sites;
        loaded->site_count = cells->own.columns[i].words.count;
    }
}

bool take_training(arena *memory, data_file *file, FILE *remarks, data_set *loaded, failure *why) {
    const schema own = schema_of(file);
    if (!schema_add(memory, &loaded->inputs, &own, why) || !schema_finish(&loaded->inputs, why))
        return false;
    remark_on_columns(remarks, &loaded->inputs);
    take_sites(memory, &file->cells, loaded);
    loaded->train = take_rows(memory, file, &loaded->inputs);
    return true;
}

/* Nearly full rows are quicker on BLAS, and no larger. */
bool densify_if_full(arena *memory, data_set *data, double values_per_row, failure *why) {
    const double features = (double)data->train.features;
    if (data->train.kind != SPARSE || 2 * values_per_row < features)
        return true;
    if ((double)data->test.rows * features * sizeof(float) > memory_of_machine() / 2)
        return REFUSE(why,
                      "%zu rows of %zu features, as %s has, are past the limit of half this "
                      "machine's memory",
                      data->test.rows, data->train.features, data->test.path);
    table_densify(memory, &data->train);
    if (data->test.rows > 0)
        table_densify(memory, &data->test);
    return true;
}

bool load_data_set(arena *memory, const char *path, const char *test_path, bool wants_test,
                   const reading *how, data_set *loaded, failure *why) {
    *loaded = (data_set){};
    data_file file = {};
    const bool taken = find_paths(memory, &path, &test_path, wants_test, why) &&
                       read_data(path, how, nullptr, &file, why) &&
                       take_training(memory, &file, how->remarks, loaded, why);
    arena_release(&file.memory);
    const table *train = &loaded->train;
    return taken &&
           (!test_path || load_like(memory, test_path, how, &loaded->inputs, &loaded->test, why)) &&
           densify_if_full(memory, loaded, (double)sparse_values(train) / (double)train->rows, why);
}

uint64_t data_set_hash(const data_set *data) {
    const uint64_t hash = table_hash(&data->test, table_hash(&data->train, 0));
    return data->sites
               ? XXH3_64bits_withSeed(data->sites, data->train.rows * sizeof *data->sites, hash)
               : hash;
}
