#include "commands/commands.h"
#include "report/folder.h"
#include "report/summary.h"

static void print_help(const arguments *given) {
    puts("Usage: econtrol train DATA [options]\n\n"
         "Trains a model with clients that exchange compressed gradients. DATA is a LIBSVM or IDX\n"
         "file (plain, gz, bz2 or xz), a folder in MNIST's layout,\n"
         "synthetic:least-squares,d=300,zeta=50,sigma=10, or 'synthetic:quadratic,c=1 1 5/1 5 "
         "1'.\n\n"
         "Options, with their defaults:");
    arguments_print_help(given);
    print_catalogue_for_training();
}

/* This is no failure, since the features may say nothing about the labels. */
static void warn_if_nothing_was_learned(const problem *task, const train_options *options,
                                        const outcome *result) {
    const double loss = final_measurement(result)->scores.train_loss;
    if (has_learned_nothing(task, loss))
        fprintf(stderr,
                "Warning: the model has learned next to nothing. Its loss is %.4g, and a "
                "constant's is %.4g.\n"
                "Centre the features and scale them to about 1, train for longer, or %s.\n",
                loss, task->constant_loss,
                options->l2 > 0                   ? "lower --l2"
                : options->bounded_penalty > 0    ? "lower --nonconvex"
                : options->step_rule != STEP_AUTO ? "change --step"
                                                  : "compress less");
}

bool train_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given;
    train_options options;
    if (!parse_train_options(memory, argc, argv, &given, &options, why))
        return false;
    if (options.help) {
        print_help(&given);
        return true;
    }
    const problem *task = NULL;
    if (!open_problem(memory, &options, &task, why) ||
        (options.out && !prepare_folder(memory, options.out, options.overwrite, why)))
        return false;
    announce_problem("Training", task);

    outcome result;
    progress bar = progress_open();
    if (!fit(memory, task, &options, &bar, &result, why))
        return false;
    warn_if_nothing_was_learned(task, &options, &result);
    if (options.json)
        print_json(summary_as_json(task, &result));
    else
        print_summary(task, &result);
    if (!options.out)
        return true;
    const char *config =
        train_config(&given, &options, &result.plan.codec, task->model, result.plan.steps.rounds);
    return save_run(memory, options.out, task, &result, config, why);
}
