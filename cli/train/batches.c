/* A client's stochastic gradient. Its batch follows from the seed, the client and the round. */
#include "base/random.h"
#include "train/supervised.h"

/* Up to `most` rows from place `position` of the client's endless walk. */
static row_list rows_from(const supervised *self, size_t client, uint64_t position, size_t most) {
    shard *own = &self->shards[client];
    const size_t size = own->rows.count;
    if (own->batch == size)
        return own->rows;
    if (own->pass != position / size + 1) {
        own->pass = position / size + 1;
        random_stream random = random_open(self->seed, FOR_BATCHES, client, own->pass);
        memcpy(own->order, own->rows.rows, size * sizeof *own->order);
        random_shuffle(&random, own->order, size);
    }
    return (row_list){own->order + position % size, smaller(most, size - position % size)};
}

/* Each row with its own probability: it leaps as the largest would, and then thins out. */
static row_list sampled_rows(const supervised *self, turn now) {
    const shard *own = &self->shards[now.client];
    random_stream random = random_open(self->seed, FOR_BATCHES, now.client, now.round);
    double most = 0;
    for (size_t i = 0; i < self->sampling->probability_count; i++)
        most = fmax(most, self->sampling->probabilities[i]);
    const double leap = 1 / log1p(-most);
    row_list drawn = {own->order, 0};
    for (size_t at = 0;; at++) {
        at += (size_t)fmin(log(random_uniform(&random)) * leap, MAX_ROWS);
        if (at >= own->rows.count)
            return drawn;
        const uint32_t row = own->rows.rows[at];
        if (most * random_uniform(&random) < probability_of_row(self, row))
            drawn.rows[drawn.count++] = row;
    }
}

/* Returns the mean loss. `g` may be NULL. */
static double run_batch(const supervised *self, turn now, const float *x, float *g) {
    const row_list drawn = self->sampling ? sampled_rows(self, now) : (row_list){};
    const size_t batch = self->sampling ? drawn.count : self->shards[now.client].batch;
    if (batch == 0 && g) {
        memset(g, 0, self->net.dim * sizeof *g);
        return 0;
    }
    double loss = 0;
    for (size_t done = 0; done < batch;) {
        row_list rows = self->sampling
                            ? drawn
                            : rows_from(self, now.client, now.round * batch + done, batch - done);
        gradient_sum sum = {g, 1 / (float)batch, done > 0};
        loss += network_run(&self->net, &self->rooms[now.worker], x, self->train, rows, sum).loss;
        done += rows.count;
    }
    if (g)
        network_add_penalty(&self->net, x, self->penalties, g);
    return loss / (double)batch;
}

double supervised_gradient(const problem *base, turn now, const float *x, float *g) {
    return run_batch((const supervised *)base, now, x, g);
}

sample supervised_value(const problem *base, turn now, const float *x) {
    const supervised *self = (const supervised *)base;
    const double loss = run_batch(self, now, x, nullptr);
    return (sample){loss, loss + network_penalty(&self->net, x, self->penalties)};
}

void supervised_exact_gradient(const problem *base, size_t client, const float *x, float *g) {
    const supervised *self = (const supervised *)base;
    const row_list rows = self->shards[client].rows;
    network_run(&self->net, self->rooms, x, self->train, rows,
                (gradient_sum){g, 1 / (float)rows.count, false});
    network_add_penalty(&self->net, x, self->penalties, g);
}
