#include "binding.h"

FUNCTION(client_create) {
    return handle_create(arguments, CLIENT);
}

static size_t bound_of(handle *held) {
    size_t bound;
    WITH_HANDLE(held, bound = ectl_client_message_bound(held->client));
    return bound;
}

/* Returns the message or, if it is written into a buffer, its size. */
static PyObject *encode(handle *held, const loan *gradient, const Py_buffer *into) {
    const size_t capacity = into->obj ? (size_t)into->len : bound_of(held);
    PyObject *room = into->obj ? NULL : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)capacity);
    if (!room && !into->obj)
        return NULL;
    void *bytes = room ? PyBytes_AsString(room) : into->buf;
    size_t size = 0;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_client_encode(held->client, gradient->inputs, gradient->count,
                                                  bytes, capacity, &size, &error));
    return room                        ? message_in(room, size, status, &error)
           : succeeded(status, &error) ? PyLong_FromSize_t(size)
                                       : NULL;
}

FUNCTION(client_encode) {
    handle *held;
    PyObject *arrays;
    Py_buffer into = {0};
    if (!PyArg_ParseTuple(arguments, "O&O|w*", as_client, &held, &arrays, &into))
        return NULL;
    loan gradient;
    PyObject *result =
        borrow_inputs(arrays, held->on_gpu, &gradient) ? encode(held, &gradient, &into) : NULL;
    loan_release(&gradient);
    PyBuffer_Release(&into);
    return result;
}

FUNCTION(client_message_bound) {
    handle *held;
    return PyArg_ParseTuple(arguments, "O&", as_client, &held) ? PyLong_FromSize_t(bound_of(held))
                                                               : NULL;
}

FUNCTION(client_close_round) {
    handle *held;
    int arrived;
    if (!PyArg_ParseTuple(arguments, "O&p", as_client, &held, &arrived))
        return NULL;
    ectl_status status = ECTL_OK;
    ectl_error error;
    if (arrived)
        WITH_HANDLE(held, ectl_client_confirm(held->client));
    else
        WITH_HANDLE(held, status = ectl_client_rollback(held->client, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(client_retune) {
    handle *held;
    const char *compressor;
    double eta;
    double beta;
    if (!PyArg_ParseTuple(arguments, "O&zdd", as_client, &held, &compressor, &eta, &beta))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_client_retune(held->client, compressor, eta, beta, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(client_rescale) {
    handle *held;
    double of_e;
    double of_h;
    if (!PyArg_ParseTuple(arguments, "O&dd", as_client, &held, &of_e, &of_h))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_client_rescale(held->client, of_e, of_h, &error));
    return none_if(succeeded(status, &error));
}

FUNCTION(client_round) {
    handle *held;
    if (!PyArg_ParseTuple(arguments, "O&", as_client, &held))
        return NULL;
    uint64_t round;
    WITH_HANDLE(held, round = ectl_client_round(held->client));
    return PyLong_FromUnsignedLongLong(round);
}

FUNCTION(client_read) {
    handle *held;
    int estimator;
    PyObject *array;
    loan out = {0};
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = PyArg_ParseTuple(arguments, "O&pO", as_client, &held, &estimator, &array) &&
                       borrow_floats(array, held->dim, held->on_gpu, &out);
    if (ready)
        WITH_HANDLE(held,
                    status = ectl_client_read(held->client, estimator ? NULL : out.outputs->data,
                                              estimator ? out.outputs->data : NULL, &error));
    loan_release(&out);
    return none_if(ready && succeeded(status, &error));
}

PyMethodDef client_functions[] = {
    ENTRY(client_create),      ENTRY(client_encode), ENTRY(client_message_bound),
    ENTRY(client_close_round), ENTRY(client_retune), ENTRY(client_rescale),
    ENTRY(client_round),       ENTRY(client_read),   {0}};
