/* Settings, and what they come to. Tuples follow the order of the fields in Python. */
#include "binding.h"

/* Each item is a name, and the shape as the bytes of its 64-bit lengths. */
static bool read_arrays(PyObject *items, ectl_settings *settings) {
    const Py_ssize_t count = PyTuple_Size(items);
    if (count <= 0)
        return count == 0;
    ectl_array *arrays = PyMem_Calloc((size_t)count, sizeof *arrays);
    settings->arrays = arrays;
    settings->array_count = (size_t)count;
    if (!arrays)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t size;
        if (!PyArg_ParseTuple(PyTuple_GetItem(items, i), "sy#", &arrays[i].name, &arrays[i].shape,
                              &size))
            return false;
        arrays[i].axes = (size_t)size / sizeof(uint64_t);
    }
    return true;
}

int as_settings(PyObject *given, void *found) {
    ectl_settings *s = found;
    *s = ectl_default_settings();
    PyObject *arrays;
    int start;
    int switches[6];
    if (!PyArg_ParseTuple(given, "zzKOddIiKIKIzzppppppIIz", &s->method, &s->compressor, &s->dim,
                          &arrays, &s->eta, &s->beta, &s->resync_period, &start, &s->warmup,
                          &s->repeats, &s->seed, &s->threads, &s->isa, &s->device, &switches[0],
                          &switches[1], &switches[2], &switches[3], &switches[4], &switches[5],
                          &s->slices, &s->slice, &s->downlink))
        return false;
    s->start = (ectl_start)start;
    s->rollback = switches[0];
    s->keep_client_estimators = switches[1];
    s->error_outside = switches[2];
    s->receiver = switches[3];
    s->sampled = switches[4];
    s->generous = switches[5];
    return read_arrays(arrays, s);
}

void settings_release(ectl_settings *settings) {
    PyMem_Free((void *)settings->arrays);
}

FUNCTION(describe) {
    SETTINGS(settings);
    ectl_description d;
    if (!PyArg_ParseTuple(arguments, "O&", as_settings, &settings) ||
        !SUCCEEDS(ectl_describe(&settings, &d, &error)))
        return nullptr;
    return Py_BuildValue("ssKnddddINNNNNNs", d.method, d.compressor, d.dim, d.message_bytes,
                         d.scale, d.delta, d.eta, d.beta, d.parts,
                         PyBool_FromLong(d.starts_at_gradient), PyBool_FromLong(d.keeps_error),
                         PyBool_FromLong(d.keeps_estimator), PyBool_FromLong(d.factors_matrices),
                         PyBool_FromLong(d.gossips), PyBool_FromLong(d.starts_at_optimum), d.isa);
}

FUNCTION(plan_exchange) {
    SETTINGS(settings);
    uint32_t clients;
    uint32_t ranks;
    ectl_exchange plan;
    if (!PyArg_ParseTuple(arguments, "O&II", as_settings, &settings, &clients, &ranks) ||
        !SUCCEEDS(ectl_plan_exchange(&settings, clients, ranks, &plan, &error)))
        return nullptr;
    uint32_t owners[ECTL_MAX_SLICES];
    for (uint32_t i = 0; i < plan.slices; i++)
        owners[i] = ectl_owner(i, plan.slices, ranks);
    return Py_BuildValue("zIy#", *plan.downlink ? plan.downlink : nullptr, plan.slices, owners,
                         (Py_ssize_t)(plan.sharded ? plan.slices * sizeof *owners : 0));
}

/* An item of the methods or the compressors, or None past the last. */
FUNCTION(catalogue_item) {
    int of_methods;
    unsigned index;
    if (!PyArg_ParseTuple(arguments, "pI", &of_methods, &index))
        return nullptr;
    const ectl_item *item = (of_methods ? ectl_method : ectl_compressor)(index);
    return item ? Py_BuildValue("ss", item->example, item->summary) : Py_NewRef(Py_None);
}

PyMethodDef settings_functions[] = {
    ENTRY(describe), ENTRY(plan_exchange), ENTRY(catalogue_item), {}};
