/* From arrays of binary numbers to rows: as images, or as a table without a header. */
#include <float.h>
#include <math.h>

#include "base/values.h"
#include "data/numbers.h"
#include "data/remarks.h"
#include "data/tensor.h"

/* They may lie as a row or as a column. */
static bool check_labels(const tensor *x, const tensor *y, failure *why) {
    return !y || (y->rows * y->row_length == x->rows && (y->rows == 1 || y->row_length == 1)) ||
           REFUSE(why, "%s holds %zu labels for the %zu rows of %s", y->path,
                  y->rows * y->row_length, x->rows, x->path);
}

static double label_of(const tensor *y, size_t row) {
    return y->rows == 1 ? tensor_value(y, 0, row) : tensor_value(y, row, 0);
}

bool take_images(arena *memory, const tensor *x, const tensor *y, table *data, failure *why) {
    if (!check_labels(x, y, why))
        return false;
    *data = (table){.path = x->path,
                    .rows = x->rows,
                    .features = x->row_length,
                    .kind = x->type.kind == 'u' && x->type.size == 1 ? PIXELS : DENSE,
                    .labels = NEW(memory, double, x->rows)};
    for (size_t row = 0; row < x->rows; row++) {
        data->labels[row] = y ? label_of(y, row) : NAN;
        if (y && !check_finite(y, row, data->labels[row], why))
            return false;
    }
    const size_t count = x->rows * x->row_length;
    if (data->kind == PIXELS) {
        data->pixels = x->first_axis_fastest ? NEW(memory, uint8_t, count) : (uint8_t *)x->numbers;
        for (size_t at = 0; x->first_axis_fastest && at < count; at++)
            data->pixels[at] = (uint8_t)tensor_value(x, at / x->row_length, at % x->row_length);
        return true;
    }
    data->values = NEW(memory, float, count);
    for (size_t row = 0; row < x->rows; row++)
        if (!tensor_row(x, row, data->values + row * x->row_length, why))
            return false;
    return true;
}

typedef struct {
    const tensor *x;
    const tensor *y;
    float *markers; /* of missing cells, such as -999 */
    size_t marker_count;
    double *row; /* with its label */
} array_table;

static void take_markers(arena *memory, const char *list, array_table *source) {
    const vocabulary words = words_of_list(memory, list);
    source->markers = NEW(memory, float, words.count);
    for (size_t i = 0; i < words.count; i++) {
        double marker;
        if (parse_real(word_at(&words, i), -FLT_MAX, FLT_MAX, &marker))
            source->markers[source->marker_count++] = (float)marker;
    }
}

/* A missing cell becomes NaN. */
static void read_row(const array_table *source, size_t row, size_t width) {
    tensor_values(source->x, row, source->row);
    if (source->y)
        source->row[width - 1] = label_of(source->y, row);
    for (size_t marker = 0; marker < source->marker_count; marker++)
        for (size_t i = 0; i < width; i++)
            if ((float)source->row[i] == source->markers[marker])
                source->row[i] = NAN;
}

static bool take_row(const array_table *source, size_t row, sheet *cells, failure *why) {
    if (!sheet_begin_row(cells, row + 1, why))
        return false;
    read_row(source, row, cells->own.column_count);
    if (!cells->how->predicts && isnan(source->row[cells->own.label]))
        return sheet_drop_row(cells, why);
    for (size_t i = 0; i < cells->own.column_count; i++) {
        const table_column *column = &cells->own.columns[i];
        const double value = source->row[i];
        if (column->type == NUMBERS && sheet_try_number(cells, i, value))
            continue;
        if (is_read(column) &&
            !(isnan(value)            ? sheet_put_missing(cells, i, why)
              : column->type == WORDS ? sheet_put_word(cells, i, numeral_of(value).text, why)
                                      : sheet_put_number(cells, i, value, why)))
            return false;
    }
    cells->rows++;
    return true;
}

bool take_table(arena *memory, const tensor *x, const tensor *y, const reading *how,
                const schema *like, sheet *cells, failure *why) {
    if (!check_labels(x, y, why) ||
        !sheet_open(memory, x->path, nullptr, x->row_length + (y != nullptr), how, like, cells,
                    why))
        return false;
    cells->unit = "row";
    array_table source = {x, y, .row = NEW(memory, double, cells->own.column_count)};
    take_markers(memory, missing_words(how, like), &source);
    for (size_t row = 0; row < x->rows; row++)
        if (!take_row(&source, row, cells, why))
            return false;
    remark(how->remarks, "%s: %zu rows%s%s", x->path, cells->rows,
           y ? ", and as a last column " : "", y ? y->path : "");
    return sheet_close(cells, why);
}
