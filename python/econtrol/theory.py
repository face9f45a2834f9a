"""The constants and theorems of both papers. docs/theory.md has the definitions."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Unpack, get_args

from econtrol import _core
from econtrol._settings import Options, pack, whole
from econtrol.errors import Error

Regime = Literal["nonconvex", "convex", "pl", "strongly-convex"]
Iterate = Literal["last", "best", "random", "mean", "weighted"]
Estimator = Literal["sampling", "round-distributed", "smoothing"]


class ABC(NamedTuple):
    """<v, E g> >= b |v|^2 - c, and E |g|^2 <= 2 A (f - f*) + B |v|^2 + C."""

    A: float
    B: float
    C: float
    b: float
    c: float


class Constants(NamedTuple):
    """Worst cases over all vectors. A number that does not apply is NaN."""

    abc: ABC
    poster: ABC
    assumptions: frozenset[int]
    name: str
    random: bool
    unbiased: bool
    omega: float
    relative_error: float
    absolute_error: float
    scale: float
    delta: float
    bits_per_entry: float


class Problem(NamedTuple):
    """The fields of `econtrol plan --json`. L_rms defaults to L, and L_max to L_rms."""

    dim: int
    L: float
    clients: float = 1
    L_rms: float = 0
    L_max: float = 0
    convex: bool = False
    mu: float = 0
    mu_pl: float = 0
    start_gap: float = 0
    start_distance: float = 0
    noise: float = 0
    optimum_dissimilarity: float = 0
    dissimilarity: float = 0
    optimum_gap: float = 0


class Guarantee(NamedTuple):
    """After `rounds` rounds of `step`, the expected `measure` at `iterate` is at most `error`."""

    iterate: Iterate
    theorem: str
    measure: str
    eta: float
    largest_step: float
    step: float
    rounds: float
    error: float
    floor: float
    least_floor: float
    order_only: bool
    order: float


def compressor_constants(compressor: str, dim: int) -> Constants:
    return _constants(*_core.compressor_constants(compressor, whole("dim", dim)))


def estimator_constants(
    kind: Estimator,
    problem: Problem,
    probabilities: Sequence[float] = (),
    terms: int = 0,
    *,
    base: float = 2,
    tau: float = 0,
) -> Constants:
    """The probabilities repeat over the terms."""
    listed = array("d", probabilities).tobytes()
    given = _place(kind, get_args(Estimator)), listed, whole("terms", terms), base, tau
    return _constants(*_core.estimator_constants(*given, _complete(problem)))


def assumption_abc(number: int, *parameters: float) -> ABC:
    """What A1 to A8 imply. The parameters come in the order of `econtrol zoo --help`."""
    return ABC(*_core.assumption_abc(whole("number", number, 32), array("d", parameters).tobytes()))


def abc_guarantee(
    abc: ABC,
    problem: Problem,
    regime: Regime,
    *,
    rounds: float = 0,
    error: float = 0,
    step: float = 0,
) -> Guarantee:
    """For x -= step g. Give the rounds or the error; without a step it finds the best."""
    return _guarantee(_core.abc_guarantee, abc, problem, regime, rounds, error, step)


def method_guarantee(
    method: str,
    compressor: str,
    problem: Problem,
    regime: Regime,
    *,
    rounds: float = 0,
    error: float = 0,
    step: float = 0,
    **options: Unpack[Options],
) -> Guarantee:
    """The same for a method. If no theorem covers it, the error says why."""
    settings = pack(problem.dim, method, compressor, options)
    return _guarantee(_core.method_guarantee, settings, problem, regime, rounds, error, step)


def _place(word: str, words: tuple[str, ...]) -> int:
    if word not in words:
        raise Error(f"{word!r} is none of {', '.join(words)}")
    return words.index(word)


def _complete(problem: Problem) -> Problem:
    rms = problem.L_rms or problem.L
    return problem._replace(dim=whole("dim", problem.dim), L_rms=rms, L_max=problem.L_max or rms)


def _constants(abc: ABC, poster: ABC, met: int, *rest: Any) -> Constants:
    return Constants(
        ABC(*abc), ABC(*poster), frozenset(n for n in range(10) if met >> n & 1), *rest
    )


def _guarantee(
    theorem: Callable[..., tuple[Any, ...]],
    of: object,
    problem: Problem,
    regime: Regime,
    *goal: float,
) -> Guarantee:
    iterate, *rest = theorem(of, _complete(problem), (_place(regime, get_args(Regime)), *goal))
    return Guarantee(get_args(Iterate)[iterate], *rest)
