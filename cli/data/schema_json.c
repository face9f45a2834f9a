#include "data/limits.h"
#include "data/schema.h"
#include "report/json.h"

static const char *const formats[FORMATS] = {"libsvm", "images", "table"};
static const char *const roles[ROLES] = {"feature", "label", "site", "ignored"};
static const char *const types[COLUMN_TYPES] = {"empty", "number", "text"};

static json_t *column_as_json(const table_column *column) {
    json_t *object = json_pack("{ss* ss ss}", "name", column->name, "role", roles[column->role],
                               "type", types[column->type]);
    if (column->type == NUMBERS && column->role == FEATURE_COLUMN) {
        put(object, "mean", json_real(column->mean));
        put(object, "scale", json_real(column->scale));
    }
    if (column->words.count > 0) {
        json_t *words = json_array();
        for (size_t i = 0; i < column->words.count; i++)
            json_array_append_new(words, json_string(word_at(&column->words, i)));
        put(object, "categories", words);
    }
    return object;
}

const char *schema_as_text(arena *memory, const schema *inputs) {
    json_t *object = json_pack("{ss sI}", "format", formats[inputs->format], "features",
                               (json_int_t)inputs->features);
    if (inputs->format == LIBSVM_FORMAT)
        put(object, "first_index", json_integer(inputs->first_index));
    if (inputs->format == TABLE_FORMAT) {
        json_t *columns = json_array();
        for (size_t i = 0; i < inputs->column_count; i++)
            json_array_append_new(columns, column_as_json(&inputs->columns[i]));
        put(object, "columns", columns);
        put(object, "missing", json_string(inputs->missing));
    }
    if (inputs->decimal)
        put(object, "decimal", json_stringn(&inputs->decimal, 1));
    return text_of_json(memory, object);
}

static bool read_column(arena *memory, json_t *object, table_column *column) {
    const char *name = nullptr;
    const char *role;
    const char *type;
    json_t *words = nullptr;
    column->scale = 1;
    if (json_unpack(object, "{s?s ss ss s?F s?F s?o}", "name", &name, "role", &role, "type", &type,
                    "mean", &column->mean, "scale", &column->scale, "categories", &words) != 0)
        return false;
    column->name = name ? arena_format(memory, "%s", name) : nullptr;
    column->role = (column_role)place_among(role, roles, ROLES);
    column->type = (column_type)place_among(type, types, COLUMN_TYPES);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (!word || add_word(memory, &column->words, word) != i)
            return false;
    }
    return column->role < ROLES && column->type < COLUMN_TYPES && column->scale > 0;
}

static bool read_columns(arena *memory, const json_t *columns, schema *inputs) {
    inputs->column_count = json_array_size(columns);
    inputs->columns = NEW(memory, table_column, inputs->column_count);
    size_t labels = 0;
    for (size_t i = 0; i < inputs->column_count; i++) {
        if (!read_column(memory, json_array_get(columns, i), &inputs->columns[i]))
            return false;
        if (inputs->columns[i].role == LABEL_COLUMN && labels++ == 0)
            inputs->label = i;
    }
    number_features(inputs);
    return labels == 1;
}

static bool read_schema(arena *memory, json_t *object, schema *inputs) {
    const char *format;
    const char *missing = nullptr;
    const char *decimal = "";
    json_int_t features;
    json_int_t first_index = 0;
    json_t *columns = nullptr;
    if (json_unpack(object, "{ss sI s?I s?o s?s s?s}", "format", &format, "features", &features,
                    "first_index", &first_index, "columns", &columns, "missing", &missing,
                    "decimal", &decimal) != 0 ||
        features < 0 || features > MAX_FEATURES || first_index < 0 || first_index > 1)
        return false;
    inputs->format = (data_format)place_among(format, formats, FORMATS);
    inputs->features = (size_t)features;
    inputs->first_index = (unsigned)first_index;
    inputs->missing = missing ? arena_format(memory, "%s", missing) : nullptr;
    inputs->decimal = *decimal;
    return inputs->format == TABLE_FORMAT ? read_columns(memory, columns, inputs)
                                          : inputs->format < FORMATS;
}

bool schema_from_text(arena *memory, const char *text, const char *path, schema *inputs,
                      failure *why) {
    *inputs = (schema){.path = path};
    json_t *object = json_loads(text, 0, nullptr);
    const bool read = read_schema(memory, object, inputs);
    json_decref(object);
    return read || REFUSE(why, "%s is damaged in its description of the inputs", path);
}
