/*
 * The peer of bench/mpi.py: the command's model, batches and step with a plain MPI_Allreduce. It
 * takes the options of `econtrol train`, and prints the round, the seconds and the test accuracy.
 */
#include <mpi.h>

#include "base/vectors.h"
#include "model/layer.h"
#include "train/recipe.h"

static void train(arena *memory, const recipe *plan) {
    const problem *task = plan->task;
    learner model = learner_open(memory, plan->options->optimizer, task->dim);
    float *g = NEW(memory, float, task->dim);
    task->start(task, model.x);
    double seconds = 0;
    for (uint64_t round = 0; round < plan->steps.rounds;) {
        seconds -= seconds_now();
        task->gradient(task, (turn){round, own_rank(), 0}, model.x, g);
        multiply(g, (float)task->weights[own_rank()], task->dim);
        MPI_Allreduce(MPI_IN_PLACE, g, (int)task->dim, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        learner_step(&model, plan->options->optimizer, step_at(&plan->steps, round++), g);
        seconds += seconds_now();
        if (round % plan->options->log_every > 0)
            continue;
        const double accuracy = task->glance(task, model.x).test_accuracy;
        if (own_rank() == 0)
            printf("%zu %f %f\n", (size_t)round, seconds, accuracy);
    }
}

int main(int argc, char **argv) {
    arena memory = {};
    arguments given;
    train_options options;
    const problem *task;
    recipe plan;
    failure why;
    keep_blas_to_one_thread();
    const bool ready = ranks_join(&why) &&
                       parse_train_options(&memory, argc - 1, argv + 1, &given, &options, &why) &&
                       ((rank_count() > 1 && options.clients == 0 && options.log_every > 0) ||
                        REFUSE(&why, "give --log-every and no --clients, under mpirun")) &&
                       open_problem(&memory, &options, &task, &why) &&
                       make_recipe(&memory, task, &options, &plan, &why);
    if (ready) {
        task->keep_own_rows(&memory, (problem *)task);
        train(&memory, &plan);
    }
    ranks_leave(ready ? nullptr : &why);
    arena_release(&memory);
    return !ready;
}
