#include <sys/stat.h>

#include "base/config_file.h"
#include "commands/commands.h"
#include "compare/plots.h"
#include "compare/runner.h"
#include "compare/tables.h"

static void print_help(const arguments *given) {
    puts("Usage: econtrol compare DATA [options]\n\n"
         "Trains with every combination of the values given, picks each curve's best setting on "
         "the\n"
         "training data, and writes a table, CSV files and plots. DATA and any option of a run "
         "take a\n"
         "list, as in --method ec,econtrol --step 0.1,1 --seed 0,1,2. A config file's [sections] "
         "are\n"
         "curves with values of their own. Give the command again to go on after a stop.\n\n"
         "Options, with their defaults:");
    arguments_print_help(given);
    fputs("\nMetrics:\n ", stdout);
    for (metric which = 0; which < METRICS; which++)
        printf(" %s", metric_names[which].key);
    putchar('\n');
    print_catalogue_for_training();
}

static bool is_same_file(const char *one, const char *other) {
    struct stat a;
    struct stat b;
    return one && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool report(const arguments *given, const grid *all, const journal *finished, failure *why) {
    const char *folder = finished->folder;
    ranking ranked;
    if (!rank_grid(all, &ranked, why))
        return false;
    json_t *best = best_as_json(all, &ranked);
    const word_list warnings = warnings_about(all, &ranked);
    json_t *lines = json_array();
    for (size_t i = 0; i < warnings.count; i++) {
        fprintf(stderr, "Warning: %s\n", warnings.items[i]);
        json_array_append_new(lines, json_string(warnings.items[i]));
    }
    json_t *whole = json_pack("{ss so so}", "out", as_label(all->memory, folder), "best", best,
                              "warnings", lines);
    if (given->values[JSON])
        print_json(json_incref(whole));
    else
        print_best(all, &ranked, best);
    if (finished->changed)
        remove_plots(all->memory, folder);
    const char *config =
        is_same_file(given->values[CONFIG], arena_format(all->memory, "%s/config.ini", folder))
            ? nullptr
            : arguments_as_config(given);
    const bool saved = save_tables(all, &ranked, best, config, folder, why) &&
                       save_plots(all, &ranked, folder, why);
    json_decref(whole);
    for (size_t i = 0; i < all->curve_count; i++)
        if (showing_of(all, ranked.best[i]).status == DONE)
            return saved;
    return saved && GIVE_UP(why, "every setting diverged; give smaller values of --step");
}

bool compare_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given;
    wishes asked;
    if (!parse_wishes(memory, argc, argv, &given, &asked, why))
        return false;
    if (given.values[HELP]) {
        print_help(&given);
        return true;
    }
    grid all;
    journal finished;
    if (!expand_grid(&given, &asked, &all, why) || !load_grid_data(&all, why) ||
        !journal_open(&all, given.values[OUT], given.values[OVERWRITE], &finished, why))
        return false;
    group_settings(&all);
    const bool done = run_grid(&all, &finished, why) && report(&given, &all, &finished, why);
    journal_close(&finished);
    return done;
}
