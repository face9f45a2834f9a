#include "data/sites.h"

#include <unistd.h>
#include <xxhash.h>

/* What the others learn of a site's table. */
typedef struct {
    double kind;
    double features;
    double first_index;
    double rows;
    double values; /* if sparse */
} outline;

typedef struct {
    arena working;
    item_range own;
    size_t count;
    table *tables;
    const char **test_paths;
    outline *outlines;
} gathering;

static const char *path_of_site(arena *memory, const char *pattern, size_t site) {
    while (names_sites(pattern)) {
        const char *mark = strstr(pattern, SITE_MARK);
        pattern = arena_format(memory, "%.*s%zu%s", (int)(mark - pattern), pattern, site,
                               mark + strlen(SITE_MARK));
    }
    return pattern;
}

size_t count_sites(const char *pattern) {
    arena working = {0};
    enum { LONGEST_GAP = 100 };
    size_t count = 1;
    for (size_t site = 1; site < count + LONGEST_GAP; site++)
        if (access(path_of_site(&working, pattern, site), F_OK) == 0)
            count = site + 1;
    arena_release(&working);
    return count;
}

static bool read_own(gathering *job, const char *pattern, const char *test, bool wants_test,
                     failure *why) {
    for (size_t site = job->own.first; site < job->own.end; site++) {
        table *data = &job->tables[site];
        const char *path = path_of_site(&job->working, pattern, site);
        job->test_paths[site] = path_of_site(&job->working, test, site);
        if (!find_paths(&job->working, &path, &job->test_paths[site], wants_test, why) ||
            !load_table(&job->working, path, NULL, data, why))
            return false;
        job->outlines[site] = (outline){data->kind, (double)data->features, data->first_index,
                                        (double)data->rows, (double)sparse_values(data)};
    }
    ranks_sum((double *)job->outlines, job->count * sizeof(outline) / sizeof(double));
    return true;
}

/* A LIBSVM file need not hold the last feature, nor the index 0 that another has. */
static bool agree_on_columns(const gathering *job, table *common, failure *why) {
    const outline *first = job->outlines;
    size_t end = 0;
    *common = (table){.path = "the sites' data", .kind = (storage)first->kind, .first_index = 1};
    for (const outline *each = first; each < first + job->count; each++) {
        if (each->kind != first->kind ||
            (common->kind != SPARSE && each->features != first->features))
            return REFUSE(
                why,
                "the files of sites 0 and %td differ in their format or their number of features",
                each - first);
        common->first_index = (unsigned)smaller(common->first_index, (size_t)each->first_index);
        end = larger(end, (size_t)(each->features + each->first_index));
    }
    common->features = end - common->first_index;
    return common->features > 0 || REFUSE(why, "no site has any features");
}

static bool append_whole(arena *memory, gathering *job, table *all, const table *more,
                         failure *why) {
    if (all->rows + more->rows > MAX_ROWS)
        return REFUSE(why, "one rank can take at most %d rows", MAX_ROWS);
    table_append(memory, all, more, all_rows(&job->working, more->rows));
    return true;
}

static bool add_test(arena *memory, gathering *job, size_t site, site_data *loaded, uint64_t *hash,
                     failure *why) {
    table test;
    if (!load_table(&job->working, job->test_paths[site], &loaded->data.train, &test, why) ||
        !check_alike(&loaded->data.train, &test, why))
        return false;
    *hash = table_hash(&test, 0);
    if (loaded->data.test.rows == 0)
        loaded->data.test = table_like(memory, &test);
    return (test.kind == loaded->data.test.kind ||
            REFUSE(why, "%s has another type of number than the other sites'", test.path)) &&
           append_whole(memory, job, &loaded->data.test, &test, why);
}

static bool join_own(arena *memory, gathering *job, table common, site_data *loaded, failure *why) {
    table *train = &loaded->data.train;
    if (job->own.end == job->own.first + 1)
        common.path = job->tables[job->own.first].path;
    *train = table_like(memory, &common);
    loaded->first_rows = NEW(memory, size_t, job->own.end - job->own.first + 1);
    double *hashes = NEW(&job->working, double, job->count);
    uint64_t test_hash = 0;
    for (size_t site = job->own.first; site < job->own.end; site++) {
        table *data = &job->tables[site];
        for (size_t at = 0; at < sparse_values(data); at++)
            data->columns[at] += data->first_index - common.first_index;
        test_hash = loaded->test_is_own ? 0 : test_hash;
        const bool reads_test =
            job->test_paths[site] && (loaded->test_is_own || site == job->own.first);
        if (!append_whole(memory, job, train, data, why) ||
            (reads_test && !add_test(memory, job, site, loaded, &test_hash, why)))
            return false;
        loaded->first_rows[site - job->own.first + 1] = train->rows;
        hashes[site] = (double)(table_hash(data, test_hash) >> 11);
    }
    ranks_sum(hashes, job->count);
    loaded->hash = XXH3_64bits(hashes, job->count * sizeof *hashes);
    return true;
}

bool load_sites(arena *memory, const char *pattern, const char *test, bool wants_test, size_t sites,
                site_data *loaded, failure *why) {
    gathering job = {.own = items_of(own_rank(), sites), .count = sites};
    job.tables = NEW(&job.working, table, sites);
    job.test_paths = NEW(&job.working, const char *, sites);
    job.outlines = NEW(&job.working, outline, sites);
    *loaded = (site_data){.test_is_own = !test || names_sites(test)};
    table common;
    const bool done = read_own(&job, pattern, test, wants_test, why) &&
                      agree_on_columns(&job, &common, why) &&
                      join_own(memory, &job, common, loaded, why);
    double rows = 0;
    double values = 0;
    for (size_t site = 0; site < sites; site++) {
        rows += job.outlines[site].rows;
        values += job.outlines[site].values;
    }
    if (done)
        densify_if_full(memory, &loaded->data, values / rows);
    arena_release(&job.working);
    return done;
}
