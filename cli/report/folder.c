#include "report/folder.h"

#include <unistd.h>

#include "report/drafts.h"
#include "report/safetensors.h"
#include "report/summary.h"

enum { CONFIG, SCORES, MODEL, FILES };

static const char *const names[FILES] = {"config.ini", "metrics.csv", "model.safetensors"};

bool prepare_folder(arena *memory, const char *folder, bool overwrite, failure *why) {
    if (!make_folder(memory, folder, why))
        return false;
    for (size_t i = 0; i < FILES && !overwrite; i++)
        if (access(arena_format(memory, "%s/%s", folder, names[i]), F_OK) == 0)
            return REFUSE(why, "%s already holds %s; choose another --out, or give --overwrite",
                          folder, names[i]);
    return true;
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
    if (drafts[MODEL].file)
        write_safetensors(drafts[MODEL].file, task, result->x);
    return drafts_publish(drafts, FILES, why);
}
