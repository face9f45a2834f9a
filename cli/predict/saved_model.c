#include "predict/saved_model.h"

#include "report/json.h"

typedef struct {
    json_t *header;
    const char *data;
    size_t size;
    size_t unclaimed; /* so that arrays cannot overlap, and claim more than the file has */
} array_store;

/* `columns` is 0 for an array of one axis. Returns NULL unless it is there with this shape. */
static const char *find_array(array_store *store, const char *name, size_t rows, size_t columns) {
    const char *type;
    json_t *shape;
    json_int_t begin;
    json_int_t end;
    if (json_unpack(json_object_get(store->header, name), "{ss so s[II]}", "dtype", &type, "shape",
                    &shape, "data_offsets", &begin, &end) != 0)
        return nullptr;
    const size_t size = rows * larger(columns, 1) * sizeof(float);
    if (strcmp(type, "F32") != 0 || json_array_size(shape) != (columns ? 2 : 1) ||
        (size_t)json_integer_value(json_array_get(shape, 0)) != rows ||
        (size_t)json_integer_value(json_array_get(shape, 1)) != columns || begin < 0 ||
        (size_t)end > store->size || begin > end || (size_t)(end - begin) != size ||
        size > store->unclaimed)
        return nullptr;
    store->unclaimed -= size;
    return store->data + begin;
}

static bool find_layers(arena *memory, array_store *store, saved_model *model) {
    size_t inputs = model->inputs.features;
    for (size_t i = 0; i < MAX_LAYERS; i++) {
        const char *name = arena_format(memory, "%zu.weight", 2 * i);
        const json_t *shape = json_object_get(json_object_get(store->header, name), "shape");
        if (!shape)
            break;
        const size_t width = (size_t)json_integer_value(json_array_get(shape, 0));
        if (inputs == 0 || width == 0 || width > MAX_WIDTH)
            return false;
        model->weights[i] = find_array(store, name, width, inputs);
        model->biases[i] = find_array(store, arena_format(memory, "%zu.bias", 2 * i), width, 0);
        if (!model->weights[i] || !model->biases[i] != !model->biases[0])
            return false;
        inputs = model->widths[model->depth++] = width;
    }
    return model->depth > 0 && store->unclaimed == 0 &&
           inputs == (model->classes > 2 ? model->classes : 1);
}

static bool read_classes(arena *memory, const char *text, saved_model *model) {
    const vocabulary *names = class_names(&model->inputs);
    if (!text)
        return !names;
    json_t *list = json_loads(text, 0, nullptr);
    const size_t count = model->classes = json_array_size(list);
    model->class_names = NEW(memory, const char *, count);
    model->class_labels = NEW(memory, double, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        const char *name = scalar_as_text(item, &(numeral){""});
        model->class_names[i] = arena_format(memory, "%s", name);
        model->class_labels[i] = names ? (double)find_word(names, name) : json_number_value(item);
    }
    json_decref(list);
    return count >= 2 && count <= MAX_CLASSES;
}

static bool read_header(arena *memory, array_store *store, const char *path, saved_model *model,
                        failure *why) {
    const char *version;
    const char *inputs = nullptr;
    const char *classes = nullptr;
    if (json_unpack(store->header, "{s{ss s?s s?s}}", "__metadata__", "econtrol_format", &version,
                    "inputs", &inputs, "classes", &classes) != 0)
        return REFUSE(why, "%s is damaged, or no model of econtrol train", path);
    if (strcmp(version, "1") != 0)
        return REFUSE(why, "%s has format %.20s, and this version reads 1", path, version);
    if (!inputs)
        return REFUSE(why, "%s is of a synthetic problem, which has no rows to predict", path);
    return schema_from_text(memory, inputs, path, &model->inputs, why) &&
           ((read_classes(memory, classes, model) && find_layers(memory, store, model)) ||
            REFUSE(why, "%s is truncated or damaged: its arrays do not fit its header", path));
}

bool parse_model_file(arena *memory, const file_contents *file, saved_model *model, failure *why) {
    *model = (saved_model){};
    uint64_t length;
    memcpy(&length, file->bytes, sizeof length);
    if (file->size < sizeof length || length > file->size - sizeof length)
        return REFUSE(why, "%s is truncated, or no safetensors file", file->path);
    const char *header = file->bytes + sizeof length;
    const size_t size = file->size - sizeof length - length;
    array_store store = {json_loadb(header, length, 0, nullptr), header + length, size, size};
    const bool read = read_header(memory, &store, file->path, model, why);
    json_decref(store.header);
    return read;
}

const float *load_network(arena *memory, const saved_model *model, const table *data,
                          network *net) {
    *net = network_shape(data, model->widths, model->depth - 1, model->classes, model->biases[0]);
    float *x = NEW(memory, float, net->dim);
    for (size_t i = 0; i < net->depth; i++) {
        const layer *each = &net->layers[i];
        const char *saved = model->weights[i];
        for (size_t unit = 0; unit < each->outputs; unit++)
            for (size_t j = 0; j < each->inputs; j++, saved += sizeof(float))
                memcpy(x + each->weights_at +
                           (each->sparse ? j * each->outputs + unit : unit * each->inputs + j),
                       saved, sizeof(float));
        if (each->has_biases)
            memcpy(x + each->biases_at, model->biases[i], each->outputs * sizeof(float));
    }
    return x;
}
