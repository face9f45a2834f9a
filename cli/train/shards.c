/* Which rows each client trains on, and which are set aside. */
#include "base/random.h"
#include "data/classes.h"
#include "train/supervised.h"

constexpr int QUANTILES = 10; /* stand in for classes when quantities are split by label */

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
                                  failure *why) {
    self->test = self->train;
    self->test_rows = (row_list){NEW(memory, uint32_t, self->train_rows.count), 0};
    self->train_rows.count = 0;
    for (size_t i = self->at_hand.first; i < self->at_hand.end; i++) {
        const size_t held = smaller(share_of(lists[i], share), lists[i].count - 1);
        append_rows(&self->test_rows,
                    take_out(&lists[i], held, random_open(self->seed, FOR_HOLDOUT, i, 1)));
        append_rows(&self->train_rows, lists[i]);
    }
    take_out(&self->train_rows, 0, random_open(self->seed, FOR_HOLDOUT, 0, 0));
    double held = (double)self->test_rows.count;
    sum_over_ranks(self, &held, 1);
    return held > 0 || REFUSE(why, "the clients have too few rows to hold any out");
}

static double expected_rows(const supervised *self, row_list rows) {
    double expected = 0;
    for (size_t i = 0; i < rows.count; i++)
        expected += probability_of_row(self, rows.rows[i]);
    return expected;
}

static bool deal_rows(arena *memory, supervised *self, train_options *options, size_t classes,
                      row_list **lists, failure *why) {
    if (options->holdout > 0 && !options->holdout_from_clients &&
        !hold_out(self, options->holdout, why))
        return false;
    const size_t rows = self->train_rows.count;
    const size_t sites = self->data.site_count;
    if (options->clients == 0)
        options->clients = sites ? sites : smaller(usual_clients(), rows);
    if (sites && (options->clients != sites || sites > ECTL_MAX_CLIENTS))
        return REFUSE(why, "--split column:%s makes a client of each of its %zu sites; %s",
                      options->files.site, sites,
                      sites > ECTL_MAX_CLIENTS ? "that is past the limit" : "leave out --clients");
    const size_t clients = options->clients;
    if (clients > rows)
        return REFUSE(why, "--clients %zu is more than the %zu rows to train on", clients, rows);
    self->base.clients = clients;
    self->at_hand = (item_range){0, clients};
    row_groups groups = {self->train.classes, classes};
    if (sites)
        groups = (row_groups){self->data.sites, sites};
    else if (classes == 0 && options->split.kind != SPLIT_IID)
        groups = (row_groups){number_quantiles(memory, self->train.data, QUANTILES), QUANTILES};
    *lists = split_rows(memory, self->train_rows, groups, options->split, clients, options->seed);
    return !options->holdout_from_clients ||
           hold_out_from_clients(memory, self, options->holdout, *lists, why);
}

static void make_shards(arena *memory, supervised *self, const train_options *options,
                        const row_list *lists) {
    const size_t clients = self->base.clients;
    double *sizes = NEW(memory, double, 2 * clients);
    double *batches = sizes + clients;
    for (size_t i = self->at_hand.first; i < self->at_hand.end; i++) {
        sizes[i] = (double)lists[i].count;
        batches[i] =
            self->sampling ? expected_rows(self, lists[i]) : fmin((double)options->batch, sizes[i]);
    }
    sum_over_ranks(self, sizes, 2 * clients);
    double rows_per_round = 0;
    for (size_t i = 0; i < clients; i++) {
        self->row_total += (size_t)sizes[i];
        rows_per_round += batches[i];
    }
    self->shards = NEW(memory, shard, clients);
    double *weights = NEW(memory, double, clients);
    self->base.noise = 0;
    for (size_t i = 0; i < clients; i++) {
        self->shards[i] = (shard){{lists[i].rows, (size_t)sizes[i]},
                                  NEW(memory, uint32_t, lists[i].count),
                                  0,
                                  (size_t)ceil(batches[i])};
        if (batches[i] < sizes[i])
            self->base.noise = NAN;
        weights[i] =
            options->equal_weights ? 1 / (double)clients : sizes[i] / (double)self->row_total;
    }
    self->base.weights = weights;
    self->base.rounds_per_epoch = (double)self->row_total / fmax(rows_per_round, 1);
}

bool deal_shards(arena *memory, supervised *self, train_options *options, size_t classes,
                 failure *why) {
    row_list *lists;
    if (!deal_rows(memory, self, options, classes, &lists, why))
        return false;
    make_shards(memory, self, options, lists);
    return true;
}

/* Of rows that every rank has, those that this one scores. */
static row_list own_share(row_list rows) {
    const item_range own = items_of(own_rank(), rows.count);
    return (row_list){rows.rows + own.first, own.end - own.first};
}

bool take_site_shards(arena *memory, supervised *self, const train_options *options,
                      const site_data *sites, failure *why) {
    row_list *lists = NEW(memory, row_list, self->base.clients);
    uint32_t *names = NEW(memory, uint32_t, self->train_rows.count);
    const row_list all = all_rows(memory, self->train_rows.count);
    const size_t *first = sites->first_rows;
    for (size_t i = self->at_hand.first; i < self->at_hand.end; i++, first++) {
        lists[i] = (row_list){all.rows + *first, first[1] - *first};
        memcpy(names + *first, self->train_rows.rows, lists[i].count * sizeof *names);
        take_out(&lists[i], 0, random_open(self->seed, FOR_SPLIT, i, 0));
    }
    self->row_names = names;
    if (!sites->test_is_own)
        self->test_rows = own_share(self->test_rows);
    if (options->holdout > 0 && !hold_out_from_clients(memory, self, options->holdout, lists, why))
        return false;
    make_shards(memory, self, options, lists);
    return true;
}

/* Copies the rows to the end of `kept`, and renumbers them to match. */
static void move_rows(arena *memory, examples from, row_list rows, table *kept, uint32_t *classes) {
    const size_t first = kept->rows;
    table_append(memory, kept, from.data, rows);
    for (size_t i = 0; i < rows.count; i++) {
        classes[first + i] = from.classes ? from.classes[rows.rows[i]] : 0;
        rows.rows[i] = (uint32_t)(first + i);
    }
}

void supervised_keep_own_rows(arena *memory, problem *base) {
    supervised *self = (supervised *)base;
    self->at_hand = items_of(own_rank(), base->clients);
    self->test_rows = own_share(self->test_rows);
    size_t rows = 0;
    for (size_t i = self->at_hand.first; i < self->at_hand.end; i++)
        rows += self->shards[i].rows.count;
    data_set kept = {.train = table_like(memory, self->train.data),
                     .test = table_like(memory, self->test.data)};
    uint32_t *names = NEW(memory, uint32_t, rows);
    uint32_t *classes = NEW(memory, uint32_t, rows + self->test_rows.count);
    for (shard *own = self->shards + self->at_hand.first; own < self->shards + self->at_hand.end;
         own++) {
        memcpy(names + kept.train.rows, own->rows.rows, own->rows.count * sizeof *names);
        move_rows(memory, self->train, own->rows, &kept.train, classes);
        own->pass = 0;
    }
    move_rows(memory, self->test, self->test_rows, &kept.test, classes + rows);
    arena_release(&self->pooled);
    self->data = kept;
    self->train = (examples){&self->data.train, self->train.classes ? classes : nullptr};
    self->test = (examples){&self->data.test, self->train.classes ? classes + rows : nullptr};
    self->train_rows = all_rows(memory, rows);
    self->row_names = names;
    base->glance = supervised_glance;
}
