/* The Python extension: the C API with Python's types, and no logic of its own. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "econtrol.h"

/* Raises the status's class of econtrol.errors, unless it is ECTL_OK. Returns whether it is. */
bool succeeded(ectl_status status, const ectl_error *error);

static inline PyObject *none_if(bool done) {
    return done ? Py_NewRef(Py_None) : nullptr;
}

/* Each of these declares a variable that starts empty, and is released when its scope ends. */
#define SCOPED(type, release, name) __attribute__((cleanup(release))) type name = {}
#define BUFFER(name) SCOPED(Py_buffer, PyBuffer_Release, name)
#define ROOM(name) SCOPED(room, room_release, name)
#define SETTINGS(name) SCOPED(ectl_settings, settings_release, name)
#define LOAN(name) SCOPED(loan, loan_release, name)

/* New bytes for a call to write in. */
typedef struct {
    PyObject *object;
    char *data;
    size_t capacity;
    size_t size; /* at first, the capacity */
} room;

bool room_open(room *made, size_t capacity);
void room_release(room *made);

/* Its first `size` bytes if the call is done, and else NULL. They are copied only if that is less.
 */
PyObject *bytes_if(bool done, const room *filled);

/* A converter for "O&", from the tuple of econtrol._settings. The settings point into that. */
int as_settings(PyObject *given, void *found);
void settings_release(ectl_settings *settings);

typedef enum { CLIENT, SERVER, HUB, NODE } handle_kind;

/* One of those, in a capsule. Calls run without the GIL, so each takes the lock. */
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

/* The value of a call, made without the GIL. */
#define WITHOUT_GIL(call)                                                                          \
    __extension__({                                                                                \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        auto value = (call);                                                                       \
        PyEval_RestoreThread(thread);                                                              \
        value;                                                                                     \
    })

#define WITH_LOCK(held, call)                                                                      \
    WITHOUT_GIL(__extension__({                                                                    \
        PyThread_acquire_lock((held)->lock, WAIT_LOCK);                                            \
        auto locked = (call);                                                                      \
        PyThread_release_lock((held)->lock);                                                       \
        locked;                                                                                    \
    }))

/* Whether a call of the library succeeds. Give it `&error`, which is raised if it does not. */
#define SUCCEEDS(call)                                                                             \
    __extension__({                                                                                \
        ectl_error error;                                                                          \
        succeeded((call), &error);                                                                 \
    })
#define SUCCEEDS_ON(held, call) SUCCEEDS(WITH_LOCK(held, call))

/* Borrowed memory, kept in place until it is released. */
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

/* Of that loan, or NULL if there was none. */
static inline float *floats_in(const loan *borrowed) {
    return borrowed->outputs ? borrowed->outputs->data : nullptr;
}

extern PyMethodDef handle_functions[], client_functions[], server_functions[], message_functions[],
    settings_functions[], federation_functions[], theory_functions[];

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)
#define ENTRY(name) {#name, name, METH_VARARGS, nullptr}

#endif
