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
    handle *held = made.lock ? PyMem_Malloc(sizeof *held) : nullptr;
    PyObject *capsule = held ? PyCapsule_New(held, CAPSULE, destroy) : PyErr_NoMemory();
    if (held && capsule) {
        *held = made;
        return capsule;
    }
    release(made);
    PyMem_Free(held);
    return nullptr;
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
    SETTINGS(settings);
    uint64_t number = 0;
    ectl_description described;
    handle made = {.kind = kind};
    if (!PyArg_ParseTuple(arguments, "O&|K", as_settings, &settings, &number) ||
        !SUCCEEDS(ectl_describe(&settings, &described, &error)) ||
        !SUCCEEDS(create(&made, &settings, number, &error)))
        return nullptr;
    made.dim = described.dim;
    made.on_gpu = settings.device != nullptr;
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

static bool switch_stream(const handle *held, void *stream) {
    if (held->client)
        ectl_client_use_stream(held->client, stream);
    else
        ectl_server_use_stream(held->server, stream);
    return true;
}

FUNCTION(use_stream) {
    handle *held;
    PyObject *number;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_streamed, &held, &PyLong_Type, &number))
        return nullptr;
    void *stream = PyLong_AsVoidPtr(number);
    return none_if(!PyErr_Occurred() && WITH_LOCK(held, switch_stream(held, stream)));
}

/* Calls ectl_client_VERB, or the server's or the node's. */
#define OF_SAVED(held, verb, ...)                                                                  \
    ((held)->client   ? ectl_client_##verb((held)->client __VA_OPT__(, ) __VA_ARGS__)              \
     : (held)->server ? ectl_server_##verb((held)->server __VA_OPT__(, ) __VA_ARGS__)              \
                      : ectl_node_##verb((held)->node __VA_OPT__(, ) __VA_ARGS__))

static size_t size_of_state(handle *held) {
    return WITH_LOCK(held, OF_SAVED(held, state_size));
}

FUNCTION(state_size) {
    handle *held;
    return PyArg_ParseTuple(arguments, "O&", as_saved, &held)
               ? PyLong_FromSize_t(size_of_state(held))
               : nullptr;
}

FUNCTION(state_export) {
    handle *held;
    ROOM(state);
    return bytes_if(PyArg_ParseTuple(arguments, "O&", as_saved, &held) &&
                        room_open(&state, size_of_state(held)) &&
                        SUCCEEDS_ON(held, OF_SAVED(held, export, state.data, state.size, &error)),
                    &state);
}

FUNCTION(state_import) {
    handle *held;
    BUFFER(state);
    return none_if(PyArg_ParseTuple(arguments, "O&y*", as_saved, &held, &state) &&
                   SUCCEEDS_ON(held, OF_SAVED(held, import, state.buf, (size_t)state.len, &error)));
}

PyMethodDef handle_functions[] = {
    ENTRY(use_stream), ENTRY(state_size), ENTRY(state_export), ENTRY(state_import), {}};
