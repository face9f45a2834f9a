"""A model's arrays as one vector to compress, and those that travel exactly."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from econtrol import _core
from econtrol._arrays import Floats
from econtrol.errors import Error

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


class Slot(NamedTuple):
    name: str
    shape: tuple[int, ...]
    exact: bool


def in_range(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.abs(values) < np.float64(_core.MAX_FEDERATED)


def _is_matrix(values: NDArray[Any]) -> bool:
    return sum(length > 1 for length in values.shape) > 1


@dataclass(frozen=True)
class Layout:
    slots: tuple[Slot, ...]

    @classmethod
    def of(cls, model: Arrays, exact: Collection[str]) -> Self:
        """Beside matrices, vectors are small, and some are variances that must stay positive."""
        if model and (unknown := set(exact) - model.keys()):
            raise Error(f"`exact` names '{min(unknown)}', which is not among the model's arrays")
        floats = {
            name: values
            for name, values in model.items()
            if name not in exact
            and values.dtype.kind == "f"
            and values.size > 1
            and in_range(values).all()
        }
        lossy = {name for name, values in floats.items() if _is_matrix(values)} or floats.keys()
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
