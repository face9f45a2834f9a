#include "method/layout.h"

#include <float.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/status.h"
#include "method/shapes.h"

/* Stops counting just past the limit. */
static uint64_t length_of(const ectl_array *array) {
    uint64_t length = 1;
    for (size_t axis = 0; axis < array->axes; axis++)
        if (ckd_mul(&length, length, array->shape[axis]) || length > ECTL_MAX_DIM)
            length = ECTL_MAX_DIM + 1;
    return length;
}

ectl_status ectl_layout_measure(const ectl_settings *settings, uint64_t *dim, ectl_error *error) {
    *dim = settings->array_count > 0 ? 0 : settings->dim;
    for (size_t i = 0; i < settings->array_count && *dim <= ECTL_MAX_DIM; i++) {
        const ectl_array *array = settings->arrays ? &settings->arrays[i] : nullptr;
        if (!array || !array->name || (array->axes > 0 && !array->shape))
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "array %zu lacks its name or its shape", i);
        *dim += length_of(array);
    }
    if (*dim == 0 || *dim > ECTL_MAX_DIM)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the vector must have 1 to 2^40 entries");
    if (settings->dim != 0 && settings->dim != *dim)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "dim is %" PRIu64 ", but the arrays hold %" PRIu64 " entries",
                         settings->dim, *dim);
    return ECTL_OK;
}

ectl_status ectl_layout_create(ectl_layout *layout, const ectl_settings *settings, uint64_t dim,
                               ectl_error *error) {
    const size_t count = settings->array_count;
    *layout = (ectl_layout){dim, ectl_allocate(count, sizeof(ectl_slot)),
                            ectl_allocate(count, sizeof(ectl_array)), count};
    if (!layout->slots || !layout->arrays)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the list of arrays");
    for (size_t i = 0; i < count; i++) {
        ectl_slot *slot = &layout->slots[i];
        const ectl_matrix matrix = ectl_matrix_of(&settings->arrays[i]);
        *slot = (ectl_slot){length_of(&settings->arrays[i]), {matrix.rows, matrix.columns}, ""};
        snprintf(slot->name, ECTL_NAME_SIZE, "%s", settings->arrays[i].name);
        layout->arrays[i] = (ectl_array){slot->name, slot->sides, 2};
    }
    return ECTL_OK;
}

void ectl_layout_release(ectl_layout *layout) {
    ectl_release(layout->slots);
    ectl_release(layout->arrays);
}

void ectl_layout_name(const ectl_layout *layout, size_t array, ectl_error *error) {
    if (layout->count > 0)
        ectl_explain_more(error, "array '%s'", layout->slots[array].name);
    else
        ectl_explain_more(error, "array %zu", array);
}

static ectl_status check_count(const ectl_layout *layout, const void *arrays, size_t count,
                               ectl_error *error) {
    if (!arrays)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the list of arrays is NULL");
    if (layout->count > 0 && count != layout->count)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "got %zu arrays, but the settings name %zu",
                         count, layout->count);
    return ECTL_OK;
}

static ectl_status check_array(const ectl_layout *layout, size_t index, ectl_input array,
                               uint64_t *total, ectl_error *error) {
    if (layout->count > 0 && array.length != layout->slots[index].length) {
        ectl_explain(error, "got %" PRIu64 " entries instead of %" PRIu64 " for ", array.length,
                     layout->slots[index].length);
    } else if ((unsigned)array.dtype > ECTL_FP16) {
        ectl_explain(error, "unknown element type for ");
    } else if (!array.data && !array.frozen && array.length > 0) {
        ectl_explain(error, "no data for ");
    } else {
        *total = ectl_min(*total + ectl_min(array.length, ECTL_MAX_DIM + 1), ECTL_MAX_DIM + 1);
        return ECTL_OK;
    }
    ectl_layout_name(layout, index, error);
    return ECTL_BAD_ARGUMENT;
}

static ectl_status check_total(const ectl_layout *layout, uint64_t total, ectl_error *error) {
    if (total != layout->dim)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "got %" PRIu64 " entries, but the vector has %" PRIu64, total,
                         layout->dim);
    return ECTL_OK;
}

static ectl_layout layout_for_one(const ectl_layout *layout, uint64_t length) {
    return layout->count > 1 && length == layout->dim ? (ectl_layout){.dim = layout->dim} : *layout;
}

ectl_layout ectl_layout_for(const ectl_layout *layout, const ectl_input *arrays, size_t count) {
    for (size_t i = 0; arrays && count > layout->count && i < count; i++)
        if (arrays[i].frozen)
            return (ectl_layout){.dim = layout->dim};
    return arrays && count == 1 ? layout_for_one(layout, arrays->length) : *layout;
}

ectl_status ectl_layout_check_inputs(const ectl_layout *layout, const ectl_input *arrays,
                                     size_t count, ectl_error *error) {
    const ectl_layout fitting = ectl_layout_for(layout, arrays, count);
    layout = &fitting;
    ECTL_TRY(check_count(layout, arrays, count, error));
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        ECTL_TRY(check_array(layout, i, arrays[i], &total, error));
    return check_total(layout, total, error);
}

ectl_status ectl_layout_check_outputs(const ectl_layout *layout, const ectl_output *arrays,
                                      size_t count, ectl_error *error) {
    const ectl_layout fitting =
        arrays && count == 1 ? layout_for_one(layout, arrays->length) : *layout;
    layout = &fitting;
    ECTL_TRY(check_count(layout, arrays, count, error));
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ectl_input array = {arrays[i].data, arrays[i].length, arrays[i].dtype, false};
        ECTL_TRY(check_array(layout, i, array, &total, error));
    }
    return check_total(layout, total, error);
}

ectl_status ectl_check_multiple(double factor, ectl_error *error) {
    return factor >= -(double)FLT_MAX && factor <= (double)FLT_MAX
               ? ECTL_OK
               : ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the factor must be a finite float, not %g",
                           factor);
}
