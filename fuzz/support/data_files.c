#include "data_files.h"

#include <math.h>

#include "data/scaling.h"

ectl_bytes take_part(ectl_bytes *input) {
    static const char mark[] = "====";
    const char *start = input->data;
    const char *found = memmem(start, input->size, mark, strlen(mark));
    const ectl_bytes part = {start, found ? (size_t)(found - start) : input->size};
    const size_t taken = part.size + (found ? strlen(mark) : 0);
    *input = (ectl_bytes){start + taken, input->size - taken};
    return part;
}

FILE *nowhere() {
    static FILE *file;
    file = file ? file : fopen("/dev/null", "w");
    REQUIRE(file);
    return file;
}

file_contents contents_of(arena *memory, const char *path, ectl_bytes bytes) {
    return (file_contents){
        path, memcpy(NEW(memory, char, bytes.size + PADDING), bytes.data, bytes.size), bytes.size};
}

bool parse_bytes(arena *memory, const char *name, ectl_bytes bytes, const reading *how,
                 const schema *like, data_file *file) {
    const char *path = arena_format(memory, "%s/%s", scratch_folder(), name);
    arena text = {};
    failure why = {};
    const bool parsed = parse_data(&text, contents_of(&text, path, bytes), how, like, file, &why);
    REQUIRE(parsed || why.exit_code == EXIT_BAD_INPUT);
    return parsed;
}

/* What training relies on. */
static void check_table(const table *data, const schema *inputs, bool has_labels) {
    REQUIRE(data->rows > 0 && data->features == inputs->features);
    for (size_t row = 0; has_labels && row < data->rows; row++) {
        const double label = data->labels[row];
        REQUIRE(isfinite(label));
        REQUIRE(!class_names(inputs) ||
                (label >= -1 && label < (double)class_names(inputs)->count));
    }
    for (size_t row = 0; data->kind == SPARSE && row < data->rows; row++)
        for (size_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++)
            REQUIRE(data->columns[at] < data->features &&
                    (at == data->row_starts[row] || data->columns[at - 1] < data->columns[at]));
    table_hash(data, 0);
}

static void check_training(arena *memory, data_set *data) {
    table *train = &data->train;
    check_table(train, &data->inputs, true);
    for (size_t row = 0; data->sites && row < train->rows; row++)
        REQUIRE(data->sites[row] < data->site_count);
    if (data->inputs.format == TABLE_FORMAT) {
        uint32_t *parts = NEW(memory, uint32_t, train->rows);
        for (size_t row = 0; row < train->rows; row++)
            parts[row] = 1;
        const scaling_rows rows = {parts, 1, false};
        apply_scaling(measure_columns(memory, train, rows, &data->inputs), train, train->values);
    }
    for (size_t at = 0; train->kind != PIXELS && at < stored_values(train); at++)
        REQUIRE(isfinite(train->values[at]));

    const char *text = schema_as_text(memory, &data->inputs);
    schema saved;
    REQUIRE(schema_from_text(memory, text, "saved", &saved, &(failure){}));
    REQUIRE(strcmp(schema_as_text(memory, &saved), text) == 0);
}

static void read_other(arena *memory, const char *name, ectl_bytes other, const reading *how,
                       const schema *inputs) {
    data_file file = {};
    if (parse_bytes(memory, name, other, how, inputs, &file)) {
        const table data = take_rows(memory, &file, inputs);
        check_table(&data, inputs, !how->predicts);
    }
    arena_release(&file.memory);
}

void read_both(const char *name, ectl_bytes training, ectl_bytes other, reading how) {
    arena memory = {};
    data_file file = {};
    data_set data = {};
    how.remarks = nowhere();
    if (parse_bytes(&memory, name, training, &how, nullptr, &file) &&
        take_training(&memory, &file, how.remarks, &data, &(failure){})) {
        check_training(&memory, &data);
        read_other(&memory, name, other, &how, &data.inputs);
        how.predicts = true;
        read_other(&memory, name, other, &how, &data.inputs);
    }
    arena_release(&file.memory);
    arena_release(&memory);
}

void read_arrays(const char *name, const char *labels_name, ectl_bytes input, reading how) {
    const ectl_bytes features = take_part(&input);
    const ectl_bytes labels = take_part(&input);
    const char *path = scratch_file(labels_name, labels.data, labels.size);
    if (labels.size == 0)
        remove(path);
    read_both(name, features, input, how);
}
