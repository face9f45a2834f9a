#include "data/table.h"

#include <xxhash.h>

constexpr int MOST_PREFETCHED = 1024;
constexpr int ROWS_AHEAD = 6;

row_list all_rows(arena *memory, size_t count) {
    row_list list = {NEW(memory, uint32_t, count), count};
    for (size_t i = 0; i < count; i++)
        list.rows[i] = (uint32_t)i;
    return list;
}

/* Rows lie far apart, so the hardware cannot guess the next. */
static inline void prefetch_row(const void *rows, size_t row_size, row_list wanted, size_t i) {
    if (i >= wanted.count)
        return;
    const char *row = (const char *)rows + wanted.rows[i] * row_size;
    for (size_t at = 0; at < smaller(row_size, MOST_PREFETCHED); at += CACHE_LINE)
        __builtin_prefetch(row + at);
    __builtin_prefetch(row + row_size - 1);
}

static inline void scale_pixels(const uint8_t *restrict pixels, size_t count,
                                float *restrict target) {
    for (size_t i = 0; i < count; i++)
        target[i] = (float)pixels[i] * (1.0F / 255);
}

WIDE static void gather_pixels(const table *data, row_list wanted, float *restrict target) {
    const size_t features = data->features;
    for (size_t i = 0; i < ROWS_AHEAD; i++)
        prefetch_row(data->pixels, features, wanted, i);
    for (size_t i = 0; i < wanted.count; i++, target += features) {
        prefetch_row(data->pixels, features, wanted, i + ROWS_AHEAD);
        const uint8_t *restrict pixels = data->pixels + wanted.rows[i] * features;
        if (features < CACHE_LINE) {
            scale_pixels(pixels, features, target);
            continue;
        }
        /* The last piece overlaps the one before, which is quicker than a ragged end. */
        for (size_t j = 0; j < features; j += CACHE_LINE) {
            size_t at = smaller(j, features - CACHE_LINE);
            scale_pixels(pixels + at, CACHE_LINE, target + at);
        }
    }
}

static void scatter_row(const table *data, size_t row, float *zeros) {
    for (size_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++)
        zeros[data->columns[at]] = data->values[at];
}

void table_gather(const table *data, row_list wanted, float *target) {
    if (data->kind == PIXELS) {
        gather_pixels(data, wanted, target);
        return;
    }
    if (data->kind == SPARSE) {
        memset(target, 0, wanted.count * data->features * sizeof *target);
        for (size_t i = 0; i < wanted.count; i++)
            scatter_row(data, wanted.rows[i], target + i * data->features);
        return;
    }
    const size_t row_size = data->features * sizeof *target;
    for (size_t i = 0; i < wanted.count; i++) {
        prefetch_row(data->values, row_size, wanted, i + ROWS_AHEAD);
        memcpy(target + i * data->features, data->values + wanted.rows[i] * data->features,
               row_size);
    }
}

double table_add_squares(const table *data, size_t row, double *column_sums) {
    const bool sparse = data->kind == SPARSE;
    const size_t begin = sparse ? data->row_starts[row] : row * data->features;
    const size_t end = sparse ? data->row_starts[row + 1] : begin + data->features;
    double total = 0;
    for (size_t at = begin; at < end; at++) {
        double value = data->kind == PIXELS ? data->pixels[at] * (1.0 / 255) : data->values[at];
        if (column_sums)
            column_sums[sparse ? data->columns[at] : at - begin] += value * value;
        total += value * value;
    }
    return total;
}

void table_densify(arena *memory, table *data) {
    float *dense = NEW(memory, float, data->rows * data->features);
    for (size_t row = 0; row < data->rows; row++)
        scatter_row(data, row, dense + row * data->features);
    data->kind = DENSE;
    data->values = dense;
}

uint64_t table_hash(const table *data, uint64_t hash) {
    if (data->rows == 0)
        return hash;
    const size_t count = stored_values(data);
    hash = XXH3_64bits_withSeed(data->labels, data->rows * sizeof *data->labels, hash);
    if (data->kind == PIXELS)
        return XXH3_64bits_withSeed(data->pixels, count, hash);
    hash = XXH3_64bits_withSeed(data->values, count * sizeof *data->values, hash);
    if (data->kind == DENSE)
        return hash;
    hash = XXH3_64bits_withSeed(data->columns, count * sizeof *data->columns, hash);
    return XXH3_64bits_withSeed(data->row_starts, data->rows * sizeof *data->row_starts, hash);
}

table table_like(arena *memory, const table *other) {
    table empty = {.path = arena_format(memory, "%s", other->path ? other->path : ""),
                   .features = other->features,
                   .kind = other->kind,
                   .first_index = other->first_index};
    GROW(memory, empty.row_starts, 1)[0] = 0;
    return empty;
}

#define APPEND(items, used, source, count)                                                         \
    memcpy(GROW(memory, items, (used) + (count)) + (used), source, (count) * sizeof *(items))

void table_append(arena *memory, table *data, const table *source, row_list rows) {
    const size_t width = data->features;
    for (const uint32_t *row = rows.rows; row < rows.rows + rows.count; row++, data->rows++) {
        APPEND(data->labels, data->rows, source->labels + *row, 1);
        if (data->kind == PIXELS) {
            APPEND(data->pixels, data->rows * width, source->pixels + *row * width, width);
        } else if (data->kind == DENSE) {
            APPEND(data->values, data->rows * width, source->values + *row * width, width);
        } else {
            const size_t used = data->row_starts[data->rows];
            const size_t count = source->row_starts[*row + 1] - source->row_starts[*row];
            APPEND(data->values, used, source->values + source->row_starts[*row], count);
            APPEND(data->columns, used, source->columns + source->row_starts[*row], count);
            GROW(memory, data->row_starts, data->rows + 2)[data->rows + 1] = used + count;
        }
    }
}
