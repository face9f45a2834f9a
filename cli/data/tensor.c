#include "data/tensor.h"

#include <math.h>

uint64_t read_unsigned(const uint8_t *bytes, size_t size, bool big_endian) {
    uint64_t value = 0;
    /* With a constant size, the copy is one load. */
    if (size == sizeof(float))
        memcpy(&value, bytes, sizeof(float));
    else if (size == sizeof(double))
        memcpy(&value, bytes, sizeof(double));
    else if (size == 1)
        value = *bytes;
    else
        memcpy(&value, bytes, size);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) % 64 : value;
}

bool tensor_locate(tensor *self, const file_contents *file, size_t header_size, failure *why) {
    self->numbers = (const uint8_t *)file->bytes + header_size;
    self->rows = self->shape[0];
    self->row_length = 1;
    for (size_t i = 1; i < self->axes && self->row_length <= MAX_FEATURES; i++)
        self->row_length *= smaller(self->shape[i], (size_t)MAX_FEATURES + 1);
    if (self->rows == 0 || self->row_length == 0)
        return REFUSE(why, "%s holds no numbers", file->path);
    if (self->rows > MAX_ROWS || self->row_length > MAX_FEATURES)
        return REFUSE(why, "%s claims more than %d rows or features", file->path, MAX_ROWS);
    size_t promised = self->rows * self->row_length;
    size_t present = (file->size - header_size) / self->type.size;
    return present == promised ||
           REFUSE(why, "%s is %s: its header promises %zu numbers, and it holds %zu", file->path,
                  present < promised ? "truncated" : "too long", promised, present);
}

static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = (double)(bits & 1023);
    const double size = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double from_bits(number_type type, uint64_t bits) {
    const union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {bits};
    const unsigned unused = (64 - 8U * type.size) % 64;
    if (type.kind == 'f')
        return type.size == 2   ? from_half(bits)
               : type.size == 4 ? (double)number.narrow
                                : number.wide;
    return type.kind == 'i' ? (double)((int64_t)(bits << unused) >> unused) : (double)bits;
}

static size_t place_of(const tensor *self, size_t row, size_t column) {
    if (!self->first_axis_fastest)
        return row * self->row_length + column;
    size_t place = 0;
    for (size_t axis = self->axes - 1; axis > 0; column /= self->shape[axis--])
        place = place * self->shape[axis] + column % self->shape[axis];
    return place * self->rows + row;
}

double tensor_value(const tensor *self, size_t row, size_t column) {
    const number_type type = self->type;
    const uint8_t *bytes = self->numbers + place_of(self, row, column) * type.size;
    return from_bits(type, read_unsigned(bytes, type.size, type.big_endian));
}

void tensor_values(const tensor *self, size_t row, double *values) {
    const number_type type = self->type;
    const size_t count = self->row_length;
    const uint8_t *bytes = self->numbers + row * count * type.size;
    const bool is_native = type.kind == 'f' && !type.big_endian && !self->first_axis_fastest;
    if (is_native && type.size == sizeof(double)) {
        memcpy(values, bytes, count * sizeof *values);
    } else if (is_native && type.size == sizeof(float)) {
        for (size_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, bytes + i * sizeof value, sizeof value);
            values[i] = (double)value;
        }
    } else {
        for (size_t i = 0; i < count; i++)
            values[i] = tensor_value(self, row, i);
    }
}

bool tensor_row(const tensor *self, size_t row, float *values, failure *why) {
    arena working = {};
    double *exact = nullptr;
    tensor_values(self, row, GROW(&working, exact, self->row_length));
    size_t i = 0;
    for (; i < self->row_length && check_finite(self, row, exact[i], why); i++)
        values[i] = (float)exact[i];
    arena_release(&working);
    return i == self->row_length;
}
