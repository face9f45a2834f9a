"""What clients and servers have in common."""

from collections.abc import Callable
from typing import Any

from econtrol import _core
from econtrol._arrays import Bytes, Shapes
from econtrol._settings import Options, describe, pack, shapes_in


class Party:
    _create: Callable[[tuple[object, ...], int], object]

    def __init__(
        self, dim: int | Shapes, number: int, method: str, compressor: str, options: Options
    ) -> None:
        self._arguments = pack(dim, method, compressor, options), number
        self._handle = self._create(*self._arguments)
        self.shapes = shapes_in(dim)
        self.description = describe(self._arguments[0])

    def state(self) -> bytes:
        """All that is needed to go on, bit for bit."""
        return _core.state_export(self._handle)

    def load_state(self, state: Bytes) -> None:
        """Takes the state of one that had the same settings."""
        _core.state_import(self._handle, state)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self.state()}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._handle = self._create(*self._arguments)
        self.load_state(fields["_handle"])
