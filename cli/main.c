#include <errno.h>
#include <stdio.h>

#include "base/basics.h"
#include "commands/commands.h"
#include "model/layer.h"
#include "transport/ranks.h"

static const struct {
    const char *name;
    const char *summary;
    bool (*run)(arena *memory, int argc, char **argv, failure *why);
} commands[] = {
    {"train", "trains a model with clients that exchange compressed gradients", train_command},
    {"predict", "applies a trained model to new rows, and writes CSV", predict_command},
    {"compare", "tunes several methods over a grid, and gives a table, CSV and plots",
     compare_command},
    {"zoo", "lists the estimators with their constants, and checks those", zoo_command},
    {"plan", "gives the step, rounds, bytes and error floor that the theorems promise",
     plan_command},
    {"bench", "measures the codec's speed, and the link speed below which it pays", bench_command},
};

static void print_usage(FILE *file) {
    fputs("Usage: econtrol COMMAND [options]\n\n", file);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(file, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nSee econtrol COMMAND --help, and econtrol --version.\n", file);
}

static bool dispatch(arena *memory, int argc, char **argv, failure *why) {
    if (rank_count() > 1 && strcmp(argv[0], "train") != 0)
        return REFUSE(why, "only econtrol train runs on several ranks");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(memory, argc, argv, why);
    if (strcmp(argv[0], "--version") == 0)
        puts("econtrol " ECTL_VERSION);
    else if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
             strcmp(argv[0], "help") == 0)
        print_usage(stdout);
    else
        return REFUSE(why, "unknown command '%s'; see econtrol --help", argv[0]);
    return true;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    keep_blas_to_one_thread();
    arena memory = {};
    failure why = {EXIT_DONE, ""};
    bool done = ranks_join(&why) && dispatch(&memory, argc - 1, argv + 1, &why);
    arena_release(&memory);
    if ((fflush(stdout) != 0 || ferror(stdout)) && done)
        done = GIVE_UP(&why, "cannot write the output: %s", strerror(errno));
    ranks_leave(done ? nullptr : &why);
    if (done)
        return EXIT_DONE;
    fprintf(stderr, "econtrol: %s\n", why.message);
    return why.exit_code;
}
