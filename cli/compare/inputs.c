/* A run's key covers the data's contents and not its path, so moved data is known and changed data
 * is not. */
#include <inttypes.h>
#include <xxhash.h>

#include "compare/grid.h"

typedef struct {
    const grid_run *first_user;
    data_set *tables;
    const char *hash;
} source;

static bool reads_the_same(const grid_run *a, const grid_run *b) {
    for (size_t flag = 0; flag < TARGET; flag++)
        if ((flag == DATA || is_about_files(flag)) && !same_text(a->values[flag], b->values[flag]))
            return false;
    return same_text(a->options.files.site, b->options.files.site) &&
           (a->options.holdout > 0) == (b->options.holdout > 0);
}

static bool load(arena *memory, const grid_run *run, source *loaded, failure *why) {
    const train_options *options = &run->options;
    *loaded = (source){run, nullptr, options->data};
    if (after_prefix(options->data, SYNTHETIC_PREFIX))
        return true;
    loaded->tables = NEW(memory, data_set, 1);
    if (!find_data(memory, options, loaded->tables, why))
        return false;
    loaded->hash = arena_format(memory, "%" PRIx64, data_set_hash(loaded->tables));
    return true;
}

static const char *key_of(arena *memory, const grid_run *run, const char *data) {
    const char *values[TRAIN_FLAGS];
    for (size_t i = 0; i < TARGET; i++)
        values[i] = plainest_value(memory, i, run->values[i]);
    values[DATA] = data;
    values[TEST] = nullptr;
    if (!values[METHOD] && !values[DOWNLINK] && run->options.clients > ECTL_FEW_CLIENTS)
        values[DOWNLINK] = "auto"; /* in which `auto` differs from the method that it stands for */
    values[METHOD] = run->method;
    values[COMPRESSOR] = run->compressor;
    uint64_t hash = XXH3_64bits(ECTL_VERSION, sizeof ECTL_VERSION);
    for (size_t i = 0; i < TARGET; i++)
        if (values[i])
            hash = XXH3_64bits_withSeed(
                values[i], strlen(values[i]),
                XXH3_64bits_withSeed(train_flags[i].name, strlen(train_flags[i].name), hash));
    return arena_format(memory, "%016" PRIx64, hash);
}

/* What can be told before any run. */
static bool check_wishes(const wishes *asked, bool any_test, bool any_synthetic, failure *why) {
    const uint64_t wanted = asked->y_axes | 1ULL << asked->target_metric;
    if (!any_test && (has(wanted, TEST_LOSS) || has(wanted, TEST_ACCURACY)))
        return REFUSE(why, "a score on the test needs --test or --holdout");
    return !any_synthetic || !has(asked->x_axes, BY_EPOCHS) ||
           REFUSE(why, "a synthetic problem has no epochs");
}

bool load_grid_data(grid *all, failure *why) {
    source *sources = NEW(all->memory, source, all->run_count);
    size_t count = 0;
    bool any_test = false;
    bool any_synthetic = false;
    for (grid_run *run = all->runs; run < all->runs + all->run_count; run++) {
        if (run->result.status == REFUSED)
            continue;
        size_t i = 0;
        while (i < count && !reads_the_same(sources[i].first_user, run))
            i++;
        if (i == count && !load(all->memory, run, &sources[count++], why))
            return false;
        run->options.loaded = sources[i].tables;
        run->key = key_of(all->memory, run, sources[i].hash);
        any_synthetic |= !sources[i].tables;
        any_test |=
            sources[i].tables && (sources[i].tables->test.rows > 0 || run->options.holdout > 0);
    }
    return check_wishes(all->asked, any_test, any_synthetic, why);
}
