#include "data/schema.h"

#include <stdio.h>

#include "data/limits.h"

column_title title_of(const schema *inputs, size_t column) {
    column_title title;
    const char *name = inputs->columns[column].name;
    snprintf(title.text, sizeof title.text, name ? "column %zu (%.60s)" : "column %zu", column + 1,
             name);
    return title;
}

/* A name that a shell or a list would take apart gives way to the number. */
column_title reference_to(const schema *inputs, size_t column) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    column_title title;
    const char *name = inputs->columns[column].name;
    if (name && name[strspn(name, plain)] == '\0' && strlen(name) < sizeof title.text)
        snprintf(title.text, sizeof title.text, "%s", name);
    else
        snprintf(title.text, sizeof title.text, "%zu", column + 1);
    return title;
}

static const char *copy_of(arena *memory, const char *text) {
    return text ? arena_format(memory, "%s", text) : nullptr;
}

static void begin_like(arena *memory, schema *all, const schema *part) {
    *all = *part;
    all->path = copy_of(memory, part->path);
    all->missing = copy_of(memory, part->missing);
    all->columns = NEW(memory, table_column, part->column_count);
    for (size_t i = 0; i < part->column_count; i++)
        all->columns[i] = (table_column){.name = copy_of(memory, part->columns[i].name),
                                         .role = part->columns[i].role,
                                         .scale = 1};
}

static bool add_column(arena *memory, schema *all, const schema *part, size_t i, failure *why) {
    table_column *column = &all->columns[i];
    const table_column *more = &part->columns[i];
    if (column->role != more->role ||
        (column->name && more->name && strcmp(column->name, more->name) != 0))
        return REFUSE(why, "%s has %s where %s has %s; give all sites the same columns", part->path,
                      title_of(part, i).text, all->path, title_of(all, i).text);
    if (column->type != NO_VALUES && more->type != NO_VALUES && column->type != more->type)
        return REFUSE(why,
                      "%s has %s in %s, and an earlier site has not; give --categorical %s if it "
                      "holds categories",
                      part->path, more->type == WORDS ? "text" : "numbers", title_of(part, i).text,
                      reference_to(part, i).text);
    column->type = more->type == NO_VALUES ? column->type : more->type;
    const bool matters = column->role == FEATURE_COLUMN || column->role == LABEL_COLUMN;
    for (size_t word = 0; matters && word < more->words.count; word++)
        add_word(memory, &column->words, word_at(&more->words, word));
    return true;
}

bool schema_add(arena *memory, schema *all, const schema *part, failure *why) {
    if (!all->path)
        begin_like(memory, all, part);
    if (all->format != part->format)
        return REFUSE(why, "%s and %s differ in their format", all->path, part->path);
    if (all->column_count != part->column_count)
        return REFUSE(why, "%s has %zu columns, but %s has %zu", part->path, part->column_count,
                      all->path, all->column_count);
    for (size_t i = 0; i < all->column_count; i++)
        if (!add_column(memory, all, part, i, why))
            return false;
    return true;
}

void number_features(schema *inputs) {
    inputs->features = 0;
    for (size_t i = 0; i < inputs->column_count; i++) {
        inputs->columns[i].first_feature = inputs->features;
        inputs->features += features_of(&inputs->columns[i]);
    }
}

bool schema_finish(schema *all, failure *why) {
    if (all->format == TABLE_FORMAT)
        number_features(all);
    if (class_names(all) && class_names(all)->count > MAX_CLASSES)
        return REFUSE(why, "%s has %zu different labels in %s, and the limit is %d classes",
                      all->path, class_names(all)->count, title_of(all, all->label).text,
                      MAX_CLASSES);
    if (all->features > MAX_FEATURES)
        return REFUSE(why, "%s has more than the limit of %d features", all->path, MAX_FEATURES);
    return all->features > 0 || REFUSE(why, "%s has no features", all->path);
}
