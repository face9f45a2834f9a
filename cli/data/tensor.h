/* An array of binary numbers in a file, as rows: its first axis, with the others run together. */
#ifndef CLI_DATA_TENSOR_H
#define CLI_DATA_TENSOR_H

#include <float.h>
#include <math.h>

#include "data/file.h"
#include "data/sheet.h"

constexpr int MOST_AXES = 255;

typedef struct {
    char kind; /* as NumPy has it: f, i, u or b */
    uint8_t size;
    bool big_endian;
} number_type;

typedef struct {
    const char *path;
    number_type type;
    size_t shape[MOST_AXES];
    size_t axes;
    bool first_axis_fastest;

    const uint8_t *numbers;
    size_t rows;
    size_t row_length;
} tensor;

uint64_t read_unsigned(const uint8_t *bytes, size_t size, bool big_endian);

/* Fills in the last three fields from the others, and checks them against the file's size. */
bool tensor_locate(tensor *self, const file_contents *file, size_t header_size, failure *why);

double tensor_value(const tensor *self, size_t row, size_t column);
void tensor_values(const tensor *self, size_t row, double *values);

/* These refuse a number that is no finite float. */
static inline bool check_finite(const tensor *self, size_t row, double value, failure *why) {
    return fabs(value) <= FLT_MAX || REFUSE(why, "%s: row %zu holds %g, which is no finite float",
                                            self->path, row + 1, value);
}

bool tensor_row(const tensor *self, size_t row, float *values, failure *why);

/* MNIST's format. */
bool is_idx(const file_contents *file);
bool open_idx(const file_contents *file, tensor *opened, failure *why);

/* NumPy's format. An array of one axis is one row. */
bool is_npy(const file_contents *file);
bool open_npy(const file_contents *file, tensor *opened, failure *why);

/* `y` has the labels, or is NULL. Pixels may stay in the file's memory. */
bool take_images(arena *memory, const tensor *x, const tensor *y, table *data, failure *why);
bool take_table(arena *memory, const tensor *x, const tensor *y, const reading *how,
                const schema *like, sheet *cells, failure *why);

#endif
