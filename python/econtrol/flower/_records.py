"""Flower's records of plain arrays. Its own conversions copy, and parse or print each header."""

import functools
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord
from flwr.common.constant import SType
from numpy.lib import format as npy
from numpy.typing import NDArray

from econtrol.flower._layout import Arrays

_TYPES = {np.dtype(code).name: np.dtype(code) for code in "fde?bhiqBHIQFD"}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}


@functools.lru_cache(maxsize=1024)
def _header(name: str, shape: tuple[int, ...]) -> bytes:
    file = io.BytesIO()
    fields = {"descr": _TYPES[name].str, "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(file, fields)
    return file.getvalue()


def _values_in(array: Array) -> NDArray[Any]:
    if array.stype == SType.NUMPY and array.dtype in _TYPES:
        shape = tuple(array.shape)
        header = _header(array.dtype, shape)
        if array.data.startswith(header):
            dtype, count = _TYPES[array.dtype], math.prod(shape)
            return np.frombuffer(array.data, dtype, count, len(header)).reshape(shape)
    return array.numpy()


def _array_of(values: NDArray[Any]) -> Array:
    name = _NAMES.get(values.dtype)
    if name is None or not values.flags.c_contiguous:
        return Array(values)
    data = b"".join([_header(name, values.shape), values.data])
    return Array(name, values.shape, SType.NUMPY, data)


def to_numpy(record: Mapping[str, Array]) -> dict[str, NDArray[Any]]:
    """The arrays may be read-only."""
    return {name: _values_in(array) for name, array in record.items()}


def to_record(model: Arrays) -> ArrayRecord:
    record = ArrayRecord()  # which would make each Array of a dict again
    for name, values in model.items():
        record[name] = _array_of(values)
    return record


def is_same(a: Mapping[str, Array], b: Mapping[str, Array]) -> bool:
    """Quick for a copy, whose bytes are the same objects."""
    return list(a) == list(b) and all(a[name].data == b[name].data for name in a)
