"""Messages without a method's memory."""

import functools
import math
from typing import NamedTuple

import numpy as np

from econtrol import _core
from econtrol._arrays import Bytes, Floats, Vector, as_input, as_outputs, listed
from econtrol._settings import describe, pack
from econtrol.errors import Error


class MessageInfo(NamedTuple):
    rank: int
    round: int
    dim: int
    entries: int
    size: int


@functools.lru_cache
def _needs_shapes(compressor: str) -> bool:
    return describe(pack(1, "compressed-sgd", compressor, {})).factors_matrices


def compress(x: Vector, compressor: str = "auto", seed: int = 0) -> bytes:
    """The message of C(x). A random compressor draws the same again for the same seed."""
    arrays = listed(x, None)
    shapes = {str(i): np.shape(array) for i, array in enumerate(arrays)}
    # The other compressors give the same message for any shapes.
    dim = shapes if _needs_shapes(compressor) else sum(map(math.prod, shapes.values()))
    client = _core.client_create(pack(dim, "compressed-sgd", compressor, {"seed": seed}), 0)
    return _core.client_encode(client, map(as_input, arrays))


def inspect(message: Bytes) -> MessageInfo:
    """What its header says, unchecked."""
    return MessageInfo(*_core.message_inspect(message))


def decompress(message: Bytes, out: Floats | None = None) -> Floats:
    """The message's vector, flat or in `out`.

    A few bytes can claim any length. So without `out`, a message may have 2^27 entries, or 2^16
    for each of its bytes, and at most 2^30.
    """
    dim, size = inspect(message).dim, memoryview(message).nbytes
    if out is None and dim > min(max(1 << 27, size << 16), 1 << 30):
        raise Error(f"a message of {size} bytes claims {dim} entries; if that is right, give out=")
    out = np.empty(dim, np.float32) if out is None else out
    if not isinstance(out, np.ndarray):
        raise TypeError("out must be a NumPy array; for a tensor, give tensor.numpy()")
    _core.message_decode(message, dim, out)
    return out


def add_message(message: Bytes, to: Vector, factor: float = 1) -> None:
    """Adds `factor` times the message's vector."""
    _core.message_add(message, as_outputs(to, None), factor)
