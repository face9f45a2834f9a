/* Rows of features, each with a label. */
#ifndef CLI_DATA_TABLE_H
#define CLI_DATA_TABLE_H

#include "base/arena.h"
#include "base/basics.h"
#include "base/failure.h"
#include "data/limits.h"

typedef enum { PIXELS, DENSE, SPARSE } storage;

typedef struct {
    const char *path;
    size_t rows;
    size_t features;
    storage kind;
    uint8_t *pixels; /* a pixel stands for its value over 255 */
    float *values;
    uint32_t *columns;    /* of sparse values */
    size_t *row_starts;   /* in those, and one more for the end */
    unsigned first_index; /* what a LIBSVM file calls column 0 */
    double *labels;
} table;

static inline size_t sparse_values(const table *data) {
    return data->kind == SPARSE ? data->row_starts[data->rows] : 0;
}

/* With the zeros, unless it is sparse. */
static inline size_t stored_values(const table *data) {
    return data->kind == SPARSE ? sparse_values(data) : data->rows * data->features;
}

/* Some rows of a table, by number. */
typedef struct {
    uint32_t *rows;
    size_t count;
} row_list;

/* For a loop that is at place `i` of rows that lie far apart. A row's start is fetched first. */
__attribute__((always_inline)) static inline void prefetch_sparse_rows(const table *data,
                                                                       row_list rows, size_t i) {
    constexpr int VALUES_AHEAD = 4;
    constexpr int STARTS_AHEAD = 8;
    if (data->kind != SPARSE || i + STARTS_AHEAD >= rows.count)
        return;
    __builtin_prefetch(data->row_starts + rows.rows[i + STARTS_AHEAD]);
    const size_t *starts = data->row_starts + rows.rows[i + VALUES_AHEAD];
    for (size_t edge = 0; edge < 2; edge++) {
        __builtin_prefetch(data->values + starts[edge]);
        __builtin_prefetch(data->columns + starts[edge]);
    }
}

/* 0, 1, ..., count - 1. */
row_list all_rows(arena *memory, size_t count);

/* Writes rows one after another, with their zeros. */
void table_gather(const table *data, row_list wanted, float *target);

/* Adds the squares of a row's values to their columns' sums, if given, and returns their total. */
double table_add_squares(const table *data, size_t row, double *column_sums);

void table_densify(arena *memory, table *data);

/* Of the contents, going on from `hash`. */
uint64_t table_hash(const table *data, uint64_t hash);

/* An empty table, to which rows of tables with the same columns can be appended. */
table table_like(arena *memory, const table *other);
void table_append(arena *memory, table *data, const table *source, row_list rows);

#endif
