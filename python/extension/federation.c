#include "binding.h"

/* A vector of the handle's, or NULL for None. Release the loan even on failure. */
static bool borrow_vector(const handle *held, PyObject *array, loan *borrowed, float **values) {
    *values = NULL;
    if (array == Py_None)
        return true;
    if (!borrow_floats(array, held->dim, false, borrowed))
        return false;
    *values = borrowed->outputs->data;
    return true;
}

FUNCTION(plan_federation) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &given))
        return NULL;
    ectl_settings settings;
    ectl_federation plan;
    ectl_error error;
    const bool planned = settings_read(given, &settings) &&
                         succeeded(ectl_plan_federation(&settings, &plan, &error), &error);
    settings_release(&settings);
    return planned ? Py_BuildValue("sss", plan.method, plan.compressor, plan.downlink) : NULL;
}

FUNCTION(hub_create) {
    return handle_create(arguments, HUB);
}

FUNCTION(hub_publish) {
    handle *held;
    PyObject *array;
    loan lent = {0};
    float *model;
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = PyArg_ParseTuple(arguments, "O&O", as_hub, &held, &array) &&
                       borrow_vector(held, array, &lent, &model);
    if (ready)
        WITH_HANDLE(held, status = ectl_hub_publish(held->hub, model, &error));
    loan_release(&lent);
    return none_if(ready && succeeded(status, &error));
}

FUNCTION(hub_order) {
    handle *held;
    uint32_t node;
    if (!PyArg_ParseTuple(arguments, "O&I", as_hub, &held, &node))
        return NULL;
    size_t size;
    WITH_HANDLE(held, size = ectl_hub_order_size(held->hub, node));
    PyObject *room = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!room)
        return NULL;
    char *bytes = PyBytes_AsString(room);
    bool whole = false;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_hub_order(held->hub, node, bytes, size, &whole, &error));
    PyObject *order = message_in(room, size, status, &error);
    return order ? Py_BuildValue("NN", order, PyBool_FromLong(whole)) : NULL;
}

/* Returns whether the node declined. */
FUNCTION(hub_receive) {
    handle *held;
    uint32_t node;
    Py_buffer reply;
    PyObject *array;
    if (!PyArg_ParseTuple(arguments, "O&Iy*O", as_hub, &held, &node, &reply, &array))
        return NULL;
    loan lent = {0};
    float *update;
    bool declined = false;
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = borrow_vector(held, array, &lent, &update);
    if (ready)
        WITH_HANDLE(held, status = ectl_hub_receive(held->hub, node, reply.buf, (size_t)reply.len,
                                                    update, &declined, &error));
    loan_release(&lent);
    PyBuffer_Release(&reply);
    return ready && succeeded(status, &error) ? PyBool_FromLong(declined) : NULL;
}

FUNCTION(hub_forget) {
    handle *held;
    uint32_t node;
    if (!PyArg_ParseTuple(arguments, "O&I", as_hub, &held, &node))
        return NULL;
    WITH_HANDLE(held, ectl_hub_forget(held->hub, node));
    Py_RETURN_NONE;
}

static PyObject *read_vectors(handle *held, uint32_t node, PyObject *for_model, PyObject *for_h) {
    loan lent[2] = {0};
    float *model;
    float *h;
    ectl_status status = ECTL_OK;
    ectl_error error;
    const bool ready = borrow_vector(held, for_model, &lent[0], &model) &&
                       borrow_vector(held, for_h, &lent[1], &h);
    if (ready)
        WITH_HANDLE(held, status = held->hub ? ectl_hub_read(held->hub, node, model, h, &error)
                                             : ectl_node_read(held->node, model, h, &error));
    loan_release(&lent[0]);
    loan_release(&lent[1]);
    return none_if(ready && succeeded(status, &error));
}

FUNCTION(hub_read) {
    handle *held;
    uint32_t node;
    PyObject *model;
    PyObject *h;
    return PyArg_ParseTuple(arguments, "O&IOO", as_hub, &held, &node, &model, &h)
               ? read_vectors(held, node, model, h)
               : NULL;
}

FUNCTION(node_read) {
    handle *held;
    PyObject *model;
    PyObject *h;
    return PyArg_ParseTuple(arguments, "O&OO", as_node, &held, &model, &h)
               ? read_vectors(held, 0, model, h)
               : NULL;
}

FUNCTION(node_create) {
    return handle_create(arguments, NODE);
}

FUNCTION(node_follow) {
    handle *held;
    Py_buffer order;
    if (!PyArg_ParseTuple(arguments, "O&y*", as_node, &held, &order))
        return NULL;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_node_follow(held->node, order.buf, (size_t)order.len, &error));
    PyBuffer_Release(&order);
    return none_if(succeeded(status, &error));
}

static PyObject *reply_with(handle *held, const float *update) {
    const size_t capacity = update ? ectl_node_reply_bound(held->node) : ECTL_RECEIPT_SIZE;
    PyObject *room = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)capacity);
    if (!room)
        return NULL;
    char *bytes = PyBytes_AsString(room);
    size_t size = 0;
    ectl_status status;
    ectl_error error;
    WITH_HANDLE(held, status = ectl_node_reply(held->node, update, bytes, capacity, &size, &error));
    return message_in(room, size, status, &error);
}

FUNCTION(node_reply) {
    handle *held;
    PyObject *array;
    loan lent = {0};
    float *update;
    const bool ready = PyArg_ParseTuple(arguments, "O&O", as_node, &held, &array) &&
                       borrow_vector(held, array, &lent, &update);
    PyObject *reply = ready ? reply_with(held, update) : NULL;
    loan_release(&lent);
    return reply;
}

FUNCTION(decline_order) {
    Py_buffer order;
    if (!PyArg_ParseTuple(arguments, "y*", &order))
        return NULL;
    char reply[ECTL_RECEIPT_SIZE];
    ectl_error error;
    const ectl_status status = ectl_decline_order(order.buf, (size_t)order.len, reply, &error);
    PyBuffer_Release(&order);
    return succeeded(status, &error) ? PyBytes_FromStringAndSize(reply, sizeof reply) : NULL;
}

PyMethodDef federation_functions[] = {ENTRY(plan_federation),
                                      ENTRY(hub_create),
                                      ENTRY(hub_publish),
                                      ENTRY(hub_order),
                                      ENTRY(hub_receive),
                                      ENTRY(hub_forget),
                                      ENTRY(hub_read),
                                      ENTRY(node_create),
                                      ENTRY(node_follow),
                                      ENTRY(node_reply),
                                      ENTRY(node_read),
                                      ENTRY(decline_order),
                                      {0}};
