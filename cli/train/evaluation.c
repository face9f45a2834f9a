/* Full passes over the training and test rows. */
#include "base/vectors.h"
#include "train/supervised.h"
#include "transport/threads.h"

typedef struct {
    const supervised *self;
    const float *x;
    size_t test_rows;
    bool with_gradient;
    struct {
        double train_loss; /* weighted */
        size_t train_correct;
        score test;
    } parts[PARTS];
} evaluation;

static size_t part_start(size_t total, size_t part) {
    return total * part / PARTS;
}

/* A part is a stretch of the rows of all clients at hand, taken end to end. */
static void evaluate_part(evaluation *job, size_t part, const workspace *room) {
    const supervised *self = job->self;
    const size_t begin = part_start(self->train_rows.count, part);
    const size_t end = part_start(self->train_rows.count, part + 1);
    gradient_sum gradient = {.values = job->with_gradient ? self->part_gradients[part] : nullptr,
                             .adds = true};
    if (gradient.values)
        memset(gradient.values, 0, self->net.dim * sizeof(float));
    for (size_t client = self->at_hand.first, at = 0; at < end;
         at += self->shards[client++].rows.count) {
        row_list all = self->shards[client].rows;
        if (at + all.count <= begin)
            continue;
        size_t first = larger(begin, at) - at;
        row_list rows = {all.rows + first, smaller(end - at, all.count) - first};
        gradient.scale = (float)row_weight(self, client);
        score sum = network_run(&self->net, room, job->x, self->train, rows, gradient);
        job->parts[part].train_loss += row_weight(self, client) * sum.loss;
        job->parts[part].train_correct += sum.correct;
    }
    size_t first = part_start(job->test_rows, part);
    row_list rows = {self->test_rows.rows + first, part_start(job->test_rows, part + 1) - first};
    job->parts[part].test =
        network_run(&self->net, room, job->x, self->test, rows, (gradient_sum){});
}

static void evaluate_share(void *context, const worker *hand) {
    evaluation *job = context;
    for (size_t part = hand->number; part < PARTS; part += hand->count)
        evaluate_part(job, part, &job->self->rooms[hand->number]);
}

static metrics score_all(const supervised *self, const float *x, bool with_test,
                         bool with_gradient) {
    evaluation job = {.self = self,
                      .x = x,
                      .test_rows = with_test ? self->test_rows.count : 0,
                      .with_gradient = with_gradient};
    run_workers(smaller(self->threads, PARTS), evaluate_share, &job);
    enum { LOSS, CORRECT, LOSS_ON_TEST, CORRECT_ON_TEST, TEST_ROWS, SUMS };
    double sums[SUMS] = {[TEST_ROWS] = (double)job.test_rows};
    for (size_t part = 0; part < PARTS; part++) {
        sums[LOSS] += job.parts[part].train_loss;
        sums[CORRECT] += (double)job.parts[part].train_correct;
        sums[LOSS_ON_TEST] += job.parts[part].test.loss;
        sums[CORRECT_ON_TEST] += (double)job.parts[part].test.correct;
    }
    sum_over_ranks(self, sums, SUMS);

    metrics result = NO_METRICS;
    result.train_loss = sums[LOSS];
    result.objective = result.train_loss + network_penalty(&self->net, x, self->penalties);
    if (sums[TEST_ROWS] > 0)
        result.test_loss = sums[LOSS_ON_TEST] / sums[TEST_ROWS];
    if (self->base.classes)
        result.train_accuracy = sums[CORRECT] / (double)self->row_total;
    if (self->base.classes && sums[TEST_ROWS] > 0)
        result.test_accuracy = sums[CORRECT_ON_TEST] / (sums[TEST_ROWS] + self->strangers);
    return result;
}

/* Each rank sums a piece of the ranks' vectors. */
static double squared_norm_of_sum(float *own, size_t dim) {
    mailbox box = {};
    ectl_bytes *pieces = NEW(&box.memory, ectl_bytes, rank_count());
    for (size_t rank = 0; rank < rank_count(); rank++) {
        const item_range piece = items_of(rank, dim);
        pieces[rank] = (ectl_bytes){own + piece.first, (piece.end - piece.first) * sizeof *own};
    }
    const ectl_bytes *given = ranks_trade(&box, pieces);
    const item_range piece = items_of(own_rank(), dim);
    for (size_t rank = 0; rank < rank_count(); rank++)
        if (rank != own_rank())
            add_multiple(own + piece.first, 1, given[rank].data, piece.end - piece.first);
    double square = squared_norm(own + piece.first, piece.end - piece.first);
    ranks_sum(&square, 1);
    arena_release(&box.memory);
    return square;
}

metrics supervised_evaluate(const problem *base, const float *x, float *gradient) {
    const supervised *self = (const supervised *)base;
    metrics result = score_all(self, x, !gradient, true);
    float *sum = self->part_gradients[0];
    for (size_t part = 1; part < PARTS; part++)
        add_multiple(sum, 1, self->part_gradients[part], base->dim);
    if (self->at_hand.first == 0)
        network_add_penalty(&self->net, x, self->penalties, sum);
    if (gradient)
        memcpy(gradient, sum, base->dim * sizeof *sum);
    result.grad_norm =
        sqrt(is_spread(self) ? squared_norm_of_sum(sum, base->dim) : squared_norm(sum, base->dim));
    return result;
}

metrics supervised_glance(const problem *base, const float *x) {
    return score_all((const supervised *)base, x, true, false);
}
