/* Which rows each client trains on, and which are set aside. */
#include "base/random.h"
#include "data/classes.h"
#include "train/supervised.h"

enum { QUANTILES = 10 }; /* stand in for classes when quantities are split by label */

/* Shuffles the rows, and returns that many of them, which it takes out. */
static row_list take_out(row_list *rows, size_t count, random_stream random) {
    random_shuffle(&random, rows->rows, rows->count);
    const row_list taken = {rows->rows, count};
    *rows = (row_list){rows->rows + count, rows->count - count};
    return taken;
}

static size_t share_of(row_list rows, double share) {
    return (size_t)llround(share * (double)rows.count);
}

static bool hold_out(supervised *self, double share, failure *why) {
    const size_t held = larger(share_of(self->train_rows, share), 1);
    if (held >= self->train_rows.count)
        return REFUSE(why, "--holdout leaves none of the %zu rows to train on",
                      self->train_rows.count);
    self->test = self->train;
    self->test_rows = take_out(&self->train_rows, held, random_open(self->seed, FOR_HOLDOUT, 0, 0));
    return true;
}

static void append_rows(row_list *list, row_list more) {
    memcpy(list->rows + list->count, more.rows, more.count * sizeof *more.rows);
    list->count += more.count;
}

/* Each keeps at least one row. */
static bool hold_out_from_clients(arena *memory, supervised *self, double share, row_list *lists,
                                  size_t clients, failure *why) {
    self->test = self->train;
    self->test_rows = (row_list){NEW(memory, uint32_t, self->train_rows.count), 0};
    self->train_rows.count = 0;
    for (size_t i = 0; i < clients; i++) {
        const size_t held = smaller(share_of(lists[i], share), lists[i].count - 1);
        append_rows(&self->test_rows,
                    take_out(&lists[i], held, random_open(self->seed, FOR_HOLDOUT, i, 1)));
        append_rows(&self->train_rows, lists[i]);
    }
    take_out(&self->train_rows, 0, random_open(self->seed, FOR_HOLDOUT, 0, 0));
    return self->test_rows.count > 0 ||
           REFUSE(why, "the clients have too few rows to hold any out");
}

static double expected_rows(const ectl_estimator *sampling, row_list rows) {
    double expected = 0;
    for (size_t i = 0; i < rows.count; i++)
        expected += probability_of(sampling, rows.rows[i]);
    return expected;
}

static bool deal_rows(arena *memory, supervised *self, train_options *options, size_t classes,
                      row_list **lists, failure *why) {
    if (options->holdout > 0 && !options->holdout_from_clients &&
        !hold_out(self, options->holdout, why))
        return false;
    const size_t rows = self->train_rows.count;
    if (options->clients == 0)
        options->clients = smaller(DEFAULT_CLIENTS, rows);
    const size_t clients = options->clients;
    if (clients > rows)
        return REFUSE(why, "--clients %zu is more than the %zu rows to train on", clients, rows);
    row_groups groups = {self->train.classes, classes};
    if (classes == 0 && options->split.kind != SPLIT_IID)
        groups = (row_groups){number_quantiles(memory, self->train.data, QUANTILES), QUANTILES};
    *lists = split_rows(memory, self->train_rows, groups, options->split, clients, options->seed);
    return !options->holdout_from_clients ||
           hold_out_from_clients(memory, self, options->holdout, *lists, clients, why);
}

static void make_shards(arena *memory, supervised *self, const train_options *options,
                        const row_list *lists) {
    const size_t rows = self->train_rows.count;
    const size_t clients = options->clients;
    self->shards = NEW(memory, shard, clients);
    double *weights = NEW(memory, double, clients);
    double rows_per_round = 0;
    self->base.noise = 0;
    for (size_t i = 0; i < clients; i++) {
        size_t size = lists[i].count;
        const double batch = self->sampling ? expected_rows(self->sampling, lists[i])
                                            : (double)smaller(options->batch, size);
        self->shards[i] = (shard){lists[i], NEW(memory, uint32_t, size), 0, (size_t)ceil(batch)};
        if (batch < (double)size)
            self->base.noise = NAN;
        weights[i] = options->equal_weights ? 1 / (double)clients : (double)size / (double)rows;
        rows_per_round += batch;
    }
    self->base.clients = clients;
    self->base.weights = weights;
    self->base.rounds_per_epoch = (double)rows / fmax(rows_per_round, 1);
}

bool deal_shards(arena *memory, supervised *self, train_options *options, size_t classes,
                 failure *why) {
    row_list *lists;
    if (!deal_rows(memory, self, options, classes, &lists, why))
        return false;
    make_shards(memory, self, options, lists);
    return true;
}
