#include "binding.h"

bool succeeded(ectl_status status, const ectl_error *error) {
    static const char *const classes[] = {
        [ECTL_BAD_ARGUMENT] = "Error",           [ECTL_BUFFER_TOO_SMALL] = "Error",
        [ECTL_NOT_FINITE] = "NotFiniteError",    [ECTL_OVERFLOW] = "TooLargeError",
        [ECTL_MALFORMED] = "MalformedError",     [ECTL_FOREIGN] = "ForeignError",
        [ECTL_OUT_OF_ORDER] = "OutOfOrderError", [ECTL_DEVICE_FAILED] = "DeviceError"};
    if (status == ECTL_OK)
        return true;
    PyObject *module = PyImport_ImportModule("econtrol.errors");
    PyObject *class = status == ECTL_NO_MEMORY ? Py_NewRef(PyExc_MemoryError)
                      : module                 ? PyObject_GetAttrString(module, classes[status])
                                               : nullptr;
    if (class)
        PyErr_Format(class, "%s", error->message);
    Py_XDECREF(class);
    Py_XDECREF(module);
    return false;
}

PyMODINIT_FUNC PyInit__core();

PyMODINIT_FUNC PyInit__core() {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "econtrol._core",
                                     .m_methods = client_functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, handle_functions) < 0 ||
                   PyModule_AddFunctions(module, server_functions) < 0 ||
                   PyModule_AddFunctions(module, message_functions) < 0 ||
                   PyModule_AddFunctions(module, settings_functions) < 0 ||
                   PyModule_AddFunctions(module, federation_functions) < 0 ||
                   PyModule_AddFunctions(module, theory_functions) < 0 ||
                   PyModule_AddIntConstant(module, "MAX_FEDERATED", (long)ECTL_MAX_FEDERATED) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", ECTL_VERSION) < 0))
        Py_CLEAR(module);
    return module;
}
