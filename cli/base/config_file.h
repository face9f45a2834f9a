/* Options in an INI file. */
#ifndef CLI_BASE_CONFIG_FILE_H
#define CLI_BASE_CONFIG_FILE_H

#include "base/arguments.h"

/* Fills in the sections, and the values that no flag has given or overrules. */
bool read_config_file(arguments *given, const char *path, failure *why);

/* What holds in the section: its own values, and the others that are no rivals of those. */
const char **arguments_in(const arguments *given, const section *part);

/* The text of a config file that gives the same values again. */
const char *arguments_as_config(const arguments *given);

#endif
