#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/commands.h"
#include "data/paths.h"
#include "predict/predictions.h"
#include "report/drafts.h"
#include "train/flags.h"
#include "train/options.h"
#include "transport/threads.h"

/* They stand in the places of the train flags, so that those about files are read as there. */
constexpr int RUN = DATA;
constexpr int ROWS = TEST;

static const option *list_options(arena *memory) {
    option *options = NEW(memory, option, TRAIN_FLAGS);
    for (size_t i = 0; i < TRAIN_FLAGS; i++) {
        options[i] = train_flags[i];
        options[i].only_in = (i >= MISSING && i <= ENCODING) || i == HELP ? nullptr : "train";
    }
    options[ROWS] = (option){FLAG("rows", "DATA", nullptr)};
    options[OUT] = (option){FLAG("out", "FILE", "for the CSV (stdout)")};
    options[OVERWRITE] = (option){FLAG("overwrite", nullptr, "lets --out replace a file")};
    return options;
}

static void print_help(const arguments *given) {
    puts(
        "Usage: econtrol predict DIR DATA [options]\n\n"
        "Applies the model that econtrol train --out DIR saved to the rows of DATA, which has the\n"
        "format of the training data, with or without labels. Writes CSV: the columns that the\n"
        "model does not use, the prediction, and the probability of each class.\n\n"
        "Options, with their defaults:");
    arguments_print_help(given);
}

static bool open_model(arena *memory, const char *run, saved_model *model, failure *why) {
    const char *path = is_folder(run) ? arena_format(memory, "%s/model.safetensors", run) : run;
    if (is_folder(run) && access(path, F_OK) != 0)
        return REFUSE(why, "%s holds no finished run; make one with econtrol train --out", run);
    file_contents file;
    return read_file(memory, path, &file, why) && parse_model_file(memory, &file, model, why);
}

static bool save(arena *memory, const saved_model *model, data_file *file, const char *path,
                 failure *why) {
    const char *folder = dirname(arena_format(memory, "%s", path));
    if (!make_folder(memory, folder, why))
        return false;
    const draft written = draft_open(memory, folder, basename(arena_format(memory, "%s", path)));
    if (!written.file || write_predictions(memory, model, file, stderr, written.file, why))
        return drafts_publish(&written, 1, why);
    draft_discard(written);
    return false;
}

bool predict_command(arena *memory, int argc, char **argv, failure *why) {
    arguments given = {.options = list_options(memory), .count = TRAIN_FLAGS, .memory = memory};
    reading how;
    if (!arguments_parse(&given, argc, argv, why) || !read_file_options(&given, &how, why))
        return false;
    if (given.values[HELP]) {
        print_help(&given);
        return true;
    }
    how.predicts = true;
    how.threads = usable_cpus();
    const char *path = given.values[ROWS];
    const char *out = given.values[OUT];
    if (!path)
        return REFUSE(why, "name the run's folder and the data; see econtrol predict --help");
    struct stat facts;
    if (out && lstat(out, &facts) == 0 && !(S_ISREG(facts.st_mode) && given.values[OVERWRITE]))
        return REFUSE(why, "%s is already there; choose another --out%s", out,
                      S_ISREG(facts.st_mode) ? ", or give --overwrite" : "");
    saved_model model;
    data_file file = {};
    const bool done = open_model(memory, given.values[RUN], &model, why) &&
                      find_test_path(memory, &path, why) &&
                      read_data(path, &how, &model.inputs, &file, why) &&
                      (out ? save(memory, &model, &file, out, why)
                           : write_predictions(memory, &model, &file, stderr, stdout, why));
    arena_release(&file.memory);
    return done;
}
