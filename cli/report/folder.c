#include "report/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "report/safetensors.h"
#include "report/summary.h"
#include "train/records.h"

enum { CONFIG, SCORES, MODEL, FILES };

static const char *const names[FILES] = {"config.ini", "metrics.csv", "model.safetensors"};

static bool holds(arena *memory, const char *folder, const char *name) {
    return access(arena_format(memory, "%s/%s", folder, name), F_OK) == 0;
}

/* The lock lasts as long as the process. A file system without locks goes without. */
static bool lock_folder(const char *folder, failure *why) {
    return flock(open(folder, O_RDONLY | O_CLOEXEC), LOCK_EX | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK ||
           REFUSE(why, "another run is using %s; choose another --out", folder);
}

bool prepare_folder(arena *memory, const train_options *options, bool *resumes, failure *why) {
    const char *folder = options->out;
    if (!make_folder(memory, folder, why) || !lock_folder(folder, why))
        return false;
    remove_stale_drafts(memory, folder, CHECKPOINT_NAME);
    const bool has_checkpoint = holds(memory, folder, CHECKPOINT_NAME);
    *resumes = options->resume && has_checkpoint;
    if (*resumes || options->overwrite)
        return true;
    for (size_t i = 0; i < FILES; i++)
        if (holds(memory, folder, names[i]))
            return REFUSE(why, "%s already holds %s; choose another --out, or give --overwrite",
                          folder, names[i]);
    if (has_checkpoint)
        return REFUSE(why,
                      "%s holds the checkpoint of a run; give --resume or --overwrite, "
                      "or choose another --out",
                      folder);
    if (options->resume)
        fprintf(stderr, "%s has no checkpoint yet, so the run starts from the beginning\n", folder);
    return true;
}

void remove_results(const char *folder) {
    arena working = {};
    for (size_t i = 0; i < FILES; i++)
        unlink(arena_format(&working, "%s/%s", folder, names[i]));
    arena_release(&working);
}

bool save_run(arena *memory, const char *folder, const problem *task, const outcome *result,
              const char *config, failure *why) {
    draft drafts[FILES];
    for (size_t i = 0; i < FILES; i++)
        drafts[i] = draft_open(memory, folder, names[i]);
    if (drafts[CONFIG].file)
        fputs(config, drafts[CONFIG].file);
    if (drafts[SCORES].file)
        write_metrics_csv(drafts[SCORES].file, result);
    float *x = memcpy(NEW(memory, float, task->dim), result->x, task->dim * sizeof *x);
    if (task->prepare_to_save)
        task->prepare_to_save(task, x);
    if (drafts[MODEL].file)
        write_safetensors(drafts[MODEL].file, task, x);
    return drafts_publish(drafts, FILES, why);
}
