#include "data/sites.h"

#include <unistd.h>
#include <xxhash.h>

#include "data/paths.h"
#include "data/remarks.h"

static const char ALL_SITES[] = "the sites' data";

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
    const reading *how;
    data_file *files;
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
    arena working = {};
    constexpr int LONGEST_GAP = 100;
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
        const char *path = path_of_site(&job->working, pattern, site);
        job->test_paths[site] = path_of_site(&job->working, test, site);
        if (!find_paths(&job->working, &path, &job->test_paths[site], wants_test, why) ||
            !read_data(path, job->how, nullptr, &job->files[site], why))
            return false;
    }
    return true;
}

/* Tables come to have the categories of all sites. */
static bool agree_on_schema(arena *memory, gathering *job, schema *inputs, failure *why) {
    schema own = {};
    for (size_t site = job->own.first; site < job->own.end; site++) {
        const schema part = schema_of(&job->files[site]);
        if (!schema_add(&job->working, &own, &part, why))
            return false;
    }
    mailbox box = {};
    const char *text = schema_as_text(&job->working, &own);
    const ectl_bytes *given = ranks_share(&box, text, strlen(text) + 1);
    bool agreed = true;
    for (size_t rank = 0; agreed && rank < rank_count(); rank++) {
        const char *name =
            arena_format(&job->working, "site %zu", items_of(rank, job->count).first);
        schema part;
        agreed = schema_from_text(&job->working, given[rank].data, name, &part, why) &&
                 schema_add(memory, inputs, &part, why);
    }
    arena_release(&box.memory);
    inputs->path = ALL_SITES;
    return agreed && (inputs->format != TABLE_FORMAT || schema_finish(inputs, why));
}

static void take_own(gathering *job, const schema *inputs) {
    for (size_t site = job->own.first; site < job->own.end; site++) {
        table *data = &job->tables[site];
        *data = take_rows(&job->working, &job->files[site], inputs);
        arena_release(&job->files[site].memory);
        job->outlines[site] = (outline){data->kind, (double)data->features, data->first_index,
                                        (double)data->rows, (double)sparse_values(data)};
    }
    ranks_sum((double *)job->outlines, job->count * sizeof(outline) / sizeof(double));
}

/* A LIBSVM file need not hold the last feature, nor the index 0 that another has. */
static bool agree_on_columns(const gathering *job, table *common, failure *why) {
    const outline *first = job->outlines;
    size_t end = 0;
    *common = (table){.path = ALL_SITES, .kind = (storage)first->kind, .first_index = 1};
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
    if (!load_like(&job->working, job->test_paths[site], job->how, &loaded->data.inputs, &test,
                   why))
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
    loaded->data.inputs.features = common.features;
    loaded->data.inputs.first_index = common.first_index;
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

bool load_sites(arena *memory, const char *pattern, const char *test, bool wants_test,
                const reading *how, size_t sites, site_data *loaded, failure *why) {
    gathering job = {.own = items_of(own_rank(), sites), .count = sites, .how = how};
    job.files = NEW(&job.working, data_file, sites);
    job.tables = NEW(&job.working, table, sites);
    job.test_paths = NEW(&job.working, const char *, sites);
    job.outlines = NEW(&job.working, outline, sites);
    *loaded = (site_data){.test_is_own = !test || names_sites(test)};
    table common;
    bool done = read_own(&job, pattern, test, wants_test, why) &&
                agree_on_schema(memory, &job, &loaded->data.inputs, why);
    if (done)
        take_own(&job, &loaded->data.inputs);
    done =
        done && agree_on_columns(&job, &common, why) && join_own(memory, &job, common, loaded, why);
    double rows = 0;
    double values = 0;
    for (size_t site = 0; site < sites; site++) {
        arena_release(&job.files[site].memory);
        rows += job.outlines[site].rows;
        values += job.outlines[site].values;
    }
    if (done && own_rank() == 0)
        remark_on_columns(how->remarks, &loaded->data.inputs);
    arena_release(&job.working);
    return done && densify_if_full(memory, &loaded->data, values / rows, why);
}
