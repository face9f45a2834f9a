#include "data/paths.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/basics.h"

bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static size_t stem_length(const char *name) {
    static const char *const endings[] = {".gz", ".bz2", ".xz"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return (size_t)(ending - name);
    return strlen(name);
}

bool has_ending(const char *path, const char *ending) {
    const size_t length = strlen(ending);
    return stem_length(path) >= length &&
           strncasecmp(path + stem_length(path) - length, ending, length) == 0;
}

static bool have_one_stem(const char *a, const char *b) {
    return stem_length(a) == stem_length(b) && strncmp(a, b, stem_length(a)) == 0;
}

/* `found` stays NULL if no file matches. Of a file and its compressed copy, it is the plain one. */
static bool find_file(arena *memory, const char *folder, const char *pattern, const char **found,
                      failure *why) {
    DIR *listing = opendir(folder);
    if (!listing)
        return REFUSE(why, "cannot open %s: %s", folder, strerror(errno));
    const char *rival = nullptr;
    for (struct dirent *entry; !rival && (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0)
            continue;
        const char *path = arena_format(memory, "%s/%s", folder, entry->d_name);
        if (is_folder(path))
            continue;
        if (*found && !have_one_stem(*found, path))
            rival = path;
        else if (!*found || strlen(path) < strlen(*found))
            *found = path;
    }
    closedir(listing);
    return !rival || REFUSE(why,
                            "both %s and %s could be meant; keep one in the folder, or name "
                            "the images file itself",
                            *found, rival);
}

/* A pattern that matches these characters alone. */
static const char *escaped(arena *memory, const char *start, const char *end) {
    char *pattern = NEW(memory, char, 2 * (size_t)(end - start) + 1);
    for (char *at = pattern; start < end; start++) {
        *at++ = '\\';
        *at++ = *start;
    }
    return pattern;
}

static const char *find_lone_x(const char *name) {
    const char *x = strpbrk(name, "xX");
    while (x && ((x > name && isalnum((unsigned char)x[-1])) || isalpha((unsigned char)x[1])))
        x = strpbrk(x + 1, "xX");
    return x;
}

/* The name with "labels" for "images" or "features", or y for X. NULL if it has none of them. */
static const char *pattern_of_labels(arena *memory, const char *name) {
    const char *word = strstr(name, "images");
    word = word ? word : strstr(name, "features");
    word = word ? word : find_lone_x(name);
    if (!word)
        return nullptr;
    const size_t length = strlen(*word == 'i' ? "images" : *word == 'f' ? "features" : "X");
    /* MNIST's names go on to differ in the number of axes. */
    const char *end = has_ending(name, ".npy") ? name + stem_length(name) : word;
    return arena_format(memory, "%s%s%s*", escaped(memory, name, word),
                        length > 1 ? "labels" : "[yY]",
                        end > word ? escaped(memory, word + length, end) : "");
}

bool find_labels(arena *memory, const char *features, bool needed, const char **labels,
                 failure *why) {
    const char *slash = strrchr(features, '/');
    const char *pattern = pattern_of_labels(memory, slash ? slash + 1 : features);
    const char *folder =
        slash ? arena_format(memory, "%.*s", (int)larger((size_t)(slash - features), 1), features)
              : ".";
    if (pattern && !find_file(memory, folder, pattern, labels, why))
        return false;
    return *labels || !needed ||
           REFUSE(why,
                  "%s has no labels beside it; name the two like train-images and train-labels, "
                  "or X.npy and y.npy",
                  features);
}

static bool find_test_images(arena *memory, const char *folder, const char **path, failure *why) {
    return find_file(memory, folder, "*t10k-images*", path, why) &&
           (*path || find_file(memory, folder, "*test-images*", path, why));
}

bool find_test_path(arena *memory, const char **test, failure *why) {
    const char *folder = *test;
    if (!folder || !is_folder(folder))
        return true;
    *test = nullptr;
    return find_test_images(memory, folder, test, why) &&
           (*test || REFUSE(why, "the folder %s has no t10k-images file", folder));
}

bool find_paths(arena *memory, const char **train, const char **test, bool wants_test,
                failure *why) {
    if (!find_test_path(memory, test, why))
        return false;
    if (!is_folder(*train))
        return true;
    const char *folder = *train;
    *train = nullptr;
    if (!find_file(memory, folder, "*train-images*", train, why))
        return false;
    if (!*train)
        return REFUSE(why, "%s is a folder, but not in MNIST's layout: it has no train-images file",
                      folder);
    return *test || !wants_test || find_test_images(memory, folder, test, why);
}
