/* A command's options, from its flags and from a config file, as text. */
#ifndef CLI_BASE_ARGUMENTS_H
#define CLI_BASE_ARGUMENTS_H

#include <stdio.h>

#include "base/arena.h"
#include "base/basics.h"
#include "base/failure.h"
#include "base/values.h"

typedef struct {
    const char *name;
    const char *argument; /* as the help shows it; NULL for a switch */
    const char *help;     /* NULL for the first ones, if given without a flag */
    const char *usual;    /* the value that leaving it out stands for, if one always does */
    const char *rival;    /* an option that cannot be given with this one */
    const char *only_in;  /* the commands that have it as a flag, of those that share the table */
    bool may_be_bare;     /* its argument can be left out, and is then empty */
    bool for_one_call;    /* says how to run, not what to compute, so it is not saved */
} option;

#define FLAG(flag, shown, text) .name = (flag), .argument = (shown), .help = (text)

/* A config file's [section], with only the values that it sets itself and no flag overrules. */
typedef struct {
    const char *name;
    const char **values;
} section;

typedef struct {
    const option *options;
    size_t count;
    const char **values; /* NULL where not given */
    arena *memory;
    const char *command;
    bool has_sections; /* otherwise a config file's sections run together */
    section *sections;
    size_t section_count;
} arguments;

/* argv[0] is the command's name. An option called "config" names a file that fills in the rest. */
bool arguments_parse(arguments *given, int argc, char **argv, failure *why);

/* `count` if there is no such option. */
size_t option_index(const arguments *given, const char *name);

/* NULL if it was not given, or if `name` is NULL. */
const char *argument_named(const arguments *given, const char *name);

void arguments_print_help(const arguments *given);

/* These leave `value` alone if the option was not given. The limits are inclusive. */
bool argument_whole(const arguments *given, size_t index, uint64_t least, uint64_t most,
                    uint64_t *value, failure *why);
bool argument_real(const arguments *given, size_t index, double least, double most, double *value,
                   failure *why);
/* The place of the value among the words, of which some may be NULL. */
bool argument_choice(const arguments *given, size_t index, const char *const *words, size_t count,
                     size_t *place, failure *why);

bool choose_word(const char *flag, const char *text, const char *const *words, size_t count,
                 size_t *place, failure *why);

#endif
