/* Python's arrays as the library's, without a copy. */
#include "binding.h"

#include <string.h>

/* The start of DLPack's DLManagedTensor, which a capsule named "dltensor" holds. */
typedef struct {
    char *data;
    int32_t device_type;
    int32_t device_id;
    int32_t axes;
    uint8_t type_code;
    uint8_t bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in entries; NULL if it is contiguous */
    uint64_t byte_offset;
} dlpack_tensor;

constexpr int DLPACK_CPU = 1;
constexpr int DLPACK_CUDA = 2;
constexpr int DLPACK_PINNED = 3;
constexpr int DLPACK_FLOAT = 2;
constexpr int DLPACK_BFLOAT = 4;

static bool refuse(const char *text) {
    PyErr_SetString(PyExc_TypeError, text);
    return false;
}

static bool from_dlpack(const dlpack_tensor *tensor, bool on_gpu, ectl_output *array) {
    bool contiguous = true;
    int64_t length = 1;
    for (int32_t axis = tensor->axes; axis-- > 0; length *= tensor->shape[axis])
        contiguous &=
            !tensor->strides || tensor->shape[axis] == 1 || tensor->strides[axis] == length;
    const bool ieee = tensor->type_code == DLPACK_FLOAT;
    if (tensor->device_type != DLPACK_CPU && tensor->device_type != DLPACK_PINNED &&
        !(on_gpu && tensor->device_type == DLPACK_CUDA))
        return refuse("the tensor must be on the CPU, or on the GPU that `device` names");
    if (!contiguous && length > 0)
        return refuse("the tensor must be contiguous");
    if (tensor->lanes != 1 || !(tensor->bits == 16 ? ieee || tensor->type_code == DLPACK_BFLOAT
                                                   : tensor->bits == 32 && ieee))
        return refuse("the tensor must hold float32, bfloat16 or float16");
    *array =
        (ectl_output){length > 0 ? tensor->data + tensor->byte_offset : nullptr, (uint64_t)length,
                      tensor->bits == 32 ? ECTL_FP32
                      : ieee             ? ECTL_FP16
                                         : ECTL_BF16};
    return true;
}

static bool from_buffer(PyObject *item, bool writable, Py_buffer *view, ectl_output *array) {
    if (PyObject_GetBuffer(item, view, PyBUF_RECORDS_RO) < 0)
        return false;
    const char *format = view->format + strspn(view->format, "@=<");
    const bool single = strcmp(format, "f") == 0;
    if (!single && strcmp(format, "e") != 0)
        return refuse("the array must hold float32 or float16");
    if (!PyBuffer_IsContiguous(view, 'C') || (writable && view->readonly))
        return refuse(writable ? "the array must be contiguous and writable"
                               : "the array must be contiguous");
    *array = (ectl_output){view->buf, (uint64_t)(view->len / view->itemsize),
                           single ? ECTL_FP32 : ECTL_FP16};
    return true;
}

static bool borrow_array(PyObject *item, bool writable, loan *borrowed, ectl_output *array) {
    if (PyCapsule_IsValid(item, "dltensor"))
        return from_dlpack(PyCapsule_GetPointer(item, "dltensor"), borrowed->on_gpu, array);
    return from_buffer(item, writable, &borrowed->views[borrowed->view_count++], array);
}

/* Returns how many items there are, or -1. */
static Py_ssize_t loan_open(PyObject *sequence, bool on_gpu, loan *borrowed) {
    *borrowed = (loan){.items = PySequence_Tuple(sequence), .on_gpu = on_gpu};
    if (!borrowed->items)
        return -1;
    const Py_ssize_t count = PyTuple_Size(borrowed->items);
    borrowed->views = PyMem_Calloc((size_t)count, sizeof *borrowed->views);
    return borrowed->views || PyErr_NoMemory() ? count : -1;
}

static bool add_rows(loan *borrowed, ectl_output array, const char *active, size_t rows) {
    if (rows == 0 || array.length % rows != 0)
        return refuse("the rows do not divide the array");
    const uint64_t width = array.length / rows;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        while (end < rows && !active[end] == !active[first])
            end++;
        borrowed->inputs[borrowed->count++] = (ectl_input){
            (const char *)array.data + first * width * (array.dtype == ECTL_FP32 ? 4 : 2),
            (end - first) * width, array.dtype, !active[first]};
    }
    return true;
}

static bool add_input(PyObject *item, loan *borrowed) {
    if (PyLong_Check(item)) {
        borrowed->inputs[borrowed->count++] =
            (ectl_input){.length = PyLong_AsUnsignedLongLong(item), .frozen = true};
        return !PyErr_Occurred();
    }
    const char *active = "\1";
    Py_ssize_t rows = 1;
    ectl_output array;
    return (!PyTuple_Check(item) || PyArg_ParseTuple(item, "Oy#", &item, &active, &rows)) &&
           borrow_array(item, false, borrowed, &array) &&
           add_rows(borrowed, array, active, (size_t)rows);
}

bool borrow_inputs(PyObject *sequence, bool on_gpu, loan *borrowed) {
    const Py_ssize_t count = loan_open(sequence, on_gpu, borrowed);
    size_t most = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(borrowed->items, i);
        PyObject *array;
        PyObject *active = nullptr;
        if (PyTuple_Check(item) && !PyArg_ParseTuple(item, "OS", &array, &active))
            return false;
        most += active ? (size_t)PyBytes_Size(active) : 1;
    }
    if (count < 0)
        return false;
    borrowed->inputs = PyMem_Calloc(most, sizeof *borrowed->inputs);
    bool done = borrowed->inputs || PyErr_NoMemory();
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = borrowed->inputs && add_input(PyTuple_GetItem(borrowed->items, i), borrowed);
    return done;
}

bool borrow_outputs(PyObject *sequence, bool on_gpu, loan *borrowed) {
    const Py_ssize_t count = loan_open(sequence, on_gpu, borrowed);
    if (count < 0)
        return false;
    borrowed->outputs = PyMem_Calloc((size_t)count, sizeof *borrowed->outputs);
    if (!borrowed->outputs)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!borrow_array(PyTuple_GetItem(borrowed->items, i), true, borrowed,
                          &borrowed->outputs[borrowed->count++]))
            return false;
    return true;
}

bool borrow_messages(PyObject *sequence, loan *borrowed) {
    const Py_ssize_t count = loan_open(sequence, false, borrowed);
    if (count < 0)
        return false;
    borrowed->messages = PyMem_Calloc((size_t)count, sizeof *borrowed->messages);
    if (!borrowed->messages)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_buffer *view = &borrowed->views[borrowed->view_count++];
        if (PyObject_GetBuffer(PyTuple_GetItem(borrowed->items, i), view, PyBUF_SIMPLE) < 0)
            return false;
        borrowed->messages[borrowed->count++] = (ectl_bytes){view->buf, (size_t)view->len};
    }
    return true;
}

void loan_release(loan *borrowed) {
    for (size_t i = 0; i < borrowed->view_count; i++)
        PyBuffer_Release(&borrowed->views[i]);
    PyMem_Free(borrowed->views);
    PyMem_Free(borrowed->inputs);
    PyMem_Free(borrowed->outputs);
    PyMem_Free(borrowed->messages);
    Py_XDECREF(borrowed->items);
}

bool borrow_floats(PyObject *array, uint64_t count, bool on_gpu, loan *borrowed) {
    PyObject *alone = PyTuple_Pack(1, array);
    const bool lent = alone && borrow_outputs(alone, on_gpu, borrowed);
    Py_XDECREF(alone);
    const ectl_output *found = borrowed->outputs;
    return lent && ((found->dtype == ECTL_FP32 && found->length == count &&
                     (uintptr_t)found->data % sizeof(float) == 0) ||
                    refuse("the array must hold a float32 for each entry"));
}
