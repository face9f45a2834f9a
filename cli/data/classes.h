/* Labels as classes. */
#ifndef CLI_DATA_CLASSES_H
#define CLI_DATA_CLASSES_H

#include "data/table.h"

typedef struct {
    double *labels; /* rising */
    size_t count;
} class_list;

/* The different labels of a table, however many. */
class_list distinct_labels(arena *memory, const table *data);

/* The labels that any rank has. */
class_list labels_of_all_ranks(arena *memory, class_list own);

/* Whether the labels could be classes at all: two of them, or whole numbers. */
bool could_be_classes(class_list classes);

/* Each row's place in `classes`, or NO_CLASS. */
constexpr int NO_CLASS = MAX_CLASSES;
uint32_t *number_classes(arena *memory, const table *data, class_list classes);

/* For labels that are quantities: each row's place among `groups` ranges of about as many rows. */
uint32_t *number_quantiles(arena *memory, const table *data, size_t groups);

#endif
