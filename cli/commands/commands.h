#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "base/arena.h"
#include "base/failure.h"

/* argv[0] is the command's name. */
bool train_command(arena *memory, int argc, char **argv, failure *why);
bool predict_command(arena *memory, int argc, char **argv, failure *why);
bool compare_command(arena *memory, int argc, char **argv, failure *why);
bool zoo_command(arena *memory, int argc, char **argv, failure *why);
bool plan_command(arena *memory, int argc, char **argv, failure *why);
bool bench_command(arena *memory, int argc, char **argv, failure *why);

/* The library's methods and compressors, for the end of a command's help. */
void print_catalogue();
void print_catalogue_for_training(); /* with the estimators */
void print_items(const ectl_item *(*item_at)(size_t index));

#endif
