/* The Python extension: the C API with Python's types, and no logic of its own. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "econtrol.h"

/* Raises the status's class of econtrol.errors, unless it is ECTL_OK. Returns whether it is. */
bool succeeded(ectl_status status, const ectl_error *error);

static inline PyObject *none_if(bool done) {
    return done ? Py_NewRef(Py_None) : NULL;
}

/* Takes over bytes in which a call has written a message. It is copied only if it came out shorter.
 */
PyObject *message_in(PyObject *room, size_t size, ectl_status status, const ectl_error *error);

/* Settings from their tuple in econtrol._settings. They point into it. Release them even on
 * failure. */
bool settings_read(PyObject *given, ectl_settings *settings);
void settings_release(ectl_settings *settings);

typedef enum { CLIENT, SERVER, HUB, NODE } handle_kind;

/*
 * One of those, in a capsule. Calls run without the GIL, so each takes the lock:
 * WITH_HANDLE(handle, statement).
 */
typedef struct {
    handle_kind kind;
    ectl_client *client;
    ectl_server *server;
    ectl_hub *hub;
    ectl_node *node;
    uint64_t dim;
    uint32_t clients;
    bool on_gpu;
    PyThread_type_lock lock;
} handle;

/* From settings, and the client's id, the server's number of clients or the hub's session. */
PyObject *handle_create(PyObject *arguments, handle_kind kind);

/* Converters for "O&". */
int as_client(PyObject *capsule, void *found);
int as_server(PyObject *capsule, void *found);
int as_hub(PyObject *capsule, void *found);
int as_node(PyObject *capsule, void *found);

#define WITHOUT_GIL(...)                                                                           \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        __VA_ARGS__;                                                                               \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

#define WITH_HANDLE(held, ...)                                                                     \
    WITHOUT_GIL(PyThread_acquire_lock((held)->lock, WAIT_LOCK); __VA_ARGS__;                       \
                PyThread_release_lock((held)->lock))

/* Borrowed memory, kept in place until it is released. Release it even on failure. */
typedef struct {
    PyObject *items;
    bool on_gpu; /* whether a capsule may be */
    Py_buffer *views;
    size_t view_count;
    ectl_input *inputs;
    ectl_output *outputs;
    ectl_bytes *messages;
    size_t count;
} loan;

/*
 * Each item of the sequence is contiguous: a buffer of fp32 or fp16, or a DLPack capsule. An input
 * may also be a number of frozen entries, or a pair of an array and a byte for each of its rows, of
 * which 0 freezes the row.
 */
bool borrow_inputs(PyObject *sequence, bool on_gpu, loan *borrowed);
bool borrow_outputs(PyObject *sequence, bool on_gpu, loan *borrowed);
bool borrow_messages(PyObject *sequence, loan *borrowed);
void loan_release(loan *borrowed);

/* One output of that many floats. */
bool borrow_floats(PyObject *array, uint64_t count, bool on_gpu, loan *borrowed);

extern PyMethodDef handle_functions[], client_functions[], server_functions[], message_functions[],
    federation_functions[], theory_functions[];

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)
#define ENTRY(name)                                                                                \
    { #name, name, METH_VARARGS, NULL }

#endif
