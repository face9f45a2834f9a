#include "base/config_file.h"

#include <errno.h>
#include <ini.h>

constexpr int LONGEST_CONFIG_LINE = 1 << 16;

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
        return nullptr;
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

static int read_setting(void *context, const char *, const char *name, const char *value) {
    config *reading = context;
    arguments *file = &reading->file;
    const char **values =
        file->section_count ? file->sections[file->section_count - 1].values : file->values;
    size_t i = option_index(file, name);
    const char *fault = nullptr;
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
    return given->values[index] || argument_named(given, given->options[index].rival);
}

bool read_config_file(arguments *given, const char *path, failure *why) {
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
            reading.file.sections[part].values[i] = nullptr;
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
