"""A model's arrays as one vector to compress, and a bundle of those that travel exactly."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from econtrol import _core
from econtrol._arrays import Floats
from econtrol.errors import Error, MalformedError

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

# A bundle gives each array's type as its place here.
_CODES = "f4 f8 f2 b1 i1 i2 i4 i8 u1 u2 u4 u8 c8 c16"
_TYPES = [np.dtype(f"<{code}") for code in _CODES.split()]


class Slot(NamedTuple):
    name: str
    shape: tuple[int, ...]
    exact: bool


def in_range(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.abs(values) < np.float64(_core.MAX_FEDERATED)


def _is_matrix(values: NDArray[Any]) -> bool:
    return sum(length > 1 for length in values.shape) > 1


def _type_code(name: str, values: NDArray[Any]) -> int:
    dtype = values.dtype.newbyteorder("<")
    if dtype not in _TYPES:
        raise TypeError(f"array '{name}' holds {values.dtype}, and econtrol sends only numbers")
    return _TYPES.index(dtype)


@dataclass(frozen=True)
class Layout:
    slots: tuple[Slot, ...]

    @classmethod
    def of(cls, model: Arrays, exact: Collection[str]) -> Self:
        """Beside matrices, vectors are small, and some are variances that must stay positive."""
        if unknown := set(exact) - model.keys():
            raise Error(f"`exact` names '{min(unknown)}', which is not among the model's arrays")
        floats = {
            name: values
            for name, values in model.items()
            if name not in exact and values.dtype.kind == "f" and in_range(values).all()
        }
        lossy = {name for name, values in floats.items() if _is_matrix(values)} or {
            name for name, values in floats.items() if values.size > 1
        }
        if not lossy:
            raise Error("the model has no array of finite floats to compress")
        return cls(tuple(Slot(name, v.shape, name not in lossy) for name, v in model.items()))

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the arrays in the vector."""
        return {slot.name: slot.shape for slot in self.slots if not slot.exact}

    def new_vector(self) -> Floats:
        return np.empty(sum(map(math.prod, self.shapes.values())), np.float32)

    def views(self, vector: Floats) -> Iterator[tuple[str, Floats]]:
        begin = 0
        for name, shape in self.shapes.items():
            end = begin + math.prod(shape)
            yield name, vector[begin:end].reshape(shape)
            begin = end

    def misfit(self, model: Arrays) -> str | None:
        """How the arrays differ from these, if they do."""
        if odd := model.keys() ^ {slot.name for slot in self.slots}:
            return f"array '{min(odd)}' is {'new' if min(odd) in model else 'missing'}"
        for name, shape, exact in self.slots:
            if model[name].shape != shape:
                return f"array '{name}' has the shape {model[name].shape}, not {shape}"
            if not exact and model[name].dtype.kind != "f":
                return f"array '{name}' holds {model[name].dtype}, not floats"
        return None

    def bundle(self, model: Arrays) -> bytes:
        """Every array's type, and then the exact arrays' entries."""
        codes = bytes(_type_code(slot.name, model[slot.name]) for slot in self.slots)
        return codes + b"".join(
            model[slot.name].astype(_TYPES[code], copy=False).tobytes()
            for slot, code in zip(self.slots, codes, strict=True)
            if slot.exact
        )

    def unbundle(self, bundle: bytes, lossy: Arrays) -> dict[str, NDArray[Any]]:
        """The whole model: the exact arrays, and the others in the bundle's types."""
        at = len(self.slots)
        if len(bundle) < at or max(bundle[:at]) >= len(_TYPES):
            raise MalformedError("the list of the arrays' types is damaged")
        typed = [(slot, _TYPES[code]) for slot, code in zip(self.slots, bundle, strict=False)]
        size = at + sum(math.prod(s.shape) * dtype.itemsize for s, dtype in typed if s.exact)
        if len(bundle) != size:
            raise MalformedError(f"the exact arrays take {len(bundle)} bytes instead of {size}")
        model: dict[str, NDArray[Any]] = {}
        for (name, shape, exact), dtype in typed:
            if exact:
                model[name] = np.frombuffer(bundle, dtype, math.prod(shape), at).reshape(shape)
                at += model[name].nbytes
            elif dtype.kind == "f":
                with np.errstate(over="ignore"):
                    model[name] = lossy[name].astype(dtype, copy=False)
            else:
                raise MalformedError(f"array '{name}' is said to hold {dtype}, not floats")
        return model
