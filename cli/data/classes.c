#include "data/classes.h"

#include <math.h>

#include "base/vectors.h"
#include "transport/ranks.h"

/* How many of the sorted values lie below `value`. */
static size_t place_of(const double *sorted, size_t count, double value) {
    const double *first = sorted;
    for (; count > 1; count -= count / 2)
        first += first[count / 2] < value ? count / 2 : 0;
    return (size_t)(first - sorted) + (count > 0 && *first < value);
}

static void sort_and_merge(class_list *list) {
    sort_rising(list->labels, list->count);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || list->labels[i] != list->labels[kept - 1])
            list->labels[kept++] = list->labels[i] + 0; /* -0 becomes 0 */
    list->count = kept;
}

/* Only labels that are not yet known get sorted, so a few classes cost little. */
class_list distinct_labels(arena *memory, const table *data) {
    class_list list = {NEW(memory, double, data->rows), 0};
    size_t known = 0;
    for (size_t row = 0; row < data->rows; row++) {
        size_t place = place_of(list.labels, known, data->labels[row]);
        if (place == known || list.labels[place] != data->labels[row])
            list.labels[list.count++] = data->labels[row];
        if (list.count > 2 * known + 64) {
            sort_and_merge(&list);
            known = list.count;
        }
    }
    sort_and_merge(&list);
    return list;
}

class_list labels_of_all_ranks(arena *memory, class_list own) {
    mailbox box = {};
    const ectl_bytes *given = ranks_share(&box, own.labels, own.count * sizeof *own.labels);
    class_list all = {};
    for (size_t rank = 0; rank < rank_count(); rank++) {
        const size_t count = given[rank].size / sizeof *all.labels;
        memcpy(GROW(memory, all.labels, all.count + count) + all.count, given[rank].data,
               given[rank].size);
        all.count += count;
    }
    sort_and_merge(&all);
    arena_release(&box.memory);
    return all;
}

bool could_be_classes(class_list classes) {
    for (size_t i = 0; i < classes.count; i++)
        if (classes.labels[i] != floor(classes.labels[i]))
            return classes.count == 2;
    return true;
}

uint32_t *number_classes(arena *memory, const table *data, class_list classes) {
    uint32_t *numbers = NEW(memory, uint32_t, data->rows);
    for (size_t row = 0; row < data->rows; row++) {
        const size_t place = place_of(classes.labels, classes.count, data->labels[row]);
        const bool known = place < classes.count && classes.labels[place] == data->labels[row];
        numbers[row] = known ? (uint32_t)place : NO_CLASS;
    }
    return numbers;
}

uint32_t *number_quantiles(arena *memory, const table *data, size_t groups) {
    double *sorted = NEW(memory, double, data->rows);
    memcpy(sorted, data->labels, data->rows * sizeof *sorted);
    sort_rising(sorted, data->rows);
    uint32_t *numbers = NEW(memory, uint32_t, data->rows);
    for (size_t row = 0; row < data->rows; row++)
        numbers[row] =
            (uint32_t)(place_of(sorted, data->rows, data->labels[row]) * groups / data->rows);
    return numbers;
}
