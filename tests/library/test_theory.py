"""The estimators' constants, the assumptions and the poster's theorems, against direct sums."""

import itertools
import math

import numpy as np
import pytest

from definitions import SPECS, Compressor
from econtrol import Client, decompress, theory
from econtrol.theory import ABC, Problem, abc_guarantee

NONCONVEX, PL, STRONGLY_CONVEX = "nonconvex", "pl", "strongly-convex"


def problem(**given):
    return Problem(**{"dim": 1, "L": 1, **given})


def meets(abc, v, mean, moment, gap=0):
    slack = 1e-9 * (1 + moment)
    aligned = v @ mean >= abc.b * v @ v - abc.c - slack
    return aligned and moment <= 2 * abc.A * gap + abc.B * v @ v + abc.C + slack


class Quadratics:
    """f_i = slopes_i |x - centres_i|^2 / 2, seen from one point."""

    def __init__(self, slopes, centres, x):
        slopes, centres = np.array(slopes, float), np.array(centres, float)
        self.gradients = slopes[:, None] * (x - centres)
        self.v = self.gradients.mean(0)
        best = np.average(centres, 0, slopes)
        self.gap = slopes.mean() * np.sum((x - best) ** 2) / 2
        self.problem = problem(
            L=slopes.mean(),
            L_max=slopes.max(),
            dissimilarity=np.mean(np.sum((self.gradients - self.v) ** 2, 1)),
            optimum_gap=np.mean(slopes * np.sum((centres - best) ** 2, 1)) / 2,
        )

    def moments(self, kind, p):
        """E g and E |g|^2, over every subset of the terms."""
        rounded = np.array([Compressor("round-biased:2").choices(g)[0] for g in self.gradients])
        mean, moment = 0, 0
        for subset in map(np.array, itertools.product([False, True], repeat=len(p))):
            if kind == "sampling":
                g = self.gradients[subset].sum(0) / max(subset.sum(), 1)
            else:
                g = np.where(subset[:, None], rounded, self.gradients).mean(0)
            chance = np.prod(np.where(subset, p, 1 - np.array(p)))
            mean, moment = mean + chance * g, moment + chance * g @ g
        return mean, moment

    def constants(self, kind, p):
        return theory.estimator_constants(kind, self.problem, p, len(p))


@pytest.mark.parametrize("kind", ["sampling", "round-distributed"])
@pytest.mark.parametrize("equal", [True, False])
def test_sampling_and_rounding_meet_their_constants(kind, equal):
    random = np.random.default_rng(0)
    for _ in range(150):
        n = random.integers(1, 6)
        p = list(random.uniform(0.02, 1, 1 if equal else n) * np.ones(n))
        x = random.standard_normal(2) * random.choice([0.01, 1, 30])
        case = Quadratics(random.uniform(0.1, 5, n), random.standard_normal((n, 2)), x)
        abc, (mean, moment) = case.constants(kind, p).abc, case.moments(kind, p)
        assert meets(abc, case.v, mean, moment, case.gap)
        if kind == "sampling" and equal:
            np.testing.assert_allclose(mean, abc.b * case.v, atol=1e-12)


def test_unequal_sampling_breaks_the_posters_constants():
    case, p = Quadratics([1, 1], [[1], [-1]], np.array([0.5])), [0.9, 0.1]
    mean, moment = case.moments("sampling", p)
    assert (case.v, mean) == (0.5, pytest.approx(-0.345))
    stated = case.constants("sampling", p)
    assert not meets(stated.poster, case.v, mean, moment, case.gap)
    assert meets(stated.abc, case.v, mean, moment, case.gap)
    weights = np.array([0.855, 0.055])
    spread = 2 * np.sum((weights - 0.455) ** 2) / (2 * 0.91)
    assert (stated.abc.A, stated.abc.b, stated.abc.c) == pytest.approx((1.71, 0.455, spread))


def test_distributed_rounding_needs_a_c():
    case, p = Quadratics([1, 1, 1], [[-1.4], [1.1], [0.26]], np.zeros(1)), [0.5] * 3
    mean, moment = case.moments("round-distributed", p)
    assert (*case.v, *mean) == pytest.approx((0.04 / 3, -0.035))
    assert meets(case.constants("round-distributed", p).abc, case.v, mean, moment, case.gap)


@pytest.mark.parametrize("tau", [0.01, 1, 10])
@pytest.mark.parametrize("place", [0, 0.3, 20])
def test_smoothing_meets_its_constants(tau, place):
    z, x = np.random.default_rng(0).standard_normal((200000, 3)), np.full(3, float(place))
    abc = theory.estimator_constants("smoothing", problem(dim=3), tau=tau).abc
    for f, v in ((lambda y: y**2 / 2, x), (np.cos, -np.sin(x))):
        g = z * (f(x + tau * z) - f(x)).sum(1, keepdims=True) / tau
        assert meets(abc, v, g.mean(0), np.mean(np.sum(g**2, 1)))


def parameters_met(number, v, outcomes):
    """The best parameters with which equally likely outcomes meet the assumption at v."""
    X, mean, moment = v @ v, outcomes.mean(0), np.mean(np.sum(outcomes**2, 1))
    bias, variance = np.sum((mean - v) ** 2), moment - mean @ mean
    return {
        1: (moment / X, moment / (mean @ v)),
        2: (mean @ v / X, moment / (mean @ v)),
        3: (1 - (bias + variance) / X,),
        4: (bias / X, variance / X),
        5: (min(outcomes @ v) / X, max(np.sum(outcomes**2, 1)) / X),
        6: (bias / X / 2, bias / 2, variance / (mean @ mean) / 2, variance / 2),
        7: (bias + variance,),
        8: (mean @ v / X, math.sqrt(mean @ mean / X), variance / X / 2, variance / 2),
    }[number]


@pytest.mark.parametrize("number", range(1, 9))
def test_each_assumption_implies_its_abc(number):
    random, v = np.random.default_rng(number), np.array([2.0, 0])
    for _ in range(300):
        outcomes = v + random.uniform(-1.4, 1.4, (2, 2)) * random.uniform(0.01, 1, 2)
        abc = theory.assumption_abc(number, *parameters_met(number, v, outcomes))
        assert meets(abc, v, outcomes.mean(0), np.mean(np.sum(outcomes**2, 1)))


@pytest.mark.parametrize(
    ("number", "parameters", "expected"),
    [
        (1, (0.5, 2), (4, 0, 0.25, 0)),
        (2, (0.5, 3), (9, 0, 0.5, 0)),
        (3, (0.36,), (1.8**2, 0, 0.2, 0)),
        (4, (0.25, 1), (3.25, 0, 0.5, 0)),
        (5, (0.5, 2), (2, 0, 0.5, 0)),
        (6, (0.5, 1, 2, 3), (9, 9, 0.25, 0.5)),
        (7, (3,), (2, 6, 0.5, 1.5)),
        (8, (0.5, 2, 3, 5), (7, 5, 0.5, 0)),
    ],
)
def test_the_maps_give_the_documented_values(number, parameters, expected):
    abc = theory.assumption_abc(number, *parameters)
    assert (abc.B, abc.C, abc.b, abc.c) == pytest.approx(expected)


def test_the_nonconvex_floor_is_twice_the_posters():
    """An estimator that meets Biased ABC everywhere, and circles for ever."""
    abc, x, slopes = ABC(0, 1, 0, 1, 1), np.ones(2), []
    for _ in range(20):
        q = max(-1, 1 - 1 / (x @ x))
        g = q * x + math.sqrt(1 - q * q) * np.array([-x[1], x[0]])
        assert meets(abc, x, g, g @ g)
        slopes.append(x @ x)
        x = x - g
    promised = abc_guarantee(abc, problem(start_gap=1), NONCONVEX, rounds=20, step=1)
    as_printed = 2 / 20 + abc.c / abc.b
    assert as_printed < min(slopes) == pytest.approx(promised.floor)
    assert promised.error == pytest.approx(2.1)


@pytest.mark.parametrize("spec", [*SPECS[:-4], "threshold:0.001", "round-int:300", *SPECS[-2:]])
def test_biased_sgd_stays_under_each_bound(spec):
    slopes, start = np.array([0.5, 0.6, 0.8, 1]), np.array([3.0, -2, 1, 2])
    known = problem(dim=4, mu=0.5, start_gap=slopes @ start**2 / 2)
    abc = theory.compressor_constants(spec, 4).abc
    client = Client(4, "compressed-sgd", spec)
    for regime, weights in (
        (PL, slopes / 2),
        (STRONGLY_CONVEX, np.ones(4)),
        (NONCONVEX, slopes**2),
    ):
        promised = abc_guarantee(abc, known, regime, error=weights @ start**2 / 5)
        errors = np.zeros((10, int(promised.rounds) + 1))
        for run in errors:
            x = start
            for t in range(run.size):
                run[t] = weights @ x**2
                x = x - promised.step * decompress(client.encode(slopes * x))
        means = errors.mean(0)
        assert (means[:-1].min() if regime == NONCONVEX else means[-1]) <= promised.error
        assert promised.error <= means[0] / 5 * (1 + 1e-9)


def test_the_bounds_are_the_formulas_and_the_steps_the_best():
    A, B, C, b, c, L, mu, gap, T, step = 2, 3, 5, 0.5, 0.01, 4, 0.25, 7, 3000, 1e-3
    abc, known = ABC(A, B, C, b, c), problem(L=L, mu=mu, start_gap=gap)
    under_pl = (1 - step * mu * b) ** T * gap + (L * C * step / 2 + c) / (mu * b)
    expected = {
        NONCONVEX: (2 * (1 + L * A * step**2) ** T * gap / (step * T) + L * C * step + 2 * c) / b,
        PL: under_pl,
        STRONGLY_CONVEX: 2 / mu * under_pl,
    }
    for regime, error in expected.items():
        assert abc_guarantee(abc, known, regime, rounds=T, step=step).error == pytest.approx(error)
        best = abc_guarantee(abc, known, regime, rounds=T)
        for other in np.geomspace(1e-7, best.largest_step, 50):
            assert best.error <= abc_guarantee(abc, known, regime, rounds=T, step=other).error
        assert abc_guarantee(abc, known, regime, error=best.error * (1 + 1e-9)).rounds == T
        assert abc_guarantee(abc, known, regime, error=best.least_floor * 0.99).rounds == math.inf


@pytest.mark.parametrize(
    ("method", "step"),
    [
        ("econtrol", 0.1 / (3200 * math.sqrt(2) * 3)),
        ("ec-ideal", 0.1 / (8 * math.sqrt(6) * 5)),
        ("ec-double", 0.01 / (64 * math.sqrt(2) * 3)),
        ("ef21", 0.1 / (100 * 5)),
    ],
)
def test_the_largest_steps_are_the_papers(method, step):
    known = problem(dim=100, L=2, L_rms=3, L_max=5, mu=1, convex=True)
    chosen = method, "topk:10%"
    promised = theory.method_guarantee(*chosen, known, STRONGLY_CONVEX, rounds=10)
    assert promised.largest_step == pytest.approx(step)
    with pytest.raises(ValueError, match="holds for steps up to"):
        theory.method_guarantee(*chosen, known, STRONGLY_CONVEX, rounds=10, step=1.01 * step)


def test_econtrols_rounds_fall_with_the_clients_and_ignore_their_differences():
    def rounds(method, **facts):
        known = problem(dim=2, mu=1, convex=True, start_distance=1, **facts)
        chosen = method, "topk:50%"
        return theory.method_guarantee(*chosen, known, STRONGLY_CONVEX, error=1e-20).rounds

    alone = rounds("econtrol", noise=1)
    assert rounds("econtrol", noise=1, clients=4) == pytest.approx(alone / 4, rel=0.02)
    assert rounds("econtrol", noise=1, optimum_dissimilarity=1e6, dissimilarity=1e6) == alone
    assert rounds("ec", optimum_dissimilarity=100) > 9 * rounds("ec", optimum_dissimilarity=1)
