#include "data/load.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "data/readers.h"

static bool is_folder(const char *path) {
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

static bool have_one_stem(const char *a, const char *b) {
    return stem_length(a) == stem_length(b) && strncmp(a, b, stem_length(a)) == 0;
}

/* `found` stays NULL if no file matches. Of a file and its compressed copy, it is the plain one. */
static bool find_file(arena *memory, const char *folder, const char *pattern, const char **found,
                      failure *why) {
    DIR *listing = opendir(folder);
    if (!listing)
        return REFUSE(why, "cannot open %s: %s", folder, strerror(errno));
    const char *rival = NULL;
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

/* The labels of "A-images-idx3-ubyte.gz" are in the file beside it that starts with "A-labels". */
static bool find_labels(arena *memory, const char *images, const char **labels, failure *why) {
    const char *slash = strrchr(images, '/');
    const char *name = slash ? slash + 1 : images;
    const char *word = strstr(name, "images");
    if (!word)
        return REFUSE(why,
                      "%s is an IDX file without 'images' in its name, so its labels cannot be "
                      "found; name the two like train-images-idx3-ubyte and "
                      "train-labels-idx1-ubyte",
                      images);
    char *pattern = NEW(memory, char, 2 * strlen(name) + sizeof "labels*");
    char *end = pattern;
    for (const char *c = name; c < word; c++) {
        *end++ = '\\';
        *end++ = *c;
    }
    memcpy(end, "labels*", sizeof "labels*");
    const char *folder =
        slash ? arena_format(memory, "%.*s", (int)larger((size_t)(slash - images), 1), images)
              : ".";
    return find_file(memory, folder, pattern, labels, why) &&
           (*labels || REFUSE(why, "%s has no labels: no file beside it starts with '%.*slabels'",
                              images, (int)(word - name), name));
}

static bool load_idx(arena *memory, const file_contents *images, table *data, failure *why) {
    const char *path = NULL;
    file_contents labels;
    return find_labels(memory, images->path, &path, why) && read_file(memory, path, &labels, why) &&
           parse_idx(memory, images, &labels, data, why);
}

bool load_table(arena *memory, const char *path, const table *like, table *data, failure *why) {
    arena text = {0};
    file_contents file;
    bool loaded = read_file(&text, path, &file, why);
    if (loaded && is_idx(&file)) {
        arena_absorb(memory, &text);
        return load_idx(memory, &file, data, why);
    }
    loaded = loaded && parse_libsvm(memory, &file, like, data, why);
    arena_release(&text);
    return loaded;
}

static bool find_test_images(arena *memory, const char *folder, const char **path, failure *why) {
    return find_file(memory, folder, "*t10k-images*", path, why) &&
           (*path || find_file(memory, folder, "*test-images*", path, why));
}

bool find_paths(arena *memory, const char **train, const char **test, bool wants_test,
                failure *why) {
    const char *test_folder = *test && is_folder(*test) ? *test : NULL;
    if (test_folder) {
        *test = NULL;
        if (!find_test_images(memory, test_folder, test, why))
            return false;
        if (!*test)
            return REFUSE(why, "the folder %s has no t10k-images file", test_folder);
    }
    if (!is_folder(*train))
        return true;
    const char *folder = *train;
    *train = NULL;
    if (!find_file(memory, folder, "*train-images*", train, why))
        return false;
    if (!*train)
        return REFUSE(why, "%s is a folder, but not in MNIST's layout: it has no train-images file",
                      folder);
    return *test || !wants_test || find_test_images(memory, folder, test, why);
}

bool check_alike(const table *one, const table *other, failure *why) {
    if ((one->kind == SPARSE) != (other->kind == SPARSE))
        return REFUSE(why, "one of %s and %s is LIBSVM and the other IDX", one->path, other->path);
    return one->features == other->features ||
           REFUSE(why, "%s has %zu features, but %s has %zu", other->path, other->features,
                  one->path, one->features);
}

/* Nearly full rows are quicker on BLAS, and no larger. */
void densify_if_full(arena *memory, data_set *data, double values_per_row) {
    if (data->train.kind != SPARSE || 2 * values_per_row < (double)data->train.features)
        return;
    table_densify(memory, &data->train);
    if (data->test.rows > 0)
        table_densify(memory, &data->test);
}

bool load_data_set(arena *memory, const char *path, const char *test_path, bool wants_test,
                   data_set *loaded, failure *why) {
    table *train = &loaded->train;
    table *test = &loaded->test;
    *loaded = (data_set){0};
    if (!find_paths(memory, &path, &test_path, wants_test, why) ||
        !load_table(memory, path, NULL, train, why) ||
        !(train->features > 0 || REFUSE(why, "%s has no features", path)) ||
        (test_path &&
         !(load_table(memory, test_path, train, test, why) && check_alike(train, test, why))))
        return false;
    densify_if_full(memory, loaded, (double)sparse_values(train) / (double)train->rows);
    return true;
}
