#include "binding.h"

FUNCTION(server_create) {
    return handle_create(arguments, SERVER);
}

/* With a factor, it adds that multiple of the direction. */
FUNCTION(server_aggregate) {
    handle *held;
    PyObject *given[2];
    double factor = 0;
    LOAN(in);
    LOAN(out);
    if (!PyArg_ParseTuple(arguments, "O&OO|d", as_server, &held, &given[0], &given[1], &factor) ||
        !borrow_messages(given[0], &in) || !borrow_outputs(given[1], held->on_gpu, &out))
        return nullptr;
    if (PyTuple_Size(arguments) > 3)
        return none_if(
            SUCCEEDS_ON(held, ectl_server_apply(held->server, in.messages, in.count, factor,
                                                out.outputs, out.count, &error)));
    return none_if(SUCCEEDS_ON(held, ectl_server_aggregate(held->server, in.messages, in.count,
                                                           out.outputs, out.count, &error)));
}

FUNCTION(server_relay) {
    handle *held;
    PyObject *messages;
    PyObject *arrays = nullptr;
    LOAN(in);
    LOAN(marks);
    ROOM(out);
    if (!PyArg_ParseTuple(arguments, "O&O|O", as_server, &held, &messages, &arrays) ||
        !borrow_messages(messages, &in) ||
        (arrays && !borrow_inputs(arrays, held->on_gpu, &marks)) ||
        !room_open(&out, WITH_LOCK(held, ectl_server_relay_bound(held->server))))
        return nullptr;
    return bytes_if(SUCCEEDS_ON(held, ectl_server_relay(held->server, in.messages, in.count,
                                                        marks.inputs, marks.count, out.data,
                                                        out.capacity, &out.size, &error)),
                    &out);
}

FUNCTION(server_set_weights) {
    handle *held;
    const double *weights;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", as_server, &held, &weights, &size))
        return nullptr;
    if ((size_t)size != held->clients * sizeof *weights)
        return PyErr_Format(PyExc_ValueError, "there must be a weight for each of the %u clients",
                            held->clients);
    return none_if(SUCCEEDS_ON(held, ectl_server_set_weights(held->server, weights, &error)));
}

FUNCTION(server_reset_client) {
    handle *held;
    uint32_t id;
    return none_if(PyArg_ParseTuple(arguments, "O&I", as_server, &held, &id) &&
                   SUCCEEDS_ON(held, ectl_server_reset_client(held->server, id, &error)));
}

FUNCTION(server_rescale) {
    handle *held;
    double of_e;
    double of_h;
    return none_if(PyArg_ParseTuple(arguments, "O&dd", as_server, &held, &of_e, &of_h) &&
                   SUCCEEDS_ON(held, ectl_server_rescale(held->server, of_e, of_h, &error)));
}

FUNCTION(server_read) {
    handle *held;
    PyObject *array;
    LOAN(out);
    return none_if(PyArg_ParseTuple(arguments, "O&O", as_server, &held, &array) &&
                   borrow_floats(array, held->dim, held->on_gpu, &out) &&
                   SUCCEEDS_ON(held, ectl_server_read(held->server, floats_in(&out), &error)));
}

PyMethodDef server_functions[] = {ENTRY(server_create),       ENTRY(server_aggregate),
                                  ENTRY(server_relay),        ENTRY(server_set_weights),
                                  ENTRY(server_reset_client), ENTRY(server_rescale),
                                  ENTRY(server_read),         {}};
