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

bool settings_read(PyObject *given, ectl_settings *settings) {
    ectl_settings *s = settings;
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
    return read_arrays(arrays, settings);
}

void settings_release(ectl_settings *settings) {
    PyMem_Free((void *)settings->arrays);
}
