#include "binding.h"

FUNCTION(server_create) {
    return handle_create(arguments, SERVER);
}

/* With a factor, it adds that multiple of the direction. */
FUNCTION(server_aggregate) {
    handle *held;
    PyObject *given[2];
    double factor = 0;
    if (!PyArg_ParseTuple(arguments, "O&OO|d", as_server, &held, &given[0], &given[1], &factor))
        return NULL;
    const bool adds = PyTuple_Size(arguments) > 3;
    loan in;
    loan out = {0};
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready =
        borrow_messages(given[0], &in) && borrow_outputs(given[1], held->on_gpu, &out);
    if (ready)
        WITH_HANDLE(held, status = adds ? ectl_server_apply(held->server, in.messages, in.count,
                                                            factor, out.outputs, out.count, &error)
                                        : ectl_server_aggregate(held->server, in.messages, in.count,
                                                                out.outputs, out.count, &error));
    loan_release(&in);
    loan_release(&out);
    return none_if(ready && succeeded(status, &error));
}

static PyObject *relay(handle *held, const loan *in, const loan *marks) {
    size_t bound;
    WITH_HANDLE(held, bound = ectl_server_relay_bound(held->server));
    PyObject *room = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)bound);
    if (!room)
        return NULL;
    char *bytes = PyBytes_AsString(room);
    size_t size = 0;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held,
                status = ectl_server_relay(held->server, in->messages, in->count, marks->inputs,
                                           marks->count, bytes, bound, &size, &error));
    return message_in(room, size, status, &error);
}

FUNCTION(server_relay) {
    handle *held;
    PyObject *messages;
    PyObject *arrays = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O|O", as_server, &held, &messages, &arrays))
        return NULL;
    loan in;
    loan marks = {0};
    const bool ready =
        borrow_messages(messages, &in) && (!arrays || borrow_inputs(arrays, held->on_gpu, &marks));
    PyObject *message = ready ? relay(held, &in, &marks) : NULL;
    loan_release(&in);
    loan_release(&marks);
    return message;
}

FUNCTION(server_set_weights) {
    handle *held;
    const double *weights;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", as_server, &held, &weights, &size))
        return NULL;
    if ((size_t)size != held->clients * sizeof *weights)
        return PyErr_Format(PyExc_ValueError, "there must be a weight for each of the %u clients",
                            held->clients);
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_server_set_weights(held->server, weights, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(server_reset_client) {
    handle *held;
    uint32_t id;
    if (!PyArg_ParseTuple(arguments, "O&I", as_server, &held, &id))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_server_reset_client(held->server, id, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(server_rescale) {
    handle *held;
    double of_e;
    double of_h;
    if (!PyArg_ParseTuple(arguments, "O&dd", as_server, &held, &of_e, &of_h))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_server_rescale(held->server, of_e, of_h, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(server_read) {
    handle *held;
    PyObject *array;
    loan out = {0};
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = PyArg_ParseTuple(arguments, "O&O", as_server, &held, &array) &&
                       borrow_floats(array, held->dim, held->on_gpu, &out);
    if (ready)
        WITH_HANDLE(held, status = ectl_server_read(held->server, out.outputs->data, &error));
    loan_release(&out);
    return none_if(ready && succeeded(status, &error));
}

PyMethodDef server_functions[] = {ENTRY(server_create),       ENTRY(server_aggregate),
                                  ENTRY(server_relay),        ENTRY(server_set_weights),
                                  ENTRY(server_reset_client), ENTRY(server_rescale),
                                  ENTRY(server_read),         {0}};
