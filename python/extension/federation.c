#include "binding.h"

/* A vector of the handle's, or nothing for None. */
static bool borrow_vector(const handle *held, PyObject *array, loan *borrowed) {
    return array == Py_None || borrow_floats(array, held->dim, false, borrowed);
}

FUNCTION(plan_federation) {
    SETTINGS(settings);
    ectl_federation plan;
    if (!PyArg_ParseTuple(arguments, "O&", as_settings, &settings) ||
        !SUCCEEDS(ectl_plan_federation(&settings, &plan, &error)))
        return nullptr;
    return Py_BuildValue("sss", plan.method, plan.compressor, plan.downlink);
}

FUNCTION(hub_create) {
    return handle_create(arguments, HUB);
}

FUNCTION(hub_publish) {
    handle *held;
    PyObject *array;
    LOAN(model);
    return none_if(PyArg_ParseTuple(arguments, "O&O", as_hub, &held, &array) &&
                   borrow_vector(held, array, &model) &&
                   SUCCEEDS_ON(held, ectl_hub_publish(held->hub, floats_in(&model), &error)));
}

FUNCTION(hub_order) {
    handle *held;
    uint32_t node;
    ROOM(order);
    bool whole;
    if (!PyArg_ParseTuple(arguments, "O&I", as_hub, &held, &node) ||
        !room_open(&order, WITH_LOCK(held, ectl_hub_order_size(held->hub, node))) ||
        !SUCCEEDS_ON(held, ectl_hub_order(held->hub, node, order.data, order.size, &whole, &error)))
        return nullptr;
    return Py_BuildValue("ON", order.object, PyBool_FromLong(whole));
}

/* Returns whether the node declined. */
FUNCTION(hub_receive) {
    handle *held;
    uint32_t node;
    BUFFER(reply);
    PyObject *array;
    LOAN(update);
    bool declined;
    if (!PyArg_ParseTuple(arguments, "O&Iy*O", as_hub, &held, &node, &reply, &array) ||
        !borrow_vector(held, array, &update) ||
        !SUCCEEDS_ON(held, ectl_hub_receive(held->hub, node, reply.buf, (size_t)reply.len,
                                            floats_in(&update), &declined, &error)))
        return nullptr;
    return PyBool_FromLong(declined);
}

FUNCTION(hub_forget) {
    handle *held;
    uint32_t node;
    return none_if(PyArg_ParseTuple(arguments, "O&I", as_hub, &held, &node) &&
                   WITH_LOCK(held, (ectl_hub_forget(held->hub, node), true)));
}

FUNCTION(hub_read) {
    handle *held;
    uint32_t node;
    PyObject *given[2];
    LOAN(model);
    LOAN(h);
    return none_if(
        PyArg_ParseTuple(arguments, "O&IOO", as_hub, &held, &node, &given[0], &given[1]) &&
        borrow_vector(held, given[0], &model) && borrow_vector(held, given[1], &h) &&
        SUCCEEDS_ON(held,
                    ectl_hub_read(held->hub, node, floats_in(&model), floats_in(&h), &error)));
}

FUNCTION(node_create) {
    return handle_create(arguments, NODE);
}

FUNCTION(node_follow) {
    handle *held;
    BUFFER(order);
    return none_if(
        PyArg_ParseTuple(arguments, "O&y*", as_node, &held, &order) &&
        SUCCEEDS_ON(held, ectl_node_follow(held->node, order.buf, (size_t)order.len, &error)));
}

FUNCTION(node_reply) {
    handle *held;
    PyObject *array;
    LOAN(update);
    ROOM(reply);
    if (!PyArg_ParseTuple(arguments, "O&O", as_node, &held, &array) ||
        !borrow_vector(held, array, &update) ||
        !room_open(&reply,
                   array == Py_None ? ECTL_RECEIPT_SIZE : ectl_node_reply_bound(held->node)))
        return nullptr;
    return bytes_if(SUCCEEDS_ON(held, ectl_node_reply(held->node, floats_in(&update), reply.data,
                                                      reply.capacity, &reply.size, &error)),
                    &reply);
}

FUNCTION(node_read) {
    handle *held;
    PyObject *given[2];
    LOAN(model);
    LOAN(h);
    return none_if(
        PyArg_ParseTuple(arguments, "O&OO", as_node, &held, &given[0], &given[1]) &&
        borrow_vector(held, given[0], &model) && borrow_vector(held, given[1], &h) &&
        SUCCEEDS_ON(held, ectl_node_read(held->node, floats_in(&model), floats_in(&h), &error)));
}

FUNCTION(decline_order) {
    BUFFER(order);
    ROOM(reply);
    return bytes_if(
        PyArg_ParseTuple(arguments, "y*", &order) && room_open(&reply, ECTL_RECEIPT_SIZE) &&
            SUCCEEDS(ectl_decline_order(order.buf, (size_t)order.len, reply.data, &error)),
        &reply);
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
                                      {}};
