"""Just enough of the C API, through ctypes, for the benchmarks and the tests."""

import ctypes as c
import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BUILD = Path(os.environ.get("ECONTROL_BUILD", Path(__file__).parent.parent / "build"))
library = c.CDLL(str(BUILD / "libecontrol.so"))
error = c.create_string_buffer(320)


class Settings(c.Structure):
    _fields_ = (
        ("method", c.c_char_p),
        ("compressor", c.c_char_p),
        ("dim", c.c_uint64),
        ("arrays", c.c_void_p),
        ("array_count", c.c_size_t),
        ("beta", c.c_double),
        ("resync_period", c.c_uint32),
        ("start", c.c_int),
        ("warmup", c.c_uint64),
        ("repeats", c.c_uint32),
        ("slices", c.c_uint32),
        ("slice", c.c_uint32),
        ("downlink", c.c_char_p),
        ("sampled", c.c_bool),
        ("generous", c.c_bool),
        ("eta", c.c_double),
        ("seed", c.c_uint64),
        ("threads", c.c_uint),
        ("isa", c.c_char_p),
        ("device", c.c_char_p),
        ("rollback", c.c_bool),
        ("keep_client_estimators", c.c_bool),
        ("receiver", c.c_bool),
        ("error_outside", c.c_bool),
        ("no_overshoot", c.c_bool),
    )


class _Array(c.Structure):
    """An ectl_input, whose first three fields are an ectl_output."""

    _fields_ = (
        ("data", c.c_void_p),
        ("length", c.c_uint64),
        ("dtype", c.c_int),
        ("frozen", c.c_bool),
    )


class _Bytes(c.Structure):
    _fields_ = (("data", c.c_char_p), ("size", c.c_size_t))


library.ectl_default_settings.restype = Settings
library.ectl_client_message_bound.restype = c.c_size_t
library.ectl_client_state_size.restype = c.c_size_t


def check(status: int) -> None:
    if status != 0:
        raise ValueError(error.value.decode())


def address(array: Floats) -> c.c_void_p:
    return c.c_void_p(array.ctypes.data)


def settings(method: str, compressor: str, dim: int, **others: float | bytes | None) -> Settings:
    made: Settings = library.ectl_default_settings()
    made.method, made.compressor, made.dim = method.encode(), compressor.encode(), dim
    for name, value in others.items():
        setattr(made, name, value)
    return made


def decode(message: bytes, dim: int, into: Floats | None = None, begin: int = 0) -> Floats:
    """Entries `begin` to `dim - 1`."""
    values = np.empty(dim - begin, np.float32) if into is None else into
    size, first, end = c.c_size_t(len(message)), c.c_uint64(begin), c.c_uint64(dim)
    check(library.ectl_message_decode(message, size, first, end, address(values), error))
    return values


class Client:
    def __init__(self, chosen: Settings, number: int = 0) -> None:
        self.dim: int = chosen.dim
        self._handle = c.c_void_p()
        check(library.ectl_client_create(c.byref(chosen), number, c.byref(self._handle), error))
        weakref.finalize(self, library.ectl_client_destroy, self._handle)
        self._buffer = np.empty((12 + 5 * max(chosen.repeats, 2)) * self.dim + 20000, np.uint8)
        self._gradient = _Array(length=self.dim)
        self._size = c.c_size_t()
        self.arguments = (
            self._handle,
            c.byref(self._gradient),
            c.c_size_t(1),
            c.c_void_p(self._buffer.ctypes.data),
            c.c_size_t(self._buffer.size),
            c.byref(self._size),
            error,
        )

    def encode_at(self, gradient_address: int) -> None:
        """A round with as little Python as can be. The message stays in the buffer."""
        self._gradient.data = gradient_address
        check(library.ectl_client_encode(*self.arguments))

    def encode(self, gradient: Floats) -> bytes:
        self.encode_at(gradient.ctypes.data)
        return self._buffer[: self._size.value].tobytes()

    def confirm(self) -> None:
        library.ectl_client_confirm(self._handle)

    def read(self) -> tuple[Floats, Floats]:
        e, h = np.empty(self.dim, np.float32), np.empty(self.dim, np.float32)
        library.ectl_client_read(self._handle, address(e), address(h), None)
        return e, h

    def export(self) -> bytes:
        state = c.create_string_buffer(library.ectl_client_state_size(self._handle))
        check(library.ectl_client_export(self._handle, state, c.c_size_t(len(state)), error))
        return state.raw


class Server:
    def __init__(self, chosen: Settings, weights: Sequence[float]) -> None:
        self.dim: int = chosen.dim
        self._handle = c.c_void_p()
        count = len(weights)
        check(library.ectl_server_create(c.byref(chosen), count, c.byref(self._handle), error))
        weakref.finalize(self, library.ectl_server_destroy, self._handle)
        listed = (c.c_double * count)(*weights)
        check(library.ectl_server_set_weights(self._handle, listed, error))

    def aggregate(self, messages: Sequence[bytes]) -> Floats:
        direction = np.empty(self.dim, np.float32)
        listed = (_Bytes * len(messages))(*(_Bytes(each, len(each)) for each in messages))
        output = c.byref(_Array(address(direction), self.dim))
        count, one = c.c_size_t(len(messages)), c.c_size_t(1)
        check(library.ectl_server_aggregate(self._handle, listed, count, output, one, error))
        return direction
