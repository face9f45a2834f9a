#include "binding.h"

FUNCTION(client_create) {
    return handle_create(arguments, CLIENT);
}

static size_t bound_of(handle *held) {
    return WITH_LOCK(held, ectl_client_message_bound(held->client));
}

static bool encode(handle *held, const loan *gradient, room *message) {
    return SUCCEEDS_ON(held, ectl_client_encode(held->client, gradient->inputs, gradient->count,
                                                message->data, message->capacity, &message->size,
                                                &error));
}

/* Returns the message or, if it is written into a buffer, its size. */
FUNCTION(client_encode) {
    handle *held;
    PyObject *arrays;
    BUFFER(into);
    LOAN(gradient);
    if (!PyArg_ParseTuple(arguments, "O&O|w*", as_client, &held, &arrays, &into) ||
        !borrow_inputs(arrays, held->on_gpu, &gradient))
        return nullptr;
    room given = {.data = into.buf, .capacity = (size_t)into.len};
    if (into.obj)
        return encode(held, &gradient, &given) ? PyLong_FromSize_t(given.size) : nullptr;
    ROOM(message);
    return bytes_if(room_open(&message, bound_of(held)) && encode(held, &gradient, &message),
                    &message);
}

FUNCTION(client_message_bound) {
    handle *held;
    return PyArg_ParseTuple(arguments, "O&", as_client, &held) ? PyLong_FromSize_t(bound_of(held))
                                                               : nullptr;
}

static ectl_status close_round(ectl_client *client, bool arrived, ectl_error *error) {
    if (!arrived)
        return ectl_client_rollback(client, error);
    ectl_client_confirm(client);
    return ECTL_OK;
}

FUNCTION(client_close_round) {
    handle *held;
    int arrived;
    return none_if(PyArg_ParseTuple(arguments, "O&p", as_client, &held, &arrived) &&
                   SUCCEEDS_ON(held, close_round(held->client, arrived, &error)));
}

FUNCTION(client_retune) {
    handle *held;
    const char *compressor;
    double eta;
    double beta;
    return none_if(
        PyArg_ParseTuple(arguments, "O&zdd", as_client, &held, &compressor, &eta, &beta) &&
        SUCCEEDS_ON(held, ectl_client_retune(held->client, compressor, eta, beta, &error)));
}

FUNCTION(client_rescale) {
    handle *held;
    double of_e;
    double of_h;
    return none_if(PyArg_ParseTuple(arguments, "O&dd", as_client, &held, &of_e, &of_h) &&
                   SUCCEEDS_ON(held, ectl_client_rescale(held->client, of_e, of_h, &error)));
}

FUNCTION(client_round) {
    handle *held;
    if (!PyArg_ParseTuple(arguments, "O&", as_client, &held))
        return nullptr;
    return PyLong_FromUnsignedLongLong(WITH_LOCK(held, ectl_client_round(held->client)));
}

FUNCTION(client_read) {
    handle *held;
    int estimator;
    PyObject *array;
    LOAN(out);
    return none_if(
        PyArg_ParseTuple(arguments, "O&pO", as_client, &held, &estimator, &array) &&
        borrow_floats(array, held->dim, held->on_gpu, &out) &&
        SUCCEEDS_ON(held, ectl_client_read(held->client, estimator ? nullptr : floats_in(&out),
                                           estimator ? floats_in(&out) : nullptr, &error)));
}

PyMethodDef client_functions[] = {
    ENTRY(client_create),      ENTRY(client_encode), ENTRY(client_message_bound),
    ENTRY(client_close_round), ENTRY(client_retune), ENTRY(client_rescale),
    ENTRY(client_round),       ENTRY(client_read),   {}};
