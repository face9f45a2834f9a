#include "method/settings_hash.h"

/* FNV-1a. */
static uint32_t hash_bytes(uint32_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619U;
    return hash;
}

static uint32_t hash_text(uint32_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

static uint32_t hash_number(uint32_t hash, uint64_t number) {
    return hash_bytes(hash, &number, sizeof number);
}

uint32_t ectl_settings_hash(const ectl_setup *setup, const ectl_settings *settings) {
    uint32_t hash = hash_text(2166136261U, setup->preset->item.name);
    hash = hash_text(hash, setup->tuning.spec.text);
    hash = hash_number(hash, setup->dim);
    hash = hash_number(hash, setup->resync_period);
    hash = hash_number(hash, setup->starts_at_gradient);
    hash = hash_number(hash, setup->warmup);
    hash = hash_number(hash, setup->parts);
    if (setup->slicing.slices > 1)
        hash = hash_number(hash_number(hash, setup->slicing.slices), setup->slicing.slice);
    if (setup->slicing.slices > 1 && setup->slicing.run.end > 0)
        hash = hash_number(hash, setup->slicing.run.begin);
    for (size_t i = 0; i < settings->array_count; i++) {
        const ectl_array *array = &settings->arrays[i];
        hash = hash_number(hash_text(hash, array->name), array->axes);
        for (size_t axis = 0; axis < array->axes; axis++)
            hash = hash_number(hash, array->shape[axis]);
    }
    return hash;
}
