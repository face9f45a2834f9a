#include "commands/commands.h"
#include "report/folder.h"
#include "report/summary.h"
#include "train/config.h"
#include "train/interruption.h"

static void print_help(const arguments *given) {
    puts("Usage: econtrol train DATA [options]\n\n"
         "Trains a model with clients that exchange compressed gradients. DATA is a CSV, TSV, "
         ".npy,\n"
         "LIBSVM or IDX file (plain, gz, bz2 or xz), a folder in MNIST's layout,\n"
         "synthetic:least-squares,d=300,zeta=50,sigma=10, or 'synthetic:quadratic,c=1 1 5/1 5 1'.\n"
         "Under mpirun the ranks share the clients. With {rank} in DATA, each has its own file.\n\n"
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

static bool check_ranks_agree(arena *memory, const char *terms, failure *why) {
    mailbox box = {};
    const ectl_bytes *first = ranks_share(&box, terms, own_rank() == 0 ? strlen(terms) + 1 : 0);
    const char *difference = difference_of_terms(memory, first->data, "on rank 0", terms, "here");
    arena_release(&box.memory);
    return !difference || REFUSE(why, "the ranks must all train the same, but %s", difference);
}

/* The first rank alone has the folder. */
static bool prepare_run(arena *memory, const arguments *given, recipe *plan, keeping *keep,
                        failure *why) {
    const train_options *options = plan->options;
    *keep = (keeping){options->out, train_terms(given, plan), false, remove_results};
    if (!check_ranks_agree(memory,
                           arena_format(memory, "%s%d %zu", keep->terms, options->out != nullptr,
                                        (size_t)options->log_every),
                           why))
        return false;
    if (options->out && own_rank() == 0 && !prepare_folder(memory, options, &keep->resumes, why))
        return false;
    ranks_follow_first(&keep->resumes, sizeof keep->resumes);
    ranks_follow_first(&plan->steps.size, sizeof plan->steps.size);
    if (plan->task->keep_own_rows)
        plan->task->keep_own_rows(memory, (problem *)plan->task);
    if (options->out)
        catch_interruptions();
    return true;
}

static bool report(arena *memory, const arguments *given, const outcome *result, failure *why) {
    const problem *task = result->plan.task;
    const train_options *options = result->plan.options;
    warn_if_nothing_was_learned(task, options, result);
    if (options->json)
        print_json(summary_as_json(task, result));
    else
        print_summary(task, result);
    return !options->out ||
           save_run(memory, options->out, task, result, train_config(given, &result->plan), why);
}

bool train_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given;
    train_options options;
    if (!parse_train_options(memory, argc, argv, &given, &options, why))
        return false;
    const bool speaks = own_rank() == 0;
    if (options.help) {
        if (speaks)
            print_help(&given);
        return true;
    }
    const problem *task = nullptr;
    if (!open_problem(memory, &options, &task, why))
        return false;
    if (speaks)
        announce_problem("Training", task);

    outcome result = {};
    keeping keep;
    progress bar = progress_open();
    bar.on_terminal &= speaks;
    return make_recipe(memory, task, &options, &result.plan, why) &&
           prepare_run(memory, &given, &result.plan, &keep, why) &&
           fit(memory, options.out ? &keep : nullptr, &bar, &result, why) &&
           (!speaks || report(memory, &given, &result, why));
}
