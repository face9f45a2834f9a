/* Messages on their own, and descriptions. Tuples follow the order of the fields in Python. */
#include "binding.h"

/* The round has counted, so without memory for a copy the room itself is cut short. */
static PyObject *first_bytes(PyObject *room, Py_ssize_t size) {
    char *bytes = PyBytes_AsString(room);
    PyObject *copy = size < PyBytes_Size(room) ? PyBytes_FromStringAndSize(bytes, size) : NULL;
    if (copy)
        return copy;
    PyErr_Clear();
    bytes[size] = '\0';
    Py_SET_SIZE((PyVarObject *)room, size);
    return Py_NewRef(room);
}

PyObject *message_in(PyObject *room, size_t size, ectl_status status, const ectl_error *error) {
    PyObject *message = succeeded(status, error) ? first_bytes(room, (Py_ssize_t)size) : NULL;
    Py_DECREF(room);
    return message;
}

FUNCTION(message_inspect) {
    Py_buffer message;
    if (!PyArg_ParseTuple(arguments, "y*", &message))
        return NULL;
    ectl_message_info info;
    ectl_error error;
    const ectl_status status =
        ectl_message_inspect(message.buf, (size_t)message.len, &info, &error);
    PyBuffer_Release(&message);
    return succeeded(status, &error)
               ? Py_BuildValue("IKKKn", info.client, info.round, info.dim, info.entries, info.size)
               : NULL;
}

FUNCTION(message_decode) {
    Py_buffer message;
    PyObject *array;
    uint64_t dim;
    if (!PyArg_ParseTuple(arguments, "y*KO", &message, &dim, &array))
        return NULL;
    loan values = {0};
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = borrow_floats(array, dim, false, &values);
    if (ready)
        WITHOUT_GIL(status = ectl_message_decode(message.buf, (size_t)message.len, 0, dim,
                                                 values.outputs->data, &error));
    loan_release(&values);
    PyBuffer_Release(&message);
    return none_if(ready && succeeded(status, &error));
}

/* With a server, on its device. */
FUNCTION(message_add) {
    Py_buffer message;
    PyObject *arrays;
    double factor;
    handle *held = NULL;
    if (!PyArg_ParseTuple(arguments, "y*Od|O&", &message, &arrays, &factor, as_server, &held))
        return NULL;
    loan out;
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = borrow_outputs(arrays, held && held->on_gpu, &out);
    const size_t size = (size_t)message.len;
    if (ready && held)
        WITH_HANDLE(held, status = ectl_server_add_message(held->server, message.buf, size, factor,
                                                           out.outputs, out.count, &error));
    else if (ready)
        WITHOUT_GIL(
            status = ectl_message_add(message.buf, size, factor, out.outputs, out.count, &error));
    loan_release(&out);
    PyBuffer_Release(&message);
    return none_if(ready && succeeded(status, &error));
}

FUNCTION(describe) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &given))
        return NULL;
    ectl_settings settings;
    ectl_description d;
    ectl_error error;
    const bool described =
        settings_read(given, &settings) && succeeded(ectl_describe(&settings, &d, &error), &error);
    settings_release(&settings);
    return described
               ? Py_BuildValue("ssKnddddINNNNNNs", d.method, d.compressor, d.dim, d.message_bytes,
                               d.scale, d.delta, d.eta, d.beta, d.parts,
                               PyBool_FromLong(d.starts_at_gradient),
                               PyBool_FromLong(d.keeps_error), PyBool_FromLong(d.keeps_estimator),
                               PyBool_FromLong(d.factors_matrices), PyBool_FromLong(d.gossips),
                               PyBool_FromLong(d.starts_at_optimum), d.isa)
               : NULL;
}

FUNCTION(plan_exchange) {
    PyObject *given;
    uint32_t clients;
    uint32_t ranks;
    if (!PyArg_ParseTuple(arguments, "O!II", &PyTuple_Type, &given, &clients, &ranks))
        return NULL;
    ectl_settings settings;
    ectl_exchange plan;
    ectl_error error;
    const bool planned =
        settings_read(given, &settings) &&
        succeeded(ectl_plan_exchange(&settings, clients, ranks, &plan, &error), &error);
    settings_release(&settings);
    if (!planned)
        return NULL;
    uint32_t owners[ECTL_MAX_SLICES];
    for (uint32_t i = 0; i < plan.slices; i++)
        owners[i] = ectl_owner(i, plan.slices, ranks);
    return Py_BuildValue("zIy#", *plan.downlink ? plan.downlink : NULL, plan.slices, owners,
                         (Py_ssize_t)(plan.sharded ? plan.slices * sizeof *owners : 0));
}

/* An item of the methods or the compressors, or None past the last. */
FUNCTION(catalogue_item) {
    int of_methods;
    unsigned index;
    if (!PyArg_ParseTuple(arguments, "pI", &of_methods, &index))
        return NULL;
    const ectl_item *item = (of_methods ? ectl_method : ectl_compressor)(index);
    return item ? Py_BuildValue("ss", item->example, item->summary) : Py_NewRef(Py_None);
}

PyMethodDef message_functions[] = {ENTRY(message_inspect),
                                   ENTRY(message_decode),
                                   ENTRY(message_add),
                                   ENTRY(describe),
                                   ENTRY(plan_exchange),
                                   ENTRY(catalogue_item),
                                   {0}};
