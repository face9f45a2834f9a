#include "data/scaling.h"

#include <math.h>

#include "transport/ranks.h"

static inline void add_value(double value, double centre, bool squares, double *sum,
                             double *count) {
    const double difference = isnan(value) ? 0 : value - centre;
    *sum += squares ? difference * difference : difference;
    *count += isnan(value) ? 0 : 1;
}

WIDE static void add_row(const table *data, size_t row, const double *restrict centres,
                         bool squares, double *restrict sums, double *restrict counts) {
    if (data->kind == DENSE) {
        const float *values = data->values + row * data->features;
        for (size_t j = 0; j < data->features; j++)
            add_value(values[j], centres[j], squares, &sums[j], &counts[j]);
        return;
    }
    for (size_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++) {
        const uint32_t j = data->columns[at];
        add_value(data->values[at], centres[j], squares, &sums[j], &counts[j]);
    }
}

/* For each feature, the mean of value - centre or of its square, over the values that are there. */
static double *mean_differences(arena *memory, const table *data, scaling_rows rows,
                                const double *centres, bool squares) {
    const size_t width = data->features;
    double *sums = NEW(memory, double, 2 * width * rows.parts);
    for (size_t row = 0; row < data->rows; row++) {
        if (rows.part_of_row[row] == 0)
            continue;
        double *own = sums + 2 * width * (rows.part_of_row[row] - 1);
        add_row(data, row, centres, squares, own, own + width);
    }
    if (rows.spans_ranks)
        ranks_sum(sums, 2 * width * rows.parts);
    for (size_t part = 1; part < rows.parts; part++)
        for (size_t j = 0; j < 2 * width; j++)
            sums[j] += sums[2 * width * part + j];
    for (size_t j = 0; j < width; j++)
        sums[j] /= fmax(sums[width + j], 1);
    return sums;
}

static scaling no_scaling(arena *memory, size_t features) {
    const scaling rule = {NEW(memory, double, features), NEW(memory, double, features)};
    for (size_t j = 0; j < features; j++)
        rule.scales[j] = 1;
    return rule;
}

scaling measure_centres(arena *memory, const table *data, scaling_rows rows) {
    const scaling none = no_scaling(memory, data->features);
    return (scaling){mean_differences(memory, data, rows, none.means, false), none.scales};
}

static bool is_scaled(const table_column *column) {
    return column->role == FEATURE_COLUMN && column->type == NUMBERS;
}

scaling measure_columns(arena *memory, const table *data, scaling_rows rows, schema *inputs) {
    arena working = {};
    const double *means = measure_centres(&working, data, rows).means;
    const double *variances = mean_differences(&working, data, rows, means, true);
    inputs->columns = memcpy(NEW(memory, table_column, inputs->column_count), inputs->columns,
                             inputs->column_count * sizeof *inputs->columns);
    for (size_t i = 0; i < inputs->column_count; i++) {
        table_column *column = &inputs->columns[i];
        const size_t j = column->first_feature;
        if (is_scaled(column)) {
            column->mean = means[j];
            column->scale = variances[j] > 0 ? sqrt(variances[j]) : 1;
        }
    }
    arena_release(&working);
    return scaling_of(memory, inputs);
}

scaling scaling_of(arena *memory, const schema *inputs) {
    const scaling rule = no_scaling(memory, inputs->features);
    for (size_t i = 0; i < inputs->column_count; i++) {
        const table_column *column = &inputs->columns[i];
        if (is_scaled(column)) {
            rule.means[column->first_feature] = column->mean;
            rule.scales[column->first_feature] = column->scale;
        }
    }
    return rule;
}

static inline float scaled(float value, scaling rule, size_t feature) {
    return isnan(value) ? 0 : (float)((value - rule.means[feature]) / rule.scales[feature]);
}

WIDE static void scale_values(scaling rule, const table *data, float *target) {
    const float *values = data->values;
    for (size_t at = 0; at < sparse_values(data); at++)
        target[at] = scaled(values[at], rule, data->columns[at]);
    for (size_t row = 0; data->kind == DENSE && row < data->rows; row++)
        for (size_t j = 0, at = row * data->features; j < data->features; j++, at++)
            target[at] = scaled(values[at], rule, j);
}

void apply_scaling(scaling rule, table *data, float *values) {
    scale_values(rule, data, values);
    data->values = values;
}
