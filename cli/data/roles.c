/* Which column of a table is what: by the flags, or as in the training data. */
#include <strings.h>

#include "base/values.h"
#include "data/remarks.h"

/* Names are exact if they can be, and come before numbers. `column_count` if there is none. */
static size_t find_column(const schema *own, const char *word) {
    size_t found = own->column_count;
    for (size_t i = 0; i < own->column_count; i++) {
        const char *name = own->columns[i].name;
        if (same_text(name, word))
            return i;
        found = name && strcasecmp(name, word) == 0 ? smaller(found, i) : found;
    }
    uint64_t number;
    return found == own->column_count && parse_whole(word, 1, found, &number) ? number - 1 : found;
}

static bool refuse_column(const sheet *cells, const char *flag, const char *word, failure *why) {
    const schema *own = &cells->own;
    brief_list names = {};
    for (size_t i = 0; i < own->column_count; i++)
        if (own->columns[i].name)
            list_item(&names, "%s", own->columns[i].name);
    return REFUSE(why, "%s has no column '%s' for --%s; give a number from 1 to %zu%s%s", own->path,
                  word, flag, own->column_count,
                  names.count ? ", or one of " : ", as it seems to have no header (see --header)",
                  list_text(&names));
}

static bool choose_range(const sheet *cells, const char *flag, const char *word, bool *chosen,
                         failure *why) {
    const size_t count = cells->own.column_count;
    uint64_t first = find_column(&cells->own, word) + 1;
    uint64_t last = first;
    char *rest = arena_format(cells->memory, "%s", word);
    if (first > count && !(parse_whole(strsep(&rest, "-"), 1, count, &first) && rest &&
                           parse_whole(rest, first, count, &last)))
        return refuse_column(cells, flag, word, why);
    while (first <= last)
        chosen[first++ - 1] = true;
    return true;
}

/* Whether the list, which may be NULL, has each column. NULL if it fails. */
static const bool *choose_columns(const sheet *cells, const char *flag, const char *list,
                                  failure *why) {
    bool *chosen = NEW(cells->memory, bool, cells->own.column_count);
    if (!list)
        return chosen;
    vocabulary items = {};
    if (find_column(&cells->own, list) < cells->own.column_count)
        add_word(cells->memory, &items, list);
    else
        items = words_of_list(cells->memory, list);
    for (size_t i = 0; i < items.count; i++)
        if (!choose_range(cells, flag, word_at(&items, i), chosen, why))
            return nullptr;
    return chosen;
}

static void declare(sheet *cells, size_t column, column_role role, column_type type) {
    cells->own.columns[column].role = role;
    cells->own.columns[column].type = type;
    cells->tallies[column].is_declared = type != NO_VALUES;
    cells->own.label = role == LABEL_COLUMN ? column : cells->own.label;
}

/* The last that is free, of those that are called so or else of all. */
static size_t usual_label(const schema *own) {
    size_t last = own->column_count;
    for (size_t i = own->column_count; i-- > 0;) {
        const char *name = own->columns[i].name ? own->columns[i].name : "";
        if (own->columns[i].role != FEATURE_COLUMN)
            continue;
        if (!strcasecmp(name, "label") || !strcasecmp(name, "target") || !strcasecmp(name, "class"))
            return i;
        last = last == own->column_count ? i : last;
    }
    return last;
}

static bool follow_flags(sheet *cells, bool has_index, failure *why) {
    const reading *how = cells->how;
    schema *own = &cells->own;
    const size_t count = own->column_count;
    const bool *ignored = choose_columns(cells, "ignore", how->ignore, why);
    const bool *words =
        ignored ? choose_columns(cells, "categorical", how->categorical, why) : nullptr;
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        cells->tallies[i].place = i;
        if (ignored[i] || (i == 0 && has_index && !words[i]))
            declare(cells, i, IGNORED_COLUMN, NO_VALUES);
        else if (words[i])
            declare(cells, i, FEATURE_COLUMN, WORDS);
    }
    const size_t site = how->site ? find_column(own, how->site) : count;
    if (how->site && site == count)
        return refuse_column(cells, "split", how->site, why);
    if (how->site)
        declare(cells, site, SITE_COLUMN, WORDS);
    const size_t label = how->label ? find_column(own, how->label) : usual_label(own);
    if (label == count)
        return how->label ? refuse_column(cells, "label", how->label, why)
                          : REFUSE(why, "--ignore and --split leave %s no column", own->path);
    if (ignored[label] || label == site)
        return REFUSE(why, "%s of %s cannot be in both --label and --%s", title_of(own, label).text,
                      own->path, label == site ? "split; give --split label:1" : "ignore");
    declare(cells, label, LABEL_COLUMN, own->columns[label].type);
    return true;
}

static bool is_needed(const table_column *column, bool with_label) {
    return features_of(column) > 0 || (with_label && column->role == LABEL_COLUMN);
}

static void match(sheet *cells, size_t column, const schema *like, size_t place) {
    const table_column *model = &like->columns[place];
    if (!is_needed(model, true))
        return;
    cells->tallies[column].place = place;
    declare(cells, column, model->role, model->type);
}

/* In the same place, the letters' case may differ. */
static size_t find_namesake(const vocabulary *names, const char *name, size_t place) {
    const bool is_near = place < names->count && strcasecmp(word_at(names, place), name) == 0;
    return is_near && !has_word(names, name) ? place : find_word(names, name);
}

static bool match_by_name(sheet *cells, const vocabulary *names, const schema *like, failure *why) {
    for (size_t i = 0; i < like->column_count; i++) {
        const char *name = like->columns[i].name;
        const size_t column = name ? find_namesake(names, name, i) : i;
        if (column < names->count && cells->tallies[column].place == SIZE_MAX)
            match(cells, column, like, i);
        else if (is_needed(&like->columns[i], !cells->how->predicts))
            return REFUSE(why,
                          "%s lacks %s of %s; name the columns alike, or give --skip and --header "
                          "0 to take them in their order",
                          cells->own.path, title_of(like, i).text, like->path);
    }
    return true;
}

/* It has all columns, or only those that are needed, and in both cases perhaps no label. */
static bool match_by_place(sheet *cells, const schema *like, failure *why) {
    const size_t width = cells->own.column_count;
    size_t features = 0;
    for (size_t i = 0; i < like->column_count; i++)
        features += is_needed(&like->columns[i], false);
    const bool lacks_label = width != like->column_count && cells->how->predicts;
    const bool is_bare = width + lacks_label != like->column_count;
    if (is_bare && width != features + !lacks_label)
        return REFUSE(why, "%s has %zu columns, but %s has %zu, of which %zu are features",
                      cells->own.path, width, like->path, like->column_count, features);
    for (size_t i = 0, column = 0; i < like->column_count; i++)
        if (i == like->label ? !lacks_label : !is_bare || is_needed(&like->columns[i], false))
            match(cells, column++, like, i);
    return true;
}

/* A name that is empty or taken gets the column's number, so that each is found again. */
static vocabulary take_names(sheet *cells, const char *const *names) {
    vocabulary taken = {};
    for (size_t i = 0; names && i < cells->own.column_count; i++) {
        const char *name = arena_format(cells->memory, "%s", names[i]);
        while (!*name || add_word(cells->memory, &taken, name) < i)
            name = arena_format(cells->memory, "%s.%zu", *name ? name : "unnamed", i + 1);
        cells->own.columns[i].name = name;
    }
    return taken;
}

bool sheet_open(arena *memory, const char *path, const char *const *names, size_t width,
                const reading *how, const schema *like, sheet *cells, failure *why) {
    if (width > MAX_COLUMNS)
        return REFUSE(why, "%s has more than the limit of %d columns", path, MAX_COLUMNS);
    *cells = (sheet){.memory = memory,
                     .how = how,
                     .unit = "line",
                     .own = {.path = path,
                             .format = TABLE_FORMAT,
                             .columns = NEW(memory, table_column, width),
                             .column_count = width,
                             .label = width,
                             .missing = how->missing},
                     .tallies = NEW(memory, column_tally, width)};
    const vocabulary taken = take_names(cells, names);
    for (size_t i = 0; i < width; i++) {
        cells->own.columns[i].scale = 1;
        if (!like)
            continue;
        cells->tallies[i].place = SIZE_MAX;
        declare(cells, i, IGNORED_COLUMN, how->predicts ? WORDS : NO_VALUES);
    }
    if (!like) /* pandas and R write their row names in a first column without a name */
        return follow_flags(cells, names && !*names[0], why);
    return names && like->columns->name ? match_by_name(cells, &taken, like, why)
                                        : match_by_place(cells, like, why);
}
