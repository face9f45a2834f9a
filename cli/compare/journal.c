#include "compare/journal.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "report/drafts.h"
#include "report/json.h"

constexpr int FORMAT_VERSION = 1;
constexpr int MOST_USUAL_FOLDERS = 10000;

static const char NAME[] = "journal.jsonl";

/* The runs before this line were overwritten: they can still be used, and stand in no grid's way.
 */
static const char FRESH_START[] = "\n{\"format\":1}";

static json_t *point_as_json(const measurement *point) {
    json_t *fields = json_pack("{sI sI sI sf}", "round", (json_int_t)point->rounds, "bytes_up",
                               (json_int_t)point->bytes_up, "bytes_down",
                               (json_int_t)point->bytes_down, "seconds", point->seconds);
    for (metric which = 0; which < METRICS; which++)
        if (isfinite(metric_of(point->scores, which)))
            put_number(fields, metric_names[which].key, metric_of(point->scores, which));
    return fields;
}

static double number_in(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static uint64_t count_in(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static record record_from_json(arena *memory, const json_t *line) {
    const json_t *log = json_object_get(line, "log");
    record read = {.status = json_is_true(json_object_get(line, "diverged")) ? DIVERGED : DONE,
                   .step = number_in(line, "step"),
                   .eta = number_in(line, "eta"),
                   .beta = number_in(line, "beta"),
                   .rounds_per_epoch = number_in(line, "rounds_per_epoch"),
                   .log = NEW(memory, measurement, json_array_size(log)),
                   .log_count = json_array_size(log)};
    for (size_t i = 0; i < read.log_count; i++) {
        const json_t *point = json_array_get(log, i);
        read.log[i] = (measurement){.rounds = count_in(point, "round"),
                                    .bytes_up = count_in(point, "bytes_up"),
                                    .bytes_down = count_in(point, "bytes_down"),
                                    .seconds = number_in(point, "seconds")};
        for (metric which = 0; which < METRICS; which++)
            *metric_in(&read.log[i].scores, which) = number_in(point, metric_names[which].key);
    }
    return read;
}

static bool write_line(FILE *file, const grid_run *run) {
    const record *result = &run->result;
    json_t *log = json_array();
    for (size_t i = 0; i < result->log_count; i++)
        json_array_append_new(log, point_as_json(&result->log[i]));
    json_t *line =
        json_pack("{si ss sb sf sf sf sf so}", "format", FORMAT_VERSION, "key", run->key,
                  "diverged", result->status == DIVERGED, "step", result->step, "eta", result->eta,
                  "beta", result->beta, "rounds_per_epoch", result->rounds_per_epoch, "log", log);
    /* The newline comes first, so that a line that was cut short spoils no other. */
    const bool written =
        fputc('\n', file) != EOF && json_dumpf(line, file, JSON_COMPACT) == 0 && fflush(file) == 0;
    json_decref(line);
    return written;
}

bool journal_add(journal *self, const grid_run *run, failure *why) {
    self->changed = true;
    return write_line(self->file, run) ||
           GIVE_UP(why, "cannot write to %s/%s: %s", self->folder, NAME, strerror(errno));
}

/* Returns how many runs the file has that the grid has not. `found` is by the grid's first run with
 * each key. */
static size_t read_lines(const grid *all, FILE *file, record *found) {
    json_t *places = json_object();
    for (size_t i = all->run_count; i-- > 0;)
        if (all->runs[i].key)
            put(places, all->runs[i].key, json_integer((json_int_t)i));
    size_t foreign = 0;
    char *text = nullptr;
    for (size_t room = 0; getline(&text, &room, file) > 0;) {
        json_t *line = json_loads(text, 0, nullptr);
        const json_t *place =
            json_object_get(places, json_string_value(json_object_get(line, "key")));
        if (place && count_in(line, "format") == FORMAT_VERSION &&
            json_array_size(json_object_get(line, "log")) > 0)
            found[json_integer_value(place)] = record_from_json(all->memory, line);
        else if (line)
            foreign = json_object_get(line, "key") ? foreign + 1 : 0;
        json_decref(line);
    }
    for (size_t i = 0; i < all->run_count; i++)
        if (all->runs[i].key)
            found[i] = found[json_integer_value(json_object_get(places, all->runs[i].key))];
    free(text);
    json_decref(places);
    return foreign;
}

static bool holds_files(const char *folder) {
    DIR *listing = opendir(folder);
    bool any = false;
    for (const struct dirent *entry; listing && !any && (entry = readdir(listing));)
        any = entry->d_name[0] != '.';
    if (listing)
        closedir(listing);
    return any;
}

static bool take_over(grid *all, journal *opened, bool overwrite, failure *why) {
    const char *folder = opened->folder;
    const char *path = arena_format(all->memory, "%s/%s", folder, NAME);
    if (!overwrite && access(path, F_OK) != 0 && holds_files(folder))
        return REFUSE(why, "%s holds other files; choose another --out, or give --overwrite",
                      folder);
    opened->file = fopen(path, "a+e");
    if (!opened->file)
        return REFUSE(why, "cannot open %s: %s", path, strerror(errno));
    if (flock(fileno(opened->file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return REFUSE(why, "another comparison is running in %s", folder);
    record *found = NEW(all->memory, record, all->run_count);
    if (fseek(opened->file, 0, SEEK_SET) != 0)
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    const size_t foreign = read_lines(all, opened->file, found);
    if (foreign > 0 && !overwrite)
        return REFUSE(why,
                      "%s holds %zu runs that are not in this grid; choose another --out, or give "
                      "--overwrite",
                      folder, foreign);
    bool kept =
        foreign == 0 || (fputs(FRESH_START, opened->file) != EOF && fflush(opened->file) == 0);
    opened->changed = foreign > 0;
    for (size_t i = 0; i < all->run_count; i++) {
        if (found[i].status == PENDING)
            continue;
        all->runs[i].result = found[i];
        kept = kept && (foreign == 0 || write_line(opened->file, &all->runs[i]));
    }
    return kept || GIVE_UP(why, "cannot write to %s: %s", path, strerror(errno));
}

bool journal_open(grid *all, const char *folder, bool overwrite, journal *opened, failure *why) {
    for (int number = 1; number <= (folder ? 1 : MOST_USUAL_FOLDERS); number++) {
        *opened =
            (journal){.folder = folder        ? folder
                                : number == 1 ? "comparison"
                                              : arena_format(all->memory, "comparison-%d", number)};
        if (!make_folder(all->memory, opened->folder, why))
            return false;
        if (take_over(all, opened, overwrite, why))
            return true;
        journal_close(opened);
    }
    return false;
}

void journal_close(journal *self) {
    if (self->file)
        fclose(self->file);
    self->file = nullptr;
}
