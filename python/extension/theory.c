/* Tuples follow the order of the fields in econtrol.theory. */
#include "binding.h"

static int as_problem(PyObject *given, void *found) {
    ectl_problem *p = found;
    int convex = 0;
    const int read =
        PyArg_Parse(given, "(Kddddpdddddddd)", &p->dim, &p->L, &p->clients, &p->L_rms, &p->L_max,
                    &convex, &p->mu, &p->mu_pl, &p->start_gap, &p->start_distance, &p->noise,
                    &p->optimum_dissimilarity, &p->dissimilarity, &p->optimum_gap);
    p->convex = convex;
    return read;
}

static int as_goal(PyObject *given, void *found) {
    ectl_goal *goal = found;
    int regime = 0;
    const int read =
        PyArg_Parse(given, "(iddd)", &regime, &goal->rounds, &goal->error, &goal->step);
    goal->regime = (ectl_regime)regime;
    return read;
}

static PyObject *from_abc(ectl_abc abc) {
    return Py_BuildValue("ddddd", abc.A, abc.B, abc.C, abc.b, abc.c);
}

static PyObject *from_constants(const ectl_constants *k) {
    return Py_BuildValue("NNIsNNdddddd", from_abc(k->abc), from_abc(k->poster), k->assumptions,
                         k->name, PyBool_FromLong(k->random), PyBool_FromLong(k->unbiased),
                         k->omega, k->relative_error, k->absolute_error, k->scale, k->delta,
                         k->bits_per_entry);
}

static PyObject *from_guarantee(const ectl_guarantee *g) {
    return Py_BuildValue("issdddddddNd", (int)g->iterate, g->theorem, g->measure, g->eta,
                         g->largest_step, g->step, g->rounds, g->error, g->floor, g->least_floor,
                         PyBool_FromLong(g->order_only), g->order);
}

FUNCTION(compressor_constants) {
    const char *spec;
    uint64_t dim;
    ectl_constants constants;
    return PyArg_ParseTuple(arguments, "sK", &spec, &dim) &&
                   SUCCEEDS(ectl_compressor_constants(spec, dim, &constants, &error))
               ? from_constants(&constants)
               : nullptr;
}

FUNCTION(estimator_constants) {
    ectl_estimator estimator;
    int kind;
    Py_ssize_t size;
    ectl_problem problem;
    if (!PyArg_ParseTuple(arguments, "iy#KddO&", &kind, &estimator.probabilities, &size,
                          &estimator.terms, &estimator.base, &estimator.tau, as_problem, &problem))
        return nullptr;
    estimator.kind = (ectl_estimator_kind)kind;
    estimator.probability_count = (size_t)size / sizeof(double);
    ectl_constants constants;
    return SUCCEEDS(ectl_estimator_constants(&estimator, &problem, &constants, &error))
               ? from_constants(&constants)
               : nullptr;
}

FUNCTION(assumption_abc) {
    unsigned number;
    const double *parameters;
    Py_ssize_t size;
    ectl_abc abc;
    return PyArg_ParseTuple(arguments, "Iy#", &number, &parameters, &size) &&
                   SUCCEEDS(ectl_assumption_abc(number, parameters, (size_t)size / sizeof(double),
                                                &abc, &error))
               ? from_abc(abc)
               : nullptr;
}

FUNCTION(abc_guarantee) {
    ectl_abc abc;
    ectl_problem problem;
    ectl_goal goal;
    ectl_guarantee guarantee;
    return PyArg_ParseTuple(arguments, "(ddddd)O&O&", &abc.A, &abc.B, &abc.C, &abc.b, &abc.c,
                            as_problem, &problem, as_goal, &goal) &&
                   SUCCEEDS(ectl_abc_guarantee(abc, &problem, goal, &guarantee, &error))
               ? from_guarantee(&guarantee)
               : nullptr;
}

FUNCTION(method_guarantee) {
    SETTINGS(settings);
    ectl_problem problem;
    ectl_goal goal;
    ectl_guarantee guarantee;
    return PyArg_ParseTuple(arguments, "O&O&O&", as_settings, &settings, as_problem, &problem,
                            as_goal, &goal) &&
                   SUCCEEDS(ectl_method_guarantee(&settings, &problem, goal, &guarantee, &error))
               ? from_guarantee(&guarantee)
               : nullptr;
}

PyMethodDef theory_functions[] = {ENTRY(compressor_constants), ENTRY(estimator_constants),
                                  ENTRY(assumption_abc),       ENTRY(abc_guarantee),
                                  ENTRY(method_guarantee),     {}};
