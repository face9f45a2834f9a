/* What clients and servers have in common. */
#include "binding.h"

static const char CAPSULE[] = "econtrol.handle";

static void release(handle held) {
    ectl_client_destroy(held.client);
    ectl_server_destroy(held.server);
    if (held.lock)
        PyThread_free_lock(held.lock);
}

static void destroy(PyObject *capsule) {
    handle *held = PyCapsule_GetPointer(capsule, CAPSULE);
    release(*held);
    PyMem_Free(held);
}

/* It takes over the client or the server. */
static PyObject *wrap(handle made) {
    made.lock = PyThread_allocate_lock();
    handle *held = made.lock ? PyMem_Malloc(sizeof *held) : NULL;
    PyObject *capsule = held ? PyCapsule_New(held, CAPSULE, destroy) : PyErr_NoMemory();
    if (held && capsule) {
        *held = made;
        return capsule;
    }
    release(made);
    PyMem_Free(held);
    return NULL;
}

PyObject *handle_create(PyObject *arguments, bool client) {
    PyObject *given;
    uint32_t number;
    if (!PyArg_ParseTuple(arguments, "O!I", &PyTuple_Type, &given, &number))
        return NULL;
    ectl_settings settings;
    ectl_description described;
    ectl_error error;
    handle made = {.clients = client ? 0 : number};
    const bool created =
        settings_read(given, &settings) &&
        succeeded(ectl_describe(&settings, &described, &error), &error) &&
        succeeded(client ? ectl_client_create(&settings, number, &made.client, &error)
                         : ectl_server_create(&settings, number, &made.server, &error),
                  &error);
    settings_release(&settings);
    if (!created)
        return NULL;
    made.dim = described.dim;
    made.on_gpu = settings.device != NULL;
    return wrap(made);
}

static int as_handle(PyObject *capsule, void *found) {
    *(handle **)found = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(handle **)found != NULL;
}

static int as_kind(PyObject *capsule, handle **found, bool client) {
    if (as_handle(capsule, found) && ((*found)->client != NULL) != client)
        PyErr_SetString(PyExc_TypeError, "a client and a server were mixed up");
    return !PyErr_Occurred();
}

int as_client(PyObject *capsule, void *found) {
    return as_kind(capsule, found, true);
}

int as_server(PyObject *capsule, void *found) {
    return as_kind(capsule, found, false);
}

FUNCTION(use_stream) {
    handle *held;
    PyObject *number;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_handle, &held, &PyLong_Type, &number))
        return NULL;
    void *stream = PyLong_AsVoidPtr(number);
    WITH_HANDLE(held, held->client ? ectl_client_use_stream(held->client, stream)
                                   : ectl_server_use_stream(held->server, stream));
    return none_if(!PyErr_Occurred());
}

FUNCTION(state_export) {
    handle *held;
    if (!PyArg_ParseTuple(arguments, "O&", as_handle, &held))
        return NULL;
    size_t size;
    WITH_HANDLE(held, size = held->client ? ectl_client_state_size(held->client)
                                          : ectl_server_state_size(held->server));
    PyObject *state = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!state)
        return NULL;
    char *bytes = PyBytes_AsString(state);
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = held->client
                                   ? ectl_client_export(held->client, bytes, size, &error)
                                   : ectl_server_export(held->server, bytes, size, &error));
    if (!succeeded(status, &error))
        Py_CLEAR(state);
    return state;
}

FUNCTION(state_import) {
    handle *held;
    Py_buffer state;
    if (!PyArg_ParseTuple(arguments, "O&y*", as_handle, &held, &state))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = held->client ? ectl_client_import(held->client, state.buf,
                                                                 (size_t)state.len, &error)
                                            : ectl_server_import(held->server, state.buf,
                                                                 (size_t)state.len, &error));
    PyBuffer_Release(&state);
    return none_if(succeeded(status, &error));
}

PyMethodDef handle_functions[] = {ENTRY(use_stream), ENTRY(state_export), ENTRY(state_import), {0}};
