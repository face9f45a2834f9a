/* How the training data became features, so that other files can become the same ones. */
#ifndef CLI_DATA_SCHEMA_H
#define CLI_DATA_SCHEMA_H

#include "base/failure.h"
#include "data/vocabulary.h"

typedef enum { LIBSVM_FORMAT, IMAGE_FORMAT, TABLE_FORMAT, FORMATS } data_format;

typedef enum { FEATURE_COLUMN, LABEL_COLUMN, SITE_COLUMN, IGNORED_COLUMN, ROLES } column_role;
typedef enum { NO_VALUES, NUMBERS, WORDS, COLUMN_TYPES } column_type;

typedef struct {
    const char *name; /* NULL without a header */
    column_role role;
    column_type type;
    vocabulary words; /* as they first came, so that renaming one changes no model */
    size_t first_feature;
    double mean; /* a number stands for (number - mean) / scale */
    double scale;
} table_column;

typedef struct {
    const char *path; /* for messages */
    data_format format;
    size_t features;
    unsigned first_index; /* what LIBSVM files call feature 0 */

    table_column *columns;
    size_t column_count;
    size_t label;        /* `column_count` if no column is */
    char decimal;        /* or 0 */
    const char *missing; /* as --missing takes it, or NULL */
} schema;

static inline size_t features_of(const table_column *column) {
    return column->role != FEATURE_COLUMN ? 0
           : column->type == WORDS        ? column->words.count
                                          : column->type == NUMBERS;
}

/* NULL unless the labels are text. A label is then its number among these. */
static inline const vocabulary *class_names(const schema *inputs) {
    return inputs->label < inputs->column_count && inputs->columns[inputs->label].type == WORDS
               ? &inputs->columns[inputs->label].words
               : nullptr;
}

/* For messages: "column 3", with its name if it has one. And the column as a flag takes it. */
typedef struct {
    char text[128];
} column_title;
column_title title_of(const schema *inputs, size_t column);
column_title reference_to(const schema *inputs, size_t column);

/* Takes in the columns and words of a table with the same columns. `all` starts zeroed. */
bool schema_add(arena *memory, schema *all, const schema *part, failure *why);

/* After the last of those: numbers the features, and checks the limits. */
bool schema_finish(schema *all, failure *why);
void number_features(schema *inputs);

/* JSON, as docs/data.md describes it. */
const char *schema_as_text(arena *memory, const schema *inputs);
bool schema_from_text(arena *memory, const char *text, const char *path, schema *inputs,
                      failure *why);

#endif
