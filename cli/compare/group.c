/* Sorts the settings into panels and curves, and names those. */
#include <ctype.h>

#include "compare/grid.h"
#include "report/json.h"

const char *as_label(arena *memory, const char *text) {
    json_t *if_utf8 = json_string(text);
    char *label = arena_format(memory, "%s", text);
    for (unsigned char *c = (unsigned char *)label; *c; c++)
        *c = iscntrl(*c) ? ' ' : *c > 127 && !if_utf8 ? '?' : *c;
    json_decref(if_utf8);
    return label;
}

static option_set varied_options(const grid *all) {
    option_set varied = 0;
    for (size_t flag = 0; flag < TARGET; flag++) {
        const char *first = all->runs->values[flag];
        for (size_t i = 1; i < all->run_count; i++) {
            const char *value = all->runs[i].values[flag];
            varied |= (option_set)(value && first ? strcmp(value, first) != 0 : value != first)
                      << flag;
        }
    }
    return varied;
}

/* Of a folder, or the first parameters of a synthetic problem, that all the data have in common. */
static size_t shared_length(const grid *all) {
    const char *first = all->runs->values[DATA];
    size_t length = strlen(first) - 1;
    for (size_t i = 0; i < all->run_count; i++)
        while (length > 0 && (strncmp(first, all->runs[i].values[DATA], length) != 0 ||
                              !strchr("/,:", first[length - 1])))
            length--;
    return length;
}

static const char *name_values(const grid *all, const char *lead, const grid_run *run,
                               option_set options, size_t shared) {
    const char *text = lead;
    for (size_t i = 0; i < TARGET; i++) {
        const char *value = i == METHOD ? run->method : run->values[i];
        if (!has(options, i) || !value)
            continue;
        const bool speaks_for_itself = i == DATA || i == MODEL || i == SPLIT || i == METHOD ||
                                       i == COMPRESSOR || i == ESTIMATOR;
        text = arena_format(all->memory, "%s%s%s%s%s", text, *text ? ", " : "",
                            speaks_for_itself ? "" : train_flags[i].name,
                            speaks_for_itself ? "" : " = ", value + (i == DATA ? shared : 0));
    }
    return text;
}

/* Its place in the list, to which it is added if it is new. */
static size_t enter(grid *all, json_t *places, word_list *list, const char *name) {
    name = as_label(all->memory, name);
    if (!json_object_get(places, name)) {
        put(places, name, json_integer((json_int_t)list->count));
        GROW(all->memory, list->items, list->count + 1);
        list->items[list->count++] = name;
    }
    return (size_t)json_integer_value(json_object_get(places, name));
}

void group_settings(grid *all) {
    all->varied = varied_options(all);
    const size_t shared = shared_length(all);
    /* Sections that differ in the model are still to be seen side by side. */
    option_set paneled = all->asked->panels_given ? all->varied : all->varied & 1ULL << DATA;
    for (size_t i = 0; i < all->setting_count; i++)
        paneled |= all->settings[i].listed;
    const option_set roles = all->asked->tuned | all->asked->panels | 1ULL << SEED;
    json_t *places[] = {json_object(), json_object(), json_object()};
    word_list pairs = {};
    all->curves = NEW(all->memory, curve, all->setting_count);
    for (size_t i = 0; i < all->setting_count; i++) {
        setting *each = &all->settings[i];
        const grid_run *run = runs_of(all, i);
        const bool needs_a_name = !each->section && !(each->listed & ~roles);
        const bool by_method = (needs_a_name || has(each->listed, METHOD)) && !has(roles, METHOD);
        const char *lead = name_values(all, each->section ? each->section : "", run,
                                       (option_set)by_method << METHOD, 0);
        const char *label =
            name_values(all, lead, run, each->listed & ~roles & ~(1ULL << METHOD), shared);
        const char *panel = name_values(all, "", run, paneled & all->asked->panels, shared);
        const curve found = {.panel = enter(all, places[0], &all->panels, panel),
                             .label = enter(all, places[1], &all->labels, *label ? label : "best")};
        each->curve = enter(all, places[2], &pairs,
                            arena_format(all->memory, "%zu %zu", found.panel, found.label));
        curve *own = &all->curves[each->curve];
        if (own->count == 0)
            *own = found;
        GROW(all->memory, own->settings, own->count + 1);
        own->settings[own->count++] = i;
    }
    all->curve_count = pairs.count;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        json_decref(places[i]);
}
