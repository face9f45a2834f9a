#include "base/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <ini.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_CODE = 256,
    LONGEST_CONFIG_LINE = 1 << 16,
};

static size_t index_of(const arguments *given, const char *name) {
    size_t i = 0;
    while (i < given->count && strcmp(given->options[i].name, name) != 0)
        i++;
    return i;
}

static const char *value_of(const arguments *given, const char *name) {
    size_t i = name ? index_of(given, name) : given->count;
    return i < given->count ? given->values[i] : NULL;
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
            flags[listed++] = (struct option){item->name, takes, NULL, FIRST_CODE + (int)i};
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
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:h", flags, NULL)) != -1;
         at = optind) {
        if (code == 'h')
            code = FIRST_CODE + (int)index_of(given, "help");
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

static const char UNWRITTEN[] = "(cannot be written here)";

typedef struct {
    FILE *source;
    arguments file;
    const char *fault;
} config;

static bool add_section(arguments *file, const char *name) {
    for (size_t i = 0; i < file->section_count; i++)
        if (strcmp(file->sections[i].name, name) == 0)
            return false;
    GROW(file->memory, file->sections, file->section_count + 1);
    file->sections[file->section_count++] =
        (section){name, NEW(file->memory, const char *, file->count)};
    return true;
}

/* Takes the headings out, since inih would cut long ones and pass over empty sections. */
static char *read_line(char *line, int size, void *context) {
    config *reading = context;
    if (!fgets(line, size, reading->source))
        return NULL;
    const char *start = line + strspn(line, " \t\xef\xbb\xbf");
    const char *end = strrchr(line, ']');
    if (!reading->file.has_sections || *start != '[' || !end)
        return line;
    const char *name =
        arena_format(reading->file.memory, "%.*s", (int)(end - start - 1), start + 1);
    if (!add_section(&reading->file, name))
        reading->fault = arena_format(reading->file.memory, "[%s] comes twice", name);
    snprintf(line, (size_t)size, "%s\n", reading->fault ? "fault" : "");
    return line;
}

static int read_setting(void *context, const char *part, const char *name, const char *value) {
    (void)part;
    config *reading = context;
    arguments *file = &reading->file;
    const char **values =
        file->section_count ? file->sections[file->section_count - 1].values : file->values;
    size_t i = index_of(file, name);
    const char *fault = NULL;
    if (i == file->count || strcmp(name, "config") == 0 || strcmp(name, "help") == 0)
        fault = "is not a setting";
    else if (strcmp(value, UNWRITTEN) == 0)
        fault = "could not be saved in this file; remove the line, and give it as a flag";
    else if (values[i])
        fault = "is set twice";
    else if (file->options[i].argument || strcmp(value, "true") == 0)
        values[i] = arena_format(file->memory, "%s", value);
    else if (strcmp(value, "false") != 0)
        fault = "takes true or false";
    if (fault)
        reading->fault = arena_format(file->memory, "'%s' %s", name, fault);
    return !fault;
}

static bool overrules(const arguments *given, size_t index) {
    return given->values[index] || value_of(given, given->options[index].rival);
}

static bool read_config(arguments *given, const char *path, failure *why) {
    config reading = {.file = *given};
    reading.file.values = NEW(given->memory, const char *, given->count);
    ini_max_line = LONGEST_CONFIG_LINE;
    ini_allow_multiline = false;
    ini_inline_comment_prefixes = ";#";
    ini_stop_on_first_error = true;
    FILE *file = reading.source = fopen(path, "r");
    int line = file ? ini_parse_stream(read_line, &reading, read_setting, &reading) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return REFUSE(why, "cannot read %s: %s", path, strerror(cause));
    if (line != 0)
        return REFUSE(why, "%s, line %d: %s", path, line,
                      reading.fault ? reading.fault : "expected 'name = value', in UTF-8");
    for (size_t i = 0; i < given->count; i++) {
        if (!overrules(given, i))
            continue;
        reading.file.values[i] = given->values[i];
        for (size_t part = 0; part < reading.file.section_count; part++)
            reading.file.sections[part].values[i] = NULL;
    }
    *given = reading.file;
    return true;
}

const char **arguments_in(const arguments *given, const section *part) {
    arguments own = *given;
    own.values = part->values;
    const char **values = NEW(given->memory, const char *, given->count);
    for (size_t i = 0; i < given->count; i++)
        values[i] = (overrules(&own, i) ? part->values : given->values)[i];
    return values;
}

static bool check_rivals(arguments given, const char **values, failure *why) {
    given.values = values;
    for (size_t i = 0; i < given.count; i++)
        if (values[i] && value_of(&given, given.options[i].rival))
            return REFUSE(why, "give --%s or --%s, not both", given.options[i].name,
                          given.options[i].rival);
    return true;
}

bool arguments_parse(arguments *given, int argc, char **argv, failure *why) {
    given->values = NEW(given->memory, const char *, given->count);
    given->command = argv[0];
    if (!read_flags(given, argc, argv, why))
        return false;
    if (value_of(given, "config") && !read_config(given, value_of(given, "config"), why))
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

/* Whether the INI format would give the same text back. */
static bool survives_ini(const char *value) {
    size_t length = strlen(value);
    return length > 0 && !strpbrk(value, "\r\n\t\v\f") && !strstr(value, " ;") &&
           !strstr(value, " #") && !strchr(" ;#", value[0]) && value[length - 1] != ' ';
}

static const char *add_settings(const char *text, const arguments *given, const char **values) {
    for (size_t i = 0; i < given->count; i++) {
        const char *name = given->options[i].name;
        if (!values[i] || given->options[i].for_one_call)
            continue;
        text = arena_format(given->memory, "%s%s = %s\n", text, name,
                            survives_ini(values[i]) ? values[i] : UNWRITTEN);
    }
    return text;
}

const char *arguments_as_config(const arguments *given) {
    const char *text = add_settings("", given, given->values);
    for (size_t i = 0; i < given->section_count; i++)
        text =
            add_settings(arena_format(given->memory, "%s\n[%s]\n", text, given->sections[i].name),
                         given, given->sections[i].values);
    return text;
}

bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 && *value >= least &&
           *value <= most;
}

bool parse_real(const char *text, double least, double most, double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end > text && *end == '%') {
        *value /= 100;
        end++;
    }
    return end > text && *end == '\0' && *value >= least && *value <= most;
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
    arena working = {0};
    const char *list = NULL;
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
