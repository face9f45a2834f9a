#include "train/estimator.h"

#include "base/random.h"
#include "base/vectors.h"

ectl_status estimator_room_open(arena *memory, const gradient_source *source, estimator_room *room,
                                ectl_error *error) {
    const size_t dim = source->task->dim;
    *room = (estimator_room){
        .batch = NEW(memory, float, source->batches > 1 ? dim : 0),
        .point = NEW(memory, float, is_kind(source->chosen, ECTL_SMOOTHING) ? dim : 0)};
    if (!is_kind(source->chosen, ECTL_ROUND_DISTRIBUTED))
        return ECTL_OK;
    ectl_settings settings = ectl_default_settings();
    settings.method = "compressed-sgd";
    settings.compressor = arena_format(memory, "round-biased:%.15g", source->chosen->base);
    settings.dim = dim;
    settings.threads = 1;
    ectl_status status = ectl_client_create(&settings, 0, &room->rounder, error);
    if (status == ECTL_OK)
        room->rounded = NEW(memory, uint8_t, ectl_client_message_bound(room->rounder));
    return status;
}

void estimator_room_close(estimator_room *room) {
    ectl_client_destroy(room->rounder);
}

/* A gradient that cannot be rounded is left for the client to refuse. */
static void round_gradient(const estimator_room *room, float *g, size_t dim) {
    size_t size = ectl_client_message_bound(room->rounder);
    if (ectl_client_encode(room->rounder, &(ectl_input){.data = g, .length = dim}, 1, room->rounded,
                           size, &size, nullptr) == ECTL_OK)
        ectl_message_decode(room->rounded, size, 0, dim, g, nullptr);
}

static double smooth(const gradient_source *source, const estimator_room *room, turn now,
                     random_stream *random, const float *x, float *g) {
    const problem *task = source->task;
    const double tau = source->chosen->tau;
    random_normals(random, g, task->dim);
    memcpy(room->point, x, task->dim * sizeof *x);
    add_multiple(room->point, (float)tau, g, task->dim);
    const sample here = task->value(task, now, x);
    const sample there = task->value(task, now, room->point);
    multiply(g, (float)((there.objective - here.objective) / tau), task->dim);
    return here.loss;
}

static double of_one_batch(const gradient_source *source, const estimator_room *room, turn now,
                           const float *x, float *g) {
    const problem *task = source->task;
    random_stream random = random_open(source->seed, FOR_ESTIMATING, now.client, now.round);
    if (is_kind(source->chosen, ECTL_SMOOTHING))
        return smooth(source, room, now, &random, x, g);
    const double loss = task->gradient(task, now, x, g);
    if (room->rounder && random_uniform(&random) < probability_of(source->chosen, now.client))
        round_gradient(room, g, task->dim);
    return loss;
}

double estimate_gradient(const gradient_source *source, const estimator_room *room, turn now,
                         const float *x, float *g) {
    now.round *= source->batches;
    double loss = of_one_batch(source, room, now, x, g);
    if (source->batches == 1)
        return loss;
    for (size_t i = 1; i < source->batches; i++) {
        now.round++;
        loss += of_one_batch(source, room, now, x, room->batch);
        add_multiple(g, 1, room->batch, source->task->dim);
    }
    multiply(g, 1 / (float)source->batches, source->task->dim);
    return loss / (double)source->batches;
}
