#include "train/problem.h"

#include "data/remarks.h"
#include "report/json.h"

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
    if (!task->classes)
        return;
    json_t *classes = json_loads(task->classes, 0, nullptr);
    brief_list list = {};
    for (size_t i = 0; i < json_array_size(classes); i++)
        list_item(&list, "%s", scalar_as_text(json_array_get(classes, i), &(numeral){""}));
    remark(stderr, "  Classes: %s", list_text(&list));
    json_decref(classes);
}
