/* A byte that picks a run, and a checkpoint. The run refuses it, or goes on and gives its report.
 */
#include <unistd.h>
#include <wordexp.h>

#include "fuzzing.h"
#include "report/summary.h"
#include "train/config.h"
#include "train/records.h"

static const char *const runs[] = {
    "--method econtrol --compressor topk:2",
    "--method ec --compressor sign --downlink topk:2 --iterate weighted",
    "--method choco --compressor topk:2 --optimizer adamw --iterate random",
    "--method ef21-sgdm --compressor natural --compress update --momentum 0.5 --participation 0.5",
    "--iterate mean",
};

static void report(const outcome *result) {
    print_summary(result->plan.task, result);
    json_t *summary = summary_as_json(result->plan.task, result);
    REQUIRE(summary);
    print_json(summary);
    write_metrics_csv(stdout, result);
}

/* With `after_saving` it starts afresh and saves every round, and without it resumes. */
static void train(uint8_t run, void (*after_saving)(const char *folder)) {
    arena memory = {};
    wordexp_t words;
    REQUIRE(wordexp(arena_format(&memory,
                                 "train synthetic:least-squares,d=6,zeta=1,sigma=1 --clients 2 "
                                 "--rounds 4 --threads 1 --out unused --checkpoint-every %d %s",
                                 after_saving ? 0 : 1000, runs[run % COUNT_OF(runs)]),
                    &words, WRDE_NOCMD) == 0);
    arguments given;
    train_options options;
    const problem *task;
    outcome result = {};
    failure why;
    optind = 0; /* getopt starts again */
    REQUIRE(
        parse_train_options(&memory, (int)words.we_wordc, words.we_wordv, &given, &options, &why) &&
        open_problem(&memory, &options, &task, &why) &&
        make_recipe(&memory, task, &options, &result.plan, &why));
    const keeping keep = {scratch_folder(), train_terms(&given, &result.plan), !after_saving,
                          after_saving};
    progress bar = progress_open();
    if (fit(&memory, &keep, &bar, &result, &why))
        report(&result);
    else
        REQUIRE(!after_saving);
    wordfree(&words);
    arena_release(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    uint8_t run;
    take_bytes(&input, &run, sizeof run);
    uint8_t *file = exact_copy(input.data, input.size);
    if (input.size >= sizeof(uint64_t)) {
        const size_t hashed = input.size - sizeof(uint64_t);
        memcpy(file + hashed, &(uint64_t){XXH3_64bits(file, hashed)}, sizeof(uint64_t));
    }
    scratch_file(CHECKPOINT_NAME, file, input.size);
    free(file);
    train(run, nullptr);
    return 0;
}

static struct {
    arena memory;
    ectl_bytes files[8];
    size_t count;
} saved;

static void keep_copy(const char *folder) {
    REQUIRE(saved.count < COUNT_OF(saved.files));
    saved.files[saved.count++] =
        whole_file(&saved.memory, arena_format(&saved.memory, "%s/" CHECKPOINT_NAME, folder));
}

void make_seeds() {
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const uint8_t run = (uint8_t)i;
        train(run, keep_copy);
        keep_copy(scratch_folder());
        while (saved.count > 0)
            offer_seed((ectl_bytes[]){{&run, sizeof run}, saved.files[--saved.count]}, 2);
        arena_release(&saved.memory);
    }
}
