#include "binding.h"

#include <sys/mman.h>

constexpr int HUGE_PAGE = 2 << 20;

bool room_open(room *made, size_t capacity) {
    PyObject *object = PyBytes_FromStringAndSize(nullptr, (Py_ssize_t)capacity);
    if (!object)
        return false;
    *made = (room){object, PyBytes_AsString(object), capacity, capacity};
#ifdef MADV_HUGEPAGE
    /* Saving a large state would otherwise spend most of its time on page faults. */
    const size_t skipped = -(uintptr_t)made->data % HUGE_PAGE;
    if (capacity >= skipped + HUGE_PAGE)
        madvise(made->data + skipped, (capacity - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return true;
}

void room_release(room *made) {
    Py_XDECREF(made->object);
}

/* The round has counted, so without memory for a copy the room itself is cut short. */
PyObject *bytes_if(bool done, const room *filled) {
    if (!done)
        return nullptr;
    const Py_ssize_t size = (Py_ssize_t)filled->size;
    PyObject *copy =
        filled->size < filled->capacity ? PyBytes_FromStringAndSize(filled->data, size) : nullptr;
    if (copy)
        return copy;
    PyErr_Clear();
    filled->data[size] = '\0';
    Py_SET_SIZE((PyVarObject *)filled->object, size);
    return Py_NewRef(filled->object);
}
