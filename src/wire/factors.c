#include "wire/factors.h"

static ectl_bytes layer_of(const ectl_payload *payload, const ectl_panel *panel, size_t layer) {
    return (ectl_bytes){payload->data + panel->at + layer * panel->layering.size,
                        panel->layering.size};
}

/* The sum of its weights' magnitudes, or NaN if it is invalid. */
static float check_layer(const ectl_panel *panel, ectl_bytes layer) {
    const size_t rank = *(const uint8_t *)layer.data;
    if (rank > ectl_min(ectl_min(panel->rows, panel->columns), ECTL_LAYER_RANK) ||
        ectl_layer_codes_at(rank) > layer.size)
        return NAN;
    float sum = 0;
    for (size_t i = 0; i < rank; i++) {
        const float weight = ectl_weight_of(layer.data, i);
        sum += ectl_key_of(weight) > ECTL_KEY_WEIGHT_LIMIT ? NAN : fabsf(weight);
    }
    return sum;
}

bool ectl_panels_are_sound(const ectl_payload *payload, ectl_key *peak) {
    ectl_panel_walk walk = ectl_panels_walk(payload);
    const size_t count = ectl_panels_within(payload, (ectl_range){0, payload->size}).end;
    float largest = 0;
    for (size_t i = 0; i < count; i++) {
        const ectl_panel panel = ectl_panel_numbered(&walk, i);
        float sum = 0;
        for (size_t layer = 0; layer < panel.layering.layers; layer++)
            sum += check_layer(&panel, layer_of(payload, &panel, layer));
        if (isnan(sum))
            return false;
        largest = fmaxf(largest, sum);
    }
    *peak = ectl_key_of(largest * (ECTL_LARGEST_LEVEL + 1) * (ECTL_LARGEST_LEVEL + 1));
    return true;
}

static void add_to(const ectl_kernels *kernels, ectl_product product, ectl_targets targets,
                   size_t offset) {
    for (size_t second = 0; second < 2 && product.inner > 0; second++) {
        char *target = second ? targets.second : targets.first;
        if (!target)
            continue;
        product.target = target + offset * sizeof(float);
        product.factor = second ? targets.second_factor : targets.first_factor;
        kernels->add_product(&product);
    }
}

void ectl_panel_add(const ectl_kernels *kernels, const ectl_payload *payload,
                    const ectl_panel *panel, ectl_targets targets, size_t stride) {
    ectl_decoded_layer room;
    for (size_t layer = 0; layer < panel->layering.layers; layer++) {
        const ectl_bytes bytes = layer_of(payload, panel, layer);
        ectl_product product =
            kernels->read_layer(bytes.data, bytes.size, panel->rows, panel->columns, &room);
        product.target_stride = stride;
        add_to(kernels, product, targets, 0);
    }
}

/* A range has whole rows of a panel, and may have part of a row before and after them. */
static void add_within(const ectl_kernels *kernels, const ectl_panel *panel, ectl_bytes layer,
                       ectl_range range, ectl_targets targets) {
    ectl_decoded_layer room;
    ectl_product whole = {};
    size_t row = (ectl_max(range.begin, panel->first) - panel->first) / panel->stride;
    for (size_t rows = 1; row < panel->rows; row += rows) {
        const uint64_t start = panel->first + row * panel->stride;
        const uint64_t begin = ectl_max(start, range.begin);
        const uint64_t end = ectl_min(start + panel->columns, range.end);
        if (start >= range.end)
            return;
        if (begin >= end)
            continue;
        if (!whole.left)
            whole = kernels->read_layer(layer.data, layer.size, panel->rows, panel->columns, &room);
        ectl_product part = whole;
        part.width = end - begin;
        part.rows = rows = part.width < panel->columns
                               ? 1
                               : ectl_min(panel->rows - row, (range.end - end) / panel->stride + 1);
        part.left += row;
        part.right += begin - start;
        part.target_stride = panel->stride;
        add_to(kernels, part, targets, begin - range.begin);
    }
}

void ectl_panels_add(const ectl_kernels *kernels, ectl_panel_walk *walk, ectl_range range,
                     ectl_targets targets) {
    if (range.begin == range.end)
        return;
    const ectl_range numbers = ectl_panels_near(*walk, range);
    for (size_t i = numbers.begin; i < numbers.end; i++) {
        const ectl_panel panel = ectl_panel_numbered(walk, i);
        for (size_t layer = 0; layer < panel.layering.layers; layer++)
            add_within(kernels, &panel, layer_of(walk->payload, &panel, layer), range, targets);
    }
}
