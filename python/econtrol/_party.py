"""What clients and servers have in common."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from econtrol import _core
from econtrol._arrays import Bytes, Floats, Shapes, Vector, as_inputs, as_output
from econtrol._settings import Options, describe, gpu_in, pack, shapes_in


class Party:
    _create: Callable[[tuple[object, ...], int], object]

    def __init__(
        self, dim: int | Shapes, number: int, method: str, compressor: str, options: Options
    ) -> None:
        self._arguments = pack(dim, method, compressor, options), number
        self._handle = self._create(*self._arguments)
        self.shapes = shapes_in(dim)
        self.description = describe(self._arguments[0])
        self._is_sliced = options.get("slices", 0) > 1
        self._gpu: Any = None
        if name := gpu_in(options):
            import torch

            self._gpu = torch.device(name)

    def _ready(self) -> object:
        """The handle, which on a GPU now works on PyTorch's current stream."""
        if self._gpu is not None:
            stream = sys.modules["torch"].cuda.current_stream(self._gpu)
            _core.use_stream(self._handle, stream.cuda_stream)
        return self._handle

    def _lent(self, gradient: Vector) -> Iterable[object]:
        return as_inputs(gradient, self.shapes, self._gpu)

    def _new_vector(self) -> Floats:
        return (np.zeros if self._is_sliced else np.empty)(self.description.dim, np.float32)

    def _read(self, read: Callable[[object], None], out: Vector) -> Any:
        out = self._new_vector() if out is None else out
        read(as_output(out))
        return out

    def state(self) -> bytes:
        """All that is needed to go on, bit for bit."""
        return _core.state_export(self._ready())

    def load_state(self, state: Bytes) -> None:
        """Takes the state of one that had the same settings."""
        _core.state_import(self._ready(), state)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self.state()}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._handle = self._create(*self._arguments)
        self.load_state(fields["_handle"])
