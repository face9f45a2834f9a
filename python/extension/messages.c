/* Messages on their own. Tuples follow the order of the fields in Python. */
#include "binding.h"

FUNCTION(message_inspect) {
    BUFFER(message);
    ectl_message_info info;
    if (!PyArg_ParseTuple(arguments, "y*", &message) ||
        !SUCCEEDS(ectl_message_inspect(message.buf, (size_t)message.len, &info, &error)))
        return nullptr;
    return Py_BuildValue("IKKKn", info.client, info.round, info.dim, info.entries, info.size);
}

FUNCTION(message_decode) {
    BUFFER(message);
    PyObject *array;
    uint64_t dim;
    LOAN(out);
    return none_if(PyArg_ParseTuple(arguments, "y*KO", &message, &dim, &array) &&
                   borrow_floats(array, dim, false, &out) &&
                   SUCCEEDS(WITHOUT_GIL(ectl_message_decode(message.buf, (size_t)message.len, 0,
                                                            dim, floats_in(&out), &error))));
}

/* With a server, on its device. */
FUNCTION(message_add) {
    BUFFER(message);
    PyObject *arrays;
    double factor;
    handle *held = nullptr;
    LOAN(out);
    if (!PyArg_ParseTuple(arguments, "y*Od|O&", &message, &arrays, &factor, as_server, &held) ||
        !borrow_outputs(arrays, held && held->on_gpu, &out))
        return nullptr;
    const size_t size = (size_t)message.len;
    if (held)
        return none_if(
            SUCCEEDS_ON(held, ectl_server_add_message(held->server, message.buf, size, factor,
                                                      out.outputs, out.count, &error)));
    return none_if(SUCCEEDS(
        WITHOUT_GIL(ectl_message_add(message.buf, size, factor, out.outputs, out.count, &error))));
}

PyMethodDef message_functions[] = {
    ENTRY(message_inspect), ENTRY(message_decode), ENTRY(message_add), {}};
