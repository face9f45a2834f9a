from functools import partial
from typing import Unpack

from econtrol import _core
from econtrol._arrays import Bytes, Shapes, Vector, as_input
from econtrol._party import Party
from econtrol._settings import Options, coefficient, whole


class Client(Party):
    """Turns each round's gradient into a message.

    `dim` is the number of entries, or a dict of the arrays' shapes by name.
    """

    _create = staticmethod(_core.client_create)

    def __init__(
        self,
        dim: int | Shapes,
        method: str = "auto",
        compressor: str = "auto",
        *,
        rank: int = 0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(dim, whole("rank", rank, 32), method, compressor, options)

    def encode(self, gradient: Vector) -> bytes:
        """One round. With named arrays, one that is None sits it out."""
        if self.shapes is None and self._gpu is None and hasattr(gradient, "ndim"):
            return _core.client_encode(self._handle, (as_input(gradient),))
        return _core.client_encode(self._ready(), self._lent(gradient))

    def encode_into(self, gradient: Vector, buffer: Bytes) -> int:
        """The same in `message_bound` bytes, which for a GPU are best pinned. Returns the size."""
        return _core.client_encode(self._ready(), self._lent(gradient), buffer)

    @property
    def message_bound(self) -> int:
        """Room for the next message."""
        return _core.client_message_bound(self._handle)

    def rollback(self) -> None:
        """Calls the last round off. It needs the option `rollback`."""
        _core.client_close_round(self._ready(), False)

    def confirm(self) -> None:
        """Says that the last round will not be called off, which speeds up the next."""
        _core.client_close_round(self._handle, True)

    def retune(
        self, compressor: str | None = None, eta: float | None = None, beta: float | None = None
    ) -> None:
        """From the next round on. An eta or beta that is left out is the compressor's default."""
        _core.client_retune(
            self._ready(), compressor, coefficient("eta", eta), coefficient("beta", beta)
        )

    def rescale(self, error: float = 1, estimator: float = 1) -> None:
        """Multiplies e and h. All clients and the server must scale h alike, in the same round."""
        _core.client_rescale(self._ready(), error, estimator)

    @property
    def round(self) -> int:
        """How many messages it has sent."""
        return _core.client_round(self._handle)

    def error(self, out: Vector = None) -> Vector:
        """A copy of e, what it has yet to send: in `out`, or a new NumPy array."""
        return self._read(partial(_core.client_read, self._ready(), False), out)

    def estimator(self, out: Vector = None) -> Vector:
        """The same of h."""
        return self._read(partial(_core.client_read, self._ready(), True), out)
