"""What travels beside the compressed vector: the exact arrays, and what must hold of the others."""

import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from econtrol._core import MAX_FEDERATED
from econtrol.errors import MalformedError
from econtrol.flower._layout import Arrays, Layout

_CODES = "f4 f8 f2 b1 i1 i2 i4 i8 u1 u2 u4 u8 c8 c16"
_TYPES = [np.dtype(f"<{code}") for code in _CODES.split()]
_PLACE = np.dtype("<u4")

# Added to an array's place in _TYPES.
_HAS_FLOOR, _IS_TWIN = 64, 128

_GLANCE = 64  # entries that rule most arrays out


def twins_in(layout: Layout, model: Arrays) -> dict[str, str]:
    """Each array that equals an earlier one. Tied weights would part if they were rounded apart."""
    firsts: dict[object, str] = {}
    twins = {}
    for name in layout.shapes:
        values = model[name]
        glance = values.flat[:: values.size // _GLANCE + 1].tobytes()
        first = firsts.setdefault((values.shape, values.dtype, glance), name)
        if first != name and np.array_equal(values, model[first]):
            twins[name] = first
    return twins


def _floor(values: NDArray[Any]) -> NDArray[Any] | None:
    """Of an array without negative entries, such as variances, which must not gain any."""
    if (values.flat[:_GLANCE] < 0).any():
        return None
    least = np.asarray(values.min())
    return least if least >= 0 else None


def _type_code(name: str, values: NDArray[Any]) -> int:
    dtype = values.dtype.newbyteorder("<")
    if dtype not in _TYPES:
        raise TypeError(f"array '{name}' holds {values.dtype}, and econtrol sends only numbers")
    return _TYPES.index(dtype)


def pack(layout: Layout, model: Arrays, twins: dict[str, str]) -> bytes:
    places = {slot.name: place for place, slot in enumerate(layout.slots)}
    codes, parts = bytearray(), []
    for name, _, exact in layout.slots:
        code = _type_code(name, model[name])
        if exact:
            parts.append(model[name].astype(_TYPES[code], copy=False).tobytes())
        elif name in twins:
            parts.append(np.asarray(places[twins[name]], _PLACE).tobytes())
            code += _IS_TWIN
        elif (floor := _floor(model[name])) is not None:
            parts.append(floor.astype(_TYPES[code]).tobytes())
            code += _HAS_FLOOR
        codes.append(code)
    return b"".join([codes, *parts])


def _read(source: io.BytesIO, dtype: np.dtype[Any], shape: tuple[int, ...] = ()) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    data = source.read(size)
    if len(data) < size:
        raise MalformedError("the exact arrays are cut short")
    return np.frombuffer(data, dtype).reshape(shape)


def _as_type(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if values.dtype == dtype:
        return values
    with np.errstate(over="ignore"):
        return values.astype(dtype)


def unpack(layout: Layout, bundle: bytes, lossy: Arrays) -> dict[str, NDArray[Any]]:
    """The whole model. It may use the memory of `lossy`."""
    source = io.BytesIO(bundle)
    codes = _read(source, np.dtype("u1"), (len(layout.slots),)).tolist()
    model: dict[str, NDArray[Any]] = {}
    for (name, shape, exact), code in zip(layout.slots, codes, strict=True):
        mark, place = code - code % _HAS_FLOOR, code % _HAS_FLOOR
        if place >= len(_TYPES) or mark not in ((0,) if exact else (0, _HAS_FLOOR, _IS_TWIN)):
            raise MalformedError("the list of the arrays' types is damaged")
        dtype = _TYPES[place]
        if exact:
            model[name] = _read(source, dtype, shape)
        elif dtype.kind != "f":
            raise MalformedError(f"array '{name}' is said to hold {dtype}, not floats")
        elif mark == _IS_TWIN:
            first = int(_read(source, _PLACE))
            if first >= len(model) or layout.slots[first][1:] != (shape, False):
                raise MalformedError(f"array '{name}' is said to equal one that it cannot")
            model[name] = model[layout.slots[first].name]
        else:
            model[name] = _as_type(lossy[name], dtype)
            if mark == _HAS_FLOOR:
                floor = _read(source, dtype)
                if not 0 <= floor <= np.float64(MAX_FEDERATED):
                    raise MalformedError(f"array '{name}' is said to lie above {floor}")
                np.maximum(model[name], floor, out=model[name])
    if source.read(1):
        raise MalformedError("the exact arrays are too long")
    return model
