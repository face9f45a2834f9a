/* The folder that --out names. */
#ifndef CLI_REPORT_FOLDER_H
#define CLI_REPORT_FOLDER_H

#include "train/fit.h"

/* Before training: takes the folder, and checks that the run can be saved without loss. */
bool prepare_folder(arena *memory, const train_options *options, bool *resumes, failure *why);

/* Those of an earlier run, beside which an unfinished one would look finished. */
void remove_results(const char *folder);

/* The files replace earlier ones only when all have been written. */
bool save_run(arena *memory, const char *folder, const problem *task, const outcome *result,
              const char *config, failure *why);

#endif
