#include "method/shapes.h"

ectl_matrix ectl_matrix_of(const ectl_array *array) {
    ectl_matrix best = {1, 1};
    for (size_t axis = 0; axis < array->axes; axis++)
        best.columns *= array->shape[axis];
    ectl_matrix tried = best;
    for (size_t axis = 0; axis < array->axes && best.columns > 0; axis++) {
        tried = (ectl_matrix){tried.rows * array->shape[axis], tried.columns / array->shape[axis]};
        if (tried.rows + tried.columns < best.rows + best.columns)
            best = tried;
    }
    return best;
}

ectl_matrix ectl_matrix_at(const ectl_shapes *shapes, size_t number) {
    return shapes->count > 0 ? ectl_matrix_of(&shapes->arrays[number])
                             : (ectl_matrix){1, shapes->whole_dim};
}

ectl_matrix ectl_matrix_within(const ectl_shapes *shapes, ectl_matrix matrix, uint64_t begin) {
    const uint64_t first = ectl_max(begin, shapes->part.begin);
    const uint64_t end = ectl_min(begin + matrix.rows * matrix.columns, shapes->part.end);
    const uint64_t entries = end > first ? end - first : 0;
    return matrix.rows == 1 ? (ectl_matrix){1, entries}
                            : (ectl_matrix){entries / matrix.columns, matrix.columns};
}

static uint64_t uncut_entries(ectl_matrix matrix) {
    if (matrix.columns == 0)
        return 0;
    const ectl_matrix panel = ectl_panel_shape(matrix);
    return matrix.rows == 1 ? panel.columns : panel.rows * matrix.columns;
}

uint64_t ectl_clean_cut(const ectl_shapes *shapes, uint64_t index) {
    uint64_t offset = index;
    for (size_t i = 0; i < ectl_matrix_count(shapes); i++) {
        const ectl_matrix matrix = ectl_matrix_at(shapes, i);
        if (offset < matrix.rows * matrix.columns)
            return index - offset % ectl_max(uncut_entries(matrix), 1);
        offset -= matrix.rows * matrix.columns;
    }
    return index;
}

uint64_t ectl_longest_uncut(const ectl_shapes *shapes) {
    uint64_t longest = 1;
    for (size_t i = 0; i < ectl_matrix_count(shapes); i++)
        longest = ectl_max(longest, uncut_entries(ectl_matrix_at(shapes, i)));
    return longest;
}
