#include "base/arguments.h"

#include <getopt.h>
#include <inttypes.h>

#include "base/config_file.h"

constexpr int FIRST_CODE = 256;

size_t option_index(const arguments *given, const char *name) {
    size_t i = 0;
    while (i < given->count && strcmp(given->options[i].name, name) != 0)
        i++;
    return i;
}

const char *argument_named(const arguments *given, const char *name) {
    size_t i = name ? option_index(given, name) : given->count;
    return i < given->count ? given->values[i] : nullptr;
}

static bool take_positional(arguments *given, const char *word, failure *why) {
    size_t i = 0;
    while (!given->options[i].help && given->values[i])
        i++;
    if (given->options[i].help)
        return REFUSE(why, "unexpected argument '%s'", word);
    given->values[i] = word;
    return true;
}

static bool is_flag(const arguments *given, const option *item) {
    return item->help && (!item->only_in || strstr(item->only_in, given->command));
}

static const struct option *list_flags(const arguments *given) {
    struct option *flags = NEW(given->memory, struct option, given->count + 1);
    for (size_t i = 0, listed = 0; i < given->count; i++) {
        const option *item = &given->options[i];
        const int takes = item->may_be_bare ? optional_argument
                          : item->argument  ? required_argument
                                            : no_argument;
        if (is_flag(given, item))
            flags[listed++] = (struct option){item->name, takes, nullptr, FIRST_CODE + (int)i};
    }
    return flags;
}

/* getopt finds an optional argument only after an equals sign. */
static const char *take_value(const option *item, int argc, char **argv) {
    if (optarg || !item->may_be_bare)
        return optarg ? optarg : "true";
    return optind < argc && argv[optind][0] != '-' ? argv[optind++] : "";
}

static bool read_flags(arguments *given, int argc, char **argv, failure *why) {
    const struct option *flags = list_flags(given);
    opterr = 0;
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:h", flags, nullptr)) != -1;
         at = optind) {
        if (code == 'h')
            code = FIRST_CODE + (int)option_index(given, "help");
        if (code >= FIRST_CODE)
            given->values[code - FIRST_CODE] =
                take_value(&given->options[code - FIRST_CODE], argc, argv);
        else if (code == ':')
            return REFUSE(why, "%s needs a value", argv[at]);
        else if (code == '?' && optopt >= FIRST_CODE)
            return REFUSE(why, "--%s takes no value", given->options[optopt - FIRST_CODE].name);
        else if (code == '?')
            return REFUSE(why, "unknown option '%s'; see econtrol %s --help", argv[at], argv[0]);
        else if (!take_positional(given, optarg, why))
            return false;
    }
    for (; optind < argc; optind++)
        if (!take_positional(given, argv[optind], why))
            return false;
    return true;
}

static bool check_rivals(arguments given, const char **values, failure *why) {
    given.values = values;
    for (size_t i = 0; i < given.count; i++)
        if (values[i] && argument_named(&given, given.options[i].rival))
            return REFUSE(why, "give --%s or --%s, not both", given.options[i].name,
                          given.options[i].rival);
    return true;
}

bool arguments_parse(arguments *given, int argc, char **argv, failure *why) {
    given->values = NEW(given->memory, const char *, given->count);
    given->command = argv[0];
    if (!read_flags(given, argc, argv, why))
        return false;
    if (argument_named(given, "config") &&
        !read_config_file(given, argument_named(given, "config"), why))
        return false;
    for (size_t i = 0; i < given->section_count; i++)
        if (!check_rivals(*given, given->sections[i].values, why))
            return false;
    return check_rivals(*given, given->values, why);
}

void arguments_print_help(const arguments *given) {
    for (const option *item = given->options; item < given->options + given->count; item++)
        if (is_flag(given, item))
            printf("  --%s %-*s %s%s\n", item->name, 20 - (int)strlen(item->name),
                   item->argument ? item->argument : "", item->help,
                   item->usual ? arena_format(given->memory, " (%s)", item->usual) : "");
}

bool argument_whole(const arguments *given, size_t index, uint64_t least, uint64_t most,
                    uint64_t *value, failure *why) {
    const char *text = given->values[index];
    return !text || parse_whole(text, least, most, value) ||
           REFUSE(why, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                  given->options[index].name, least, most, text);
}

bool argument_real(const arguments *given, size_t index, double least, double most, double *value,
                   failure *why) {
    const char *text = given->values[index];
    return !text || parse_real(text, least, most, value) ||
           REFUSE(why, "--%s takes a number from %g to %g, not '%s'", given->options[index].name,
                  least, most, text);
}

bool choose_word(const char *flag, const char *text, const char *const *words, size_t count,
                 size_t *place, failure *why) {
    if ((*place = place_among(text, words, count)) < count)
        return true;
    arena working = {};
    const char *list = nullptr;
    for (size_t i = 0; i < count; i++)
        if (words[i])
            list = list ? arena_format(&working, "%s%s%s", list, i + 1 < count ? ", " : " or ",
                                       words[i])
                        : words[i];
    failure_set(why, EXIT_BAD_INPUT, "--%s takes %s, not '%s'", flag, list, text);
    arena_release(&working);
    return false;
}

bool argument_choice(const arguments *given, size_t index, const char *const *words, size_t count,
                     size_t *place, failure *why) {
    const char *text = given->values[index];
    return !text || choose_word(given->options[index].name, text, words, count, place, why);
}
