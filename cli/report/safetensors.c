/* The header's length in 8 bytes, the header as JSON, and the arrays in row-major order. */
#include "report/safetensors.h"

#include <jansson.h>

static size_t length_of(const ectl_array *array) {
    size_t length = 1;
    for (size_t axis = 0; axis < array->axes; axis++)
        length *= array->shape[axis];
    return length;
}

static json_t *header_of(const problem *task) {
    json_t *header =
        json_pack("{s{ss ss* ss* ss*}}", "__metadata__", "econtrol_format", "1", "model",
                  task->model, "classes", task->classes, "inputs", task->inputs);
    size_t offset = 0;
    for (size_t i = 0; i < task->array_count; i++) {
        const ectl_array *array = &task->arrays[i];
        json_t *shape = json_array();
        for (size_t axis = 0; axis < array->axes; axis++)
            json_array_insert_new(shape, task->forms[i].transposed ? 0 : axis,
                                  json_integer((json_int_t)array->shape[axis]));
        size_t end = offset + length_of(array) * sizeof(float);
        json_object_set_new(header, array->name,
                            json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape,
                                      "data_offsets", (json_int_t)offset, (json_int_t)end));
        offset = end;
    }
    return header;
}

static void write_array(FILE *file, const ectl_array *array, saved_form form, const float *values) {
    const size_t length = length_of(array);
    const size_t stride = form.transposed ? array->shape[1] : 1;
    for (size_t first = 0; first < stride; first++)
        for (size_t at = first; at < length; at += stride)
            fwrite(&(float){form.factor * values[at]}, sizeof(float), 1, file);
}

void write_safetensors(FILE *file, const problem *task, const float *x) {
    json_t *header = header_of(task);
    const uint64_t size = json_dumpb(header, nullptr, 0, JSON_COMPACT);
    const uint64_t padded = (size + 7) / 8 * 8;
    fwrite(&padded, sizeof padded, 1, file);
    json_dumpf(header, file, JSON_COMPACT);
    json_decref(header);
    fprintf(file, "%*s", (int)(padded - size), "");
    for (size_t i = 0; i < task->array_count; x += length_of(&task->arrays[i++]))
        write_array(file, &task->arrays[i], task->forms[i], x);
}
