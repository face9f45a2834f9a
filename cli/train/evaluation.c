/* Full passes over the training and test rows. */
#include "base/vectors.h"
#include "train/supervised.h"
#include "transport/threads.h"

typedef struct {
    const supervised *self;
    const float *x;
    size_t test_rows;
    struct {
        double train_loss; /* weighted */
        size_t train_correct;
        score test;
    } parts[PARTS];
} evaluation;

static size_t part_start(size_t total, size_t part) {
    return total * part / PARTS;
}

/* A part is a stretch of all the clients' rows, taken end to end. */
static void evaluate_part(evaluation *job, size_t part, const workspace *room) {
    const supervised *self = job->self;
    const size_t begin = part_start(self->train_rows.count, part);
    const size_t end = part_start(self->train_rows.count, part + 1);
    gradient_sum gradient = {.values = self->part_gradients[part], .adds = true};
    memset(gradient.values, 0, self->net.dim * sizeof(float));
    for (size_t client = 0, at = 0; at < end; at += self->shards[client++].rows.count) {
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
        network_run(&self->net, room, job->x, self->test, rows, (gradient_sum){0});
}

static void evaluate_share(void *context, const worker *hand) {
    evaluation *job = context;
    for (size_t part = hand->number; part < PARTS; part += hand->count)
        evaluate_part(job, part, &job->self->rooms[hand->number]);
}

metrics supervised_evaluate(const problem *base, const float *x, float *gradient) {
    const supervised *self = (const supervised *)base;
    evaluation job = {.self = self, .x = x, .test_rows = gradient ? 0 : self->test_rows.count};
    run_workers(smaller(self->threads, PARTS), evaluate_share, &job);
    float *sum = self->part_gradients[0];
    for (size_t part = 1; part < PARTS; part++) {
        add_multiple(sum, 1, self->part_gradients[part], base->dim);
        job.parts[0].train_loss += job.parts[part].train_loss;
        job.parts[0].train_correct += job.parts[part].train_correct;
        job.parts[0].test.loss += job.parts[part].test.loss;
        job.parts[0].test.correct += job.parts[part].test.correct;
    }
    network_add_penalty(&self->net, x, self->penalties, sum);
    if (gradient)
        memcpy(gradient, sum, base->dim * sizeof *sum);

    metrics result = NO_METRICS;
    result.train_loss = job.parts[0].train_loss;
    result.objective = result.train_loss + network_penalty(&self->net, x, self->penalties);
    result.grad_norm = sqrt(squared_norm(sum, base->dim));
    const double test_rows = (double)job.test_rows;
    if (test_rows > 0)
        result.test_loss = job.parts[0].test.loss / test_rows;
    if (base->classes)
        result.train_accuracy = (double)job.parts[0].train_correct / (double)self->train_rows.count;
    if (base->classes && test_rows > 0)
        result.test_accuracy = (double)job.parts[0].test.correct / test_rows;
    return result;
}
