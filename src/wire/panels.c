/* Where the panels of a low-rank payload lie. */
#include "wire/panels.h"

static size_t even_part(uint64_t length, size_t most) {
    return ectl_ceil_div(length, ectl_ceil_div(length, most));
}

ectl_matrix ectl_panel_shape(ectl_matrix matrix) {
    const size_t narrow = even_part(ectl_min(matrix.rows, matrix.columns), ECTL_PANEL_SHORT_SIDE);
    const size_t wide = even_part(ectl_max(matrix.rows, matrix.columns),
                                  ectl_min(ECTL_PANEL_ENTRIES / narrow, ECTL_PANEL_LONG_SIDE));
    return matrix.rows <= matrix.columns ? (ectl_matrix){narrow, wide}
                                         : (ectl_matrix){wide, narrow};
}

size_t ectl_panel_count(ectl_matrix matrix) {
    const ectl_matrix shape = ectl_panel_shape(matrix);
    return ectl_ceil_div(matrix.rows, shape.rows) * ectl_ceil_div(matrix.columns, shape.columns);
}

size_t ectl_matrix_entry(ectl_matrix matrix, ectl_layering layering, uint8_t *target) {
    uint64_t numbers[] = {matrix.rows, matrix.columns, layering.layers, layering.size};
    size_t size = 0;
    for (uint64_t *number = numbers; number < numbers + 4; number++) {
        for (; *number >= 0x80; *number >>= 7)
            target[size++] = (uint8_t)(*number | 0x80);
        target[size++] = (uint8_t)*number;
    }
    return size;
}

/* It is 0 if it has more than 6 bytes, or if they end first. Then `at` passes `end`. */
static uint64_t take_number(const uint8_t *data, size_t *at, size_t end) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 42 && (*at)++ < end; shift += 7) {
        number |= (uint64_t)(data[*at - 1] & 0x7f) << shift;
        if (data[*at - 1] < 0x80)
            return number;
    }
    return 0;
}

static size_t panel_size(const ectl_panel_walk *walk) {
    return walk->layering.layers * walk->layering.size;
}

static size_t end_of_matrix(const ectl_panel_walk *walk) {
    return walk->at + (walk->numbers.end - walk->numbers.begin) * panel_size(walk);
}

/* Returns whether the directory's next entry is valid. */
static bool next_matrix(ectl_panel_walk *walk, size_t available) {
    const ectl_payload *payload = walk->payload;
    ectl_matrix *matrix = &walk->matrix;
    walk->at = end_of_matrix(walk);
    matrix->rows = take_number(payload->data, &walk->directory_at, available);
    matrix->columns = take_number(payload->data, &walk->directory_at, available);
    walk->layering.layers = take_number(payload->data, &walk->directory_at, available);
    walk->layering.size = take_number(payload->data, &walk->directory_at, available);
    if (matrix->rows == 0 || matrix->columns == 0 ||
        walk->layering.layers - 1 >= ECTL_PANEL_LAYERS ||
        walk->layering.size - 1 >= ECTL_LAYER_BYTES ||
        matrix->rows > (payload->dim - walk->entries.end) / matrix->columns)
        return false;
    walk->shape = ectl_panel_shape(*matrix);
    walk->entries =
        (ectl_range){walk->entries.end, walk->entries.end + matrix->rows * matrix->columns};
    walk->numbers = (ectl_range){walk->numbers.end, walk->numbers.end + ectl_panel_count(*matrix)};
    return true;
}

const char *ectl_panels_open(ectl_payload *payload, size_t available) {
    ectl_panel_walk walk = {.payload = payload};
    while (walk.entries.end < payload->dim && walk.directory_at <= available)
        if (!next_matrix(&walk, available) && walk.directory_at <= available)
            return "matrix";
    payload->values_at = walk.directory_at;
    payload->size = payload->values_at + (walk.directory_at > available ? 0 : end_of_matrix(&walk));
    return nullptr;
}

ectl_panel_walk ectl_panels_walk(const ectl_payload *payload) {
    ectl_panel_walk walk = {.payload = payload, .at = payload->values_at};
    next_matrix(&walk, payload->values_at);
    return walk;
}

ectl_panel ectl_panel_numbered(ectl_panel_walk *walk, size_t number) {
    while (number >= walk->numbers.end)
        next_matrix(walk, walk->payload->values_at);
    return ectl_panel_of_matrix(walk, number);
}

static size_t first_panel_from(ectl_panel_walk *walk, size_t byte) {
    while (end_of_matrix(walk) < byte)
        next_matrix(walk, walk->payload->values_at);
    return walk->numbers.begin +
           ectl_ceil_div(ectl_max(byte, walk->at) - walk->at, panel_size(walk));
}

ectl_range ectl_panels_within(const ectl_payload *payload, ectl_range bytes) {
    ectl_panel_walk walk = ectl_panels_walk(payload);
    const size_t begin = first_panel_from(&walk, bytes.begin);
    return (ectl_range){begin, first_panel_from(&walk, bytes.end)};
}

ectl_range ectl_panels_near(ectl_panel_walk walk, ectl_range range) {
    size_t found[2];
    for (size_t last = 0; last < 2; last++) {
        const uint64_t index = last ? range.end - 1 : range.begin;
        while (index >= walk.entries.end)
            next_matrix(&walk, walk.payload->values_at);
        const uint64_t row = (index - walk.entries.begin) / walk.matrix.columns;
        const uint64_t row_begin = walk.entries.begin + row * walk.matrix.columns;
        const bool one_row =
            range.begin >= row_begin && range.end <= row_begin + walk.matrix.columns;
        const size_t across = ectl_ceil_div(walk.matrix.columns, walk.shape.columns);
        found[last] = walk.numbers.begin + row / walk.shape.rows * across +
                      (one_row ? (index - row_begin) / walk.shape.columns + last : last * across);
    }
    return (ectl_range){found[0], found[1]};
}

bool ectl_panels_match(const ectl_payload *one, const ectl_payload *other) {
    ectl_panel_walk walks[] = {ectl_panels_walk(one), ectl_panels_walk(other)};
    while (memcmp(&walks[0].matrix, &walks[1].matrix, sizeof(ectl_matrix)) == 0) {
        if (walks[0].entries.end == one->dim)
            return true;
        next_matrix(&walks[0], one->values_at);
        next_matrix(&walks[1], other->values_at);
    }
    return false;
}
