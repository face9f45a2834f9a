#include "data/split.h"

#include <math.h>

#include "base/random.h"
#include "base/values.h"

bool parse_split(const char *text, split_rule *rule, failure *why) {
    const char *share = after_prefix(text, "label:");
    const char *concentration = after_prefix(text, "dirichlet:");
    const char *column = after_prefix(text, "column:");
    *rule = (split_rule){share           ? SPLIT_LABEL
                         : concentration ? SPLIT_DIRICHLET
                         : column        ? SPLIT_COLUMN
                                         : SPLIT_IID,
                         column != nullptr};
    if (share           ? parse_real(share, 0, 1, &rule->value)
        : concentration ? parse_real(concentration, 1e-6, 1e6, &rule->value)
                        : column || strcmp(text, "iid") == 0)
        return true;
    return REFUSE(why,
                  "--split takes iid, label:SHARE (0 to 1), dirichlet:ALPHA (1e-6 to 1e6) or "
                  "column:NAME, not '%s'",
                  text);
}

/* Sorts rows into one list per key, keeping their order. `keys` goes by place in `rows`. */
static row_list *sort_into_lists(arena *memory, row_list rows, const uint32_t *keys, size_t count) {
    row_list *lists = NEW(memory, row_list, count);
    for (size_t i = 0; i < rows.count; i++)
        lists[keys[i]].count++;
    uint32_t *free_rows = NEW(memory, uint32_t, rows.count);
    for (size_t key = 0; key < count; key++) {
        size_t size = lists[key].count;
        lists[key] = (row_list){free_rows, 0};
        free_rows += size;
    }
    for (size_t i = 0; i < rows.count; i++)
        lists[keys[i]].rows[lists[keys[i]].count++] = rows.rows[i];
    return lists;
}

/* Class c goes to client c. Spare classes wrap around, and spare clients share a class. */
static void deal_by_label(arena *memory, row_list rows, row_groups classes, double share,
                          size_t clients, uint32_t *owners) {
    size_t by_label = (size_t)llround(share * (double)rows.count);
    size_t *dealt = NEW(memory, size_t, classes.count);
    for (size_t i = 0; i < by_label; i++) {
        size_t group = classes.of_row[rows.rows[i]];
        size_t first = group % clients;
        size_t sharers = (clients - first + classes.count - 1) / classes.count;
        owners[i] = (uint32_t)(first + dealt[group]++ % sharers * classes.count);
    }
    for (size_t i = by_label; i < rows.count; i++)
        owners[i] = (uint32_t)(i % clients);
}

/* Each class is cut in proportions drawn from a Dirichlet distribution. */
static void deal_by_dirichlet(arena *memory, row_list rows, row_groups classes,
                              double concentration, size_t clients, random_stream *random,
                              uint32_t *owners) {
    uint32_t *keys = NEW(memory, uint32_t, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        keys[i] = classes.of_row[rows.rows[i]];
    const row_list *members =
        sort_into_lists(memory, all_rows(memory, rows.count), keys, classes.count);
    double *up_to = NEW(memory, double, clients);
    for (const row_list *group = members; group < members + classes.count; group++) {
        double largest = -INFINITY;
        for (size_t client = 0; client < clients; client++)
            largest = fmax(largest, up_to[client] = random_log_gamma(random, concentration));
        double total = 0;
        for (size_t client = 0; client < clients; client++)
            up_to[client] = total += exp(up_to[client] - largest);
        for (size_t i = 0, client = 0; i < group->count; i++) {
            while (up_to[client] < total * (((double)i + 0.5) / (double)group->count))
                client++;
            owners[group->rows[i]] = (uint32_t)client;
        }
    }
}

static void give_everyone_a_row(arena *memory, uint32_t *owners, size_t rows, size_t clients) {
    size_t *sizes = NEW(memory, size_t, clients);
    for (size_t i = 0; i < rows; i++)
        sizes[owners[i]]++;
    for (size_t client = 0, i = 0; client < clients; client++) {
        if (sizes[client] > 0)
            continue;
        while (sizes[owners[i]] < 2)
            i++;
        sizes[owners[i]]--;
        owners[i] = (uint32_t)client;
        sizes[client] = 1;
    }
}

row_list *split_rows(arena *memory, row_list rows, row_groups classes, split_rule rule,
                     size_t clients, uint64_t seed) {
    random_stream random = random_open(seed, FOR_SPLIT, 0, 0);
    random_shuffle(&random, rows.rows, rows.count);
    arena working = {};
    uint32_t *owners = NEW(&working, uint32_t, rows.count);
    if (rule.kind == SPLIT_DIRICHLET)
        deal_by_dirichlet(&working, rows, classes, rule.value, clients, &random, owners);
    else
        deal_by_label(&working, rows, classes, rule.value, clients, owners);
    give_everyone_a_row(&working, owners, rows.count, clients);
    row_list *shards = sort_into_lists(memory, rows, owners, clients);
    arena_release(&working);
    return shards;
}
