import sys
from array import array
from collections.abc import Iterable
from functools import partial
from typing import TypeVar, Unpack, overload

from econtrol import _core
from econtrol._arrays import Bytes, Floats, Shapes, Vector, as_output, as_outputs
from econtrol._party import Party
from econtrol._settings import Options, whole

Out = TypeVar("Out")


class Server(Party):
    """Turns each round's messages into a direction. Give it the clients' settings."""

    _create = staticmethod(_core.server_create)

    def __init__(
        self,
        dim: int | Shapes,
        clients: int,
        method: str = "auto",
        compressor: str = "auto",
        *,
        weights: Iterable[float] | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(dim, whole("clients", clients, 32), method, compressor, options)
        if weights is not None:
            self.set_weights(weights)

    @overload
    def aggregate(self, messages: Iterable[Bytes], out: None = None) -> Floats: ...
    @overload
    def aggregate(self, messages: Iterable[Bytes], out: Out) -> Out: ...
    def aggregate(self, messages: Iterable[Bytes], out: Vector = None) -> Vector:
        """One round: the next message of one or more clients. The result is flat, or `out`."""
        if out is not None:
            arrays = as_outputs(out, self.shapes)
        elif self._gpu is None:
            arrays = [out := self._new_vector()]
        else:
            torch = sys.modules["torch"]
            out = torch.zeros(self.description.dim, dtype=torch.float32, device=self._gpu)
            arrays = [as_output(out)]
        _core.server_aggregate(self._ready(), _checked(messages), arrays)
        return out

    def apply(self, messages: Iterable[Bytes], to: Vector, factor: float) -> None:
        """One round that adds `factor` times the direction; a step of SGD, if it is negative."""
        _core.server_aggregate(
            self._ready(), _checked(messages), as_outputs(to, self.shapes), factor
        )

    def relay(self, messages: Iterable[Bytes], like: Vector = None) -> bytes:
        """One round whose direction is compressed by the `downlink`, for a `receiver`.

        If arrays sat the round out, give a client's gradient as `like`: they then do so here too.
        """
        marks = () if like is None else (self._lent(like),)
        return _core.server_relay(self._ready(), _checked(messages), *marks)

    def add_message(self, message: Bytes, to: Vector, factor: float = 1) -> None:
        """`econtrol.add_message` for arrays on the server's device. It is no round."""
        _core.message_add(message, as_outputs(to, self.shapes), factor, self._ready())

    def set_weights(self, weights: Iterable[float]) -> None:
        """One for each client; only their ratios count."""
        _core.server_set_weights(self._ready(), array("d", weights).tobytes())

    def reset_client(self, rank: int) -> None:
        """Forgets a client, so that a new one can take its rank."""
        _core.server_reset_client(self._ready(), whole("rank", rank, 32))

    def rescale(self, error: float = 1, estimator: float = 1) -> None:
        """Multiplies the downlink's e, if there is one, and h."""
        _core.server_rescale(self._ready(), error, estimator)

    def estimator(self, out: Vector = None) -> Vector:
        """A copy of the weighted mean of the clients' h: in `out`, or a new NumPy array."""
        return self._read(partial(_core.server_read, self._ready()), out)


def _checked(messages: Iterable[Bytes]) -> Iterable[Bytes]:
    if isinstance(messages, bytes | bytearray):
        raise TypeError("give a list of messages, even if there is only one")
    return messages
