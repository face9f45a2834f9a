"""The settings that a client and its server share."""

import itertools
import operator
from array import array
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict, Unpack

from econtrol import _core
from econtrol._arrays import Shapes
from econtrol.errors import Error

_STARTS = (None, "zero", "gradient")


class MethodOptions(TypedDict, total=False):
    """docs/python.md describes these and the next."""

    eta: float | None
    beta: float | None
    start: Literal["zero", "gradient"] | None
    warmup: int
    repeats: int
    resync_period: int
    seed: int
    threads: int


class Options(MethodOptions, total=False):
    isa: str | None
    device: object
    rollback: bool
    keep_client_estimators: bool
    error_outside: bool
    downlink: str | None
    receiver: bool
    sampled: bool
    generous: bool
    slices: int
    slice: int


class Description(NamedTuple):
    """What the settings come to once the defaults are filled in."""

    method: str
    compressor: str
    dim: int
    message_bytes: int
    scale: float
    delta: float
    eta: float
    beta: float
    parts: int
    starts_at_gradient: bool
    keeps_error: bool
    keeps_estimator: bool
    factors_matrices: bool
    gossips: bool
    starts_at_optimum: bool
    isa: str


class ExchangePlan(NamedTuple):
    """`downlink` and `slices` are for the options. Without owners, each rank serves all."""

    downlink: str | None
    slices: int
    owners: list[int]


def whole(name: str, value: int, bits: int = 64) -> int:
    """The extension would wrap a number that does not fit."""
    if not 0 <= operator.index(value) < 1 << bits:
        raise Error(f"{name} must be a whole number from 0 to 2^{bits} - 1, not {value}")
    return operator.index(value)


def coefficient(name: str, value: float | None) -> float:
    if value is not None and value < 0:
        raise Error(f"{name} must lie between 0 and 1, not {value}")
    return -1 if value is None else value


def shapes_in(dim: int | Shapes) -> dict[str, tuple[int, ...]] | None:
    if not isinstance(dim, Mapping):
        return None
    return {name: tuple(whole("a length", n) for n in shape) for name, shape in dim.items()}


def gpu_in(options: Options) -> str | None:
    """The name of the GPU, with its number. PyTorch holds its arrays, and knows the current one."""
    name = str(options.get("device") or "cpu")
    if name == "cuda":
        import torch

        name = f"cuda:{torch.cuda.current_device()}"
    return None if name == "cpu" else name


def pack(dim: int | Shapes, method: str, compressor: str, options: Options) -> tuple[object, ...]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    if options.get("start") not in _STARTS:
        raise Error(f"start takes 'zero' or 'gradient', not {options['start']!r}")
    shapes = shapes_in(dim) or {}
    return (
        method,
        compressor,
        0 if isinstance(dim, Mapping) else whole("dim", dim),
        tuple((name, array("Q", shape).tobytes()) for name, shape in shapes.items()),
        coefficient("eta", options.get("eta")),
        coefficient("beta", options.get("beta")),
        whole("resync_period", options.get("resync_period", 0), 32),
        _STARTS.index(options.get("start")),
        whole("warmup", options.get("warmup", 0)),
        whole("repeats", options.get("repeats", 0), 32),
        whole("seed", options.get("seed", 0)),
        whole("threads", options.get("threads", 0), 32),
        options.get("isa"),
        gpu_in(options),
        options.get("rollback", False),
        options.get("keep_client_estimators", False),
        options.get("error_outside", False),
        options.get("receiver", False),
        options.get("sampled", False),
        options.get("generous", False),
        whole("slices", options.get("slices", 0), 32),
        whole("slice", options.get("slice", 0), 32),
        options.get("downlink"),
    )


def describe(settings: tuple[object, ...]) -> Description:
    return Description(*_core.describe(settings))


def plan_exchange(
    dim: int | Shapes,
    clients: int,
    method: str = "auto",
    compressor: str = "auto",
    *,
    ranks: int | None = None,
    **options: Unpack[Options],
) -> ExchangePlan:
    """How the messages of that many clients should travel; by default each is a rank."""
    counts = whole("clients", clients, 32), whole("ranks", clients if ranks is None else ranks, 32)
    downlink, slices, owners = _core.plan_exchange(pack(dim, method, compressor, options), *counts)
    return ExchangePlan(downlink, slices, array("I", owners).tolist())


def _catalogue(of_methods: bool) -> dict[str, str]:
    indices = itertools.count()
    return dict(iter(lambda: _core.catalogue_item(of_methods, next(indices)), None))


def methods() -> dict[str, str]:
    """Each method's name, and what it does."""
    return _catalogue(True)


def compressors() -> dict[str, str]:
    """An example of each compressor's SPEC, and what it does."""
    return _catalogue(False)
