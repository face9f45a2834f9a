/* From a sheet's cells to features: a number is one, and a word is one of many that is 1. */
#include <math.h>

#include "data/remarks.h"

constexpr int FEW_FEATURES = 64;
constexpr int FEATURES_PER_SPARSE_VALUE = 4;

typedef struct {
    size_t column; /* of the sheet */
    uint32_t first_feature;
    const uint32_t *places; /* of the sheet's words among the training data's; NULL for numbers */
} feature_source;

/* NO_WORD for those that the training data lacks, of which `*unknown` is the first. */
static const uint32_t *translate(arena *memory, const vocabulary *own, const vocabulary *known,
                                 size_t *unknown) {
    uint32_t *places = NEW(memory, uint32_t, own->count);
    *unknown = own->count;
    for (size_t i = own->count; i-- > 0;) {
        const size_t place = find_word(known, word_at(own, i));
        places[i] = place < known->count ? (uint32_t)place : NO_WORD;
        *unknown = place < known->count ? *unknown : i;
    }
    return places;
}

static uint32_t place_of(const uint32_t *places, sheet_cell cell) {
    return cell.word == NO_WORD ? NO_WORD : places[cell.word];
}

static feature_source open_source(arena *memory, const sheet *cells, size_t column,
                                  const table_column *model) {
    feature_source source = {column, (uint32_t)model->first_feature, nullptr};
    if (model->type == NUMBERS)
        return source;
    const vocabulary *words = &cells->own.columns[column].words;
    if (cells->own.columns[column].type == NO_VALUES) /* at one site, and text at another */
        for (size_t row = 0; row < cells->rows; row++)
            cells_of_row(cells, row)[column].word = NO_WORD;
    size_t unknown;
    source.places = translate(memory, words, &model->words, &unknown);
    if (unknown == words->count)
        return source;
    size_t rows = 0;
    for (size_t row = 0; row < cells->rows; row++)
        rows += place_of(source.places, cells_of_row(cells, row)[column]) == NO_WORD;
    remark(cells->how->remarks,
           "  Warning: %s has categories that the training data lacks in %zu rows, such as '%.40s' "
           "on %s %zu; they count as none",
           title_of(&cells->own, column).text, rows - cells->tallies[column].missing,
           word_at(words, unknown), cells->unit, cells->tallies[column].word_lines[unknown]);
    return source;
}

/* In the order of the features. */
static size_t open_sources(arena *memory, const sheet *cells, const schema *inputs,
                           feature_source *sources) {
    size_t *columns = NEW(memory, size_t, inputs->column_count);
    for (size_t i = 0; i < cells->own.column_count; i++)
        if (cells->tallies[i].place != SIZE_MAX)
            columns[cells->tallies[i].place] = i;
    size_t count = 0;
    for (size_t i = 0; i < inputs->column_count; i++)
        if (features_of(&inputs->columns[i]) > 0)
            sources[count++] = open_source(memory, cells, columns[i], &inputs->columns[i]);
    return count;
}

/* A row is put together aside, as the table may lie where the cells did. */
static void fill_dense(const sheet *cells, const feature_source *sources, size_t count,
                       table *data) {
    arena working = {};
    const size_t size = data->features * sizeof(float);
    float *values = NEW(&working, float, data->features);
    for (size_t row = 0; row < cells->rows; row++) {
        const sheet_cell *given = cells_of_row(cells, row);
        memset(values, 0, size);
        for (const feature_source *each = sources; each < sources + count; each++) {
            const sheet_cell cell = given[each->column];
            if (!each->places)
                values[each->first_feature] = cell.number;
            else if (place_of(each->places, cell) != NO_WORD)
                values[each->first_feature + each->places[cell.word]] = 1;
        }
        memcpy(data->values + row * data->features, values, size);
    }
    arena_release(&working);
}

/* A number has its entry even if it is 0, since it is yet to be centred. */
static void fill_sparse(const sheet *cells, const feature_source *sources, size_t count,
                        table *data) {
    size_t used = 0;
    for (size_t row = 0; row < cells->rows; data->row_starts[++row] = used) {
        for (const feature_source *each = sources; each < sources + count; each++) {
            const sheet_cell cell = cells_of_row(cells, row)[each->column];
            const uint32_t place = each->places ? place_of(each->places, cell) : 0;
            if (place == NO_WORD)
                continue;
            data->columns[used] = each->first_feature + place;
            data->values[used++] = each->places ? 1 : cell.number;
        }
    }
}

/* A missing one becomes NaN, and a class that the training data lacks -1. */
static void take_labels(arena *working, const sheet *cells, const schema *inputs, double *labels) {
    const schema *own = &cells->own;
    if (!class_names(own)) {
        memcpy(labels, cells->labels, cells->rows * sizeof *labels);
        return;
    }
    size_t unknown;
    const uint32_t *places = translate(working, class_names(own), class_names(inputs), &unknown);
    if (unknown < class_names(own)->count)
        remark(cells->how->remarks,
               "  Labels that the training data lacks: such as '%.40s' on %s %zu",
               word_at(class_names(own), unknown), cells->unit,
               cells->tallies[own->label].word_lines[unknown]);
    for (size_t row = 0; row < cells->rows; row++) {
        const uint32_t word = cells_of_row(cells, row)[own->label].word;
        labels[row] = word == NO_WORD ? NAN : places[word] == NO_WORD ? -1 : (double)places[word];
    }
}

table encode_sheet(arena *memory, const sheet *cells, const schema *inputs) {
    arena working = {};
    feature_source *sources = NEW(&working, feature_source, inputs->column_count);
    const size_t count = open_sources(&working, cells, inputs, sources);
    const bool sparse = inputs->features > larger(FEW_FEATURES, FEATURES_PER_SPARSE_VALUE * count);
    const size_t per_row = sparse ? count : inputs->features;
    const bool in_place = !sparse && per_row <= cells->own.column_count && !cells->how->predicts;
    if (in_place)
        arena_absorb(memory, cells->memory);
    table data = {.path = cells->own.path,
                  .rows = cells->rows,
                  .features = inputs->features,
                  .kind = sparse ? SPARSE : DENSE,
                  .values =
                      in_place ? &cells->cells->number : NEW(memory, float, per_row * cells->rows),
                  .columns = sparse ? NEW(memory, uint32_t, cells->rows *count) : nullptr,
                  .row_starts = sparse ? NEW(memory, size_t, cells->rows + 1) : nullptr,
                  .labels = NEW(memory, double, cells->rows)};
    take_labels(&working, cells, inputs, data.labels);
    (sparse ? fill_sparse : fill_dense)(cells, sources, count, &data);
    arena_release(&working);
    return data;
}
