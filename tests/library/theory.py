"""The theory's part of the C API, through ctypes."""

import ctypes as c

from libecontrol import check, error, library

NONCONVEX, CONVEX, PL, STRONGLY_CONVEX = range(4)
SAMPLING, ROUND_DISTRIBUTED, SMOOTHING = range(3)
LAST, BEST, RANDOM, MEAN, WEIGHTED = range(5)


def structure(*groups):
    """Each argument is a type with the names of fields that follow one another."""
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Structure", (c.Structure,), {"_fields_": fields})


ABC = structure((c.c_double, "A B C b c"))
Constants = structure(
    (c.c_char * 128, "name"),
    (ABC, "abc"),
    (c.c_bool, "random unbiased"),
    (c.c_double, "omega relative_error absolute_error scale delta bits_per_entry"),
    (c.c_uint, "assumptions definition"),
    (ABC, "poster"),
    (c.c_char_p, "poster_assumptions"),
)
Problem = structure(
    (c.c_uint64, "dim"),
    (c.c_double, "clients L L_rms L_max"),
    (c.c_bool, "convex"),
    (c.c_double, "mu mu_pl start_gap start_distance noise"),
    (c.c_double, "optimum_dissimilarity dissimilarity optimum_gap"),
)
Estimator = structure(
    (c.c_int, "kind"),
    (c.POINTER(c.c_double), "probabilities"),
    (c.c_size_t, "probability_count terms"),
    (c.c_double, "base tau"),
)
Goal = structure((c.c_int, "regime"), (c.c_double, "rounds error step"))
Guarantee = structure(
    (c.c_char_p, "theorem measure"),
    (c.c_int, "iterate"),
    (c.c_double, "eta largest_step step rounds error floor least_floor"),
    (c.c_bool, "order_only"),
    (c.c_double, "order"),
)


def call(name, result, *arguments):
    check(getattr(library, name)(*arguments, c.byref(result), error))
    return result


def doubles(values):
    return (c.c_double * len(values))(*values)


def compressor_constants(spec, dim):
    return call("ectl_compressor_constants", Constants(), spec.encode(), c.c_uint64(dim))


def assumption_abc(number, *parameters):
    count = c.c_size_t(len(parameters))
    return call("ectl_assumption_abc", ABC(), number, doubles(parameters), count)


def estimator_constants(kind, problem, probabilities=(), terms=0, base=2, tau=0):
    estimator = Estimator(kind, doubles(probabilities), len(probabilities), terms, base, tau)
    return call("ectl_estimator_constants", Constants(), c.byref(estimator), c.byref(problem))


def abc_guarantee(abc, problem, regime, **goal):
    return call("ectl_abc_guarantee", Guarantee(), abc, c.byref(problem), Goal(regime, **goal))


def method_guarantee(chosen, problem, regime, **goal):
    arguments = c.byref(chosen), c.byref(problem), Goal(regime, **goal)
    return call("ectl_method_guarantee", Guarantee(), *arguments)
