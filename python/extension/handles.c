/* What clients, servers, hubs and nodes have in common. */
#include "binding.h"

static const char CAPSULE[] = "econtrol.handle";

static void release(handle held) {
    ectl_client_destroy(held.client);
    ectl_server_destroy(held.server);
    ectl_hub_destroy(held.hub);
    ectl_node_destroy(held.node);
    if (held.lock)
        PyThread_free_lock(held.lock);
}

static void destroy(PyObject *capsule) {
    handle *held = PyCapsule_GetPointer(capsule, CAPSULE);
    release(*held);
    PyMem_Free(held);
}

/* It takes over what the handle holds. */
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

static ectl_status create(handle *made, const ectl_settings *settings, uint64_t number,
                          ectl_error *error) {
    switch (made->kind) {
    case CLIENT:
        return ectl_client_create(settings, (uint32_t)number, &made->client, error);
    case SERVER:
        made->clients = (uint32_t)number;
        return ectl_server_create(settings, made->clients, &made->server, error);
    case HUB:
        return ectl_hub_create(settings, number, &made->hub, error);
    default:
        return ectl_node_create(settings, &made->node, error);
    }
}

PyObject *handle_create(PyObject *arguments, handle_kind kind) {
    PyObject *given;
    uint64_t number = 0;
    if (!PyArg_ParseTuple(arguments, "O!|K", &PyTuple_Type, &given, &number))
        return NULL;
    ectl_settings settings;
    ectl_description described;
    ectl_error error;
    handle made = {.kind = kind};
    const bool created = settings_read(given, &settings) &&
                         succeeded(ectl_describe(&settings, &described, &error), &error) &&
                         succeeded(create(&made, &settings, number, &error), &error);
    settings_release(&settings);
    if (!created)
        return NULL;
    made.dim = described.dim;
    made.on_gpu = settings.device != NULL;
    return wrap(made);
}

/* `kinds` has a bit for each that will do. */
static int as_kind(PyObject *capsule, handle **found, unsigned kinds) {
    *found = PyCapsule_GetPointer(capsule, CAPSULE);
    if (*found && !(kinds >> (*found)->kind & 1))
        PyErr_SetString(PyExc_TypeError, "the handle is of the wrong kind");
    return !PyErr_Occurred();
}

int as_client(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << CLIENT);
}

int as_server(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << SERVER);
}

int as_hub(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << HUB);
}

int as_node(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << NODE);
}

static int as_streamed(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << CLIENT | 1 << SERVER);
}

static int as_saved(PyObject *capsule, void *found) {
    return as_kind(capsule, found, 1 << CLIENT | 1 << SERVER | 1 << NODE);
}

FUNCTION(use_stream) {
    handle *held;
    PyObject *number;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_streamed, &held, &PyLong_Type, &number))
        return NULL;
    void *stream = PyLong_AsVoidPtr(number);
    WITH_HANDLE(held, held->client ? ectl_client_use_stream(held->client, stream)
                                   : ectl_server_use_stream(held->server, stream));
    return none_if(!PyErr_Occurred());
}

FUNCTION(state_export) {
    handle *held;
    if (!PyArg_ParseTuple(arguments, "O&", as_saved, &held))
        return NULL;
    size_t size;
    WITH_HANDLE(held, size = held->client   ? ectl_client_state_size(held->client)
                             : held->server ? ectl_server_state_size(held->server)
                                            : ectl_node_state_size(held->node));
    PyObject *state = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!state)
        return NULL;
    char *bytes = PyBytes_AsString(state);
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = held->client ? ectl_client_export(held->client, bytes, size, &error)
                               : held->server
                                   ? ectl_server_export(held->server, bytes, size, &error)
                                   : ectl_node_export(held->node, bytes, size, &error));
    if (!succeeded(status, &error))
        Py_CLEAR(state);
    return state;
}

FUNCTION(state_import) {
    handle *held;
    Py_buffer state;
    if (!PyArg_ParseTuple(arguments, "O&y*", as_saved, &held, &state))
        return NULL;
    ectl_status status;
    ectl_error error;
    const size_t size = (size_t)state.len;
    WITH_HANDLE(held,
                status = held->client   ? ectl_client_import(held->client, state.buf, size, &error)
                         : held->server ? ectl_server_import(held->server, state.buf, size, &error)
                                        : ectl_node_import(held->node, state.buf, size, &error));
    PyBuffer_Release(&state);
    return none_if(succeeded(status, &error));
}

PyMethodDef handle_functions[] = {ENTRY(use_stream), ENTRY(state_export), ENTRY(state_import), {0}};
