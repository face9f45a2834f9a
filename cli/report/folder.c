#include "report/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/safetensors.h"
#include "report/summary.h"

enum { CONFIG, SCORES, MODEL, FILES };

static const char *const names[FILES] = {"config.ini", "metrics.csv", "model.safetensors"};

static bool make_folders(char *path) {
    for (char *slash = strchr(path + (*path != '\0'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool prepare_folder(arena *memory, const char *folder, bool overwrite, failure *why) {
    if (!make_folders(arena_format(memory, "%s", folder)) ||
        access(arena_format(memory, "%s/.", folder), W_OK) != 0)
        return REFUSE(why, "cannot write to the folder %s: %s", folder, strerror(errno));
    for (size_t i = 0; i < FILES && !overwrite; i++)
        if (access(arena_format(memory, "%s/%s", folder, names[i]), F_OK) == 0)
            return REFUSE(why, "%s already holds %s; choose another --out, or give --overwrite",
                          folder, names[i]);
    return true;
}

static bool write_draft(const char *path, size_t which, const problem *task, const outcome *result,
                        const char *config) {
    FILE *file = fopen(path, "wbx");
    if (!file)
        return false;
    if (which == CONFIG)
        fputs(config, file);
    else if (which == SCORES)
        write_metrics_csv(file, result);
    else
        write_safetensors(file, task, result->x);
    bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written;
}

bool save_run(arena *memory, const char *folder, const problem *task, const outcome *result,
              const char *config, failure *why) {
    const char *drafts[FILES];
    for (size_t i = 0; i < FILES; i++)
        drafts[i] = arena_format(memory, "%s/.%s.%ld", folder, names[i], (long)getpid());
    bool saved = true;
    for (size_t i = 0; saved && i < FILES; i++)
        saved = write_draft(drafts[i], i, task, result, config);
    for (size_t i = 0; saved && i < FILES; i++)
        saved = rename(drafts[i], arena_format(memory, "%s/%s", folder, names[i])) == 0;
    if (saved)
        return true;
    failure_set(why, EXIT_FAILED, "cannot save the run in %s: %s", folder, strerror(errno));
    for (size_t i = 0; i < FILES; i++)
        unlink(drafts[i]);
    return false;
}
