"""NumPy arrays and torch tensors as the extension takes them. Only an unfit input is copied."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from econtrol.errors import Error

Floats: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = bytes | bytearray | memoryview | NDArray[np.uint8]
Shapes: TypeAlias = Mapping[str, Sequence[int]]

# An array or tensor, a list of them, or a dict of them by name.
Vector: TypeAlias = Any

_FLOAT32, _FLOAT16 = np.dtype(np.float32), np.dtype(np.float16)


class Frozen(NamedTuple):
    """Stands for an array that sits a round out."""

    length: int


class Lent(list[object]):
    """Arrays that are already as the extension takes them, for use in several calls."""


def _is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_tensor(tensor: Any, device: Any) -> object:
    torch = sys.modules["torch"]
    dtype = tensor.dtype
    if not dtype.is_floating_point or tensor.layout is not torch.strided:
        raise TypeError(f"a tensor must be dense and hold floats, not {tensor.layout} {dtype}")
    if dtype.itemsize not in (2, 4):
        tensor = tensor.float()
    in_place = tensor.is_cpu if device is None else tensor.get_device() == device.index
    if not in_place or not tensor.is_contiguous() or tensor.is_neg():
        tensor = tensor.to(device or "cpu").resolve_neg().contiguous()
    return torch.to_dlpack(tensor)


def as_input(array: Any, device: Any = None) -> object:
    """`device` is the torch.device of a GPU, to which tensors are then taken."""
    if type(array) is np.ndarray and array.dtype is _FLOAT32 and array.flags.c_contiguous:
        return array
    if _is_tensor(array):
        return _from_tensor(array, device)
    if isinstance(array, Frozen):
        return array.length
    if np.ma.is_masked(array):
        raise TypeError("the array has masked entries; fill them first")
    values = np.asarray(array)
    if values.dtype.kind != "f":
        raise TypeError(f"an array must hold floats, not {values.dtype}")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, _FLOAT16 if values.dtype == _FLOAT16 else _FLOAT32)


def as_output(array: Any) -> object:
    if not _is_tensor(array):
        return array
    torch = sys.modules["torch"]
    torch.autograd.graph.increment_version(array)
    return torch.to_dlpack(array)


def as_inputs(vector: Vector, shapes: Shapes | None, device: Any) -> Iterable[object]:
    if isinstance(vector, Lent):
        return vector
    return [as_input(array, device) for array in listed(vector, shapes)]


def as_outputs(vector: Vector, shapes: Shapes | None) -> Iterable[object]:
    return vector if isinstance(vector, Lent) else map(as_output, listed(vector, shapes))


def listed(vector: Vector, shapes: Shapes | None) -> Sequence[Any]:
    """The vector's arrays in the order of the shapes, with those that are None frozen."""
    if isinstance(vector, Mapping):
        if shapes is not None and vector.keys() != shapes.keys():
            odd = sorted(map(str, vector.keys() ^ shapes.keys()))
            raise Error(f"the arrays' names differ from the settings' in {', '.join(odd)}")
        vector = [vector[name] for name in shapes or vector]
    elif isinstance(vector, Iterator):
        vector = list(vector)
    elif not isinstance(vector, list | tuple) or (vector and isinstance(vector[0], float | int)):
        vector = [vector]
    if shapes is None or len(vector) != len(shapes):
        arrays: Sequence[Any] = vector
        return arrays
    for array, (name, shape) in zip(vector, shapes.items(), strict=True):
        found = getattr(array, "shape", shape)
        if found != shape and len(found) > 1:
            raise Error(f"array '{name}' has the shape {tuple(found)}, not {shape}")
    pairs = zip(vector, shapes.values(), strict=True)
    return [Frozen(math.prod(shape)) if array is None else array for array, shape in pairs]
