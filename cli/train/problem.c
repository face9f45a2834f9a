#include "train/problem.h"

bool check_clients(size_t clients, failure *why) {
    return clients >= rank_count() ||
           REFUSE(why, "there are %zu clients for %zu ranks, and each rank needs one", clients,
                  rank_count());
}

bool open_problem(arena *memory, train_options *options, const problem **opened, failure *why) {
    const bool synthetic = after_prefix(options->data, SYNTHETIC_PREFIX);
    return (synthetic ? open_synthetic : open_supervised)(memory, options, opened, why) &&
           check_clients((*opened)->clients, why);
}

void announce_problem(const char *doing, const problem *task) {
    fprintf(stderr, "%s %s: %zu parameters, %zu client%s\n", doing, task->description, task->dim,
            task->clients, task->clients == 1 ? "" : "s");
}
