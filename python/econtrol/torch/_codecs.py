"""One rank's clients and servers: one of each for every slice of the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from econtrol import Client, Server, _core, plan_exchange
from econtrol._arrays import Bytes, Shapes, as_output
from econtrol._settings import Options


class Codecs:
    """Tensors go to the extension once, and not once for each slice."""

    def __init__(
        self, dim: Shapes, rank: int, ranks: int, settings: tuple[str, str], options: Options
    ) -> None:
        if {"slice", "receiver"} & {*options}:
            raise TypeError("the options slice and receiver are set by the exchange itself")
        self.plan = plan_exchange(dim, ranks, *settings, **options)
        sliced: list[Options] = [
            {**options, "downlink": self.plan.downlink, "slices": self.plan.slices, "slice": i}
            for i in range(self.plan.slices)
        ]
        self._clients = [Client(dim, *settings, rank=rank, **each) for each in sliced]
        self._servers = [Server(dim, ranks, *settings, **sliced[i]) for i in self.served_by(rank)]
        receiving: list[Options] = [{**each, "receiver": True} for each in sliced]
        self._receivers = [
            Server(dim, 1, *settings, **each) for each in receiving if self.plan.downlink
        ]
        self._rooms = [np.empty(0, "u1")] * self.plan.slices
        self.description = self._clients[0].description

    def served_by(self, rank: int) -> list[int]:
        owners = self.plan.owners or [rank] * self.plan.slices
        return [i for i, owner in enumerate(owners) if owner == rank]

    @property
    def round(self) -> int:
        """It is -1 if a failure has left the slices apart."""
        first, *others = {client.round for client in self._clients}
        return -1 if others else first

    def encode(self, inputs: Sequence[object]) -> list[Bytes]:
        """The messages last until the next call."""
        gpu = self._clients[0]._gpu
        lent = self._clients[0]._lent(inputs)
        messages: list[Bytes] = []
        for i, client in enumerate(self._clients):
            bound = client.message_bound
            # A dense start's room is neither pinned nor kept.
            if not bound <= self._rooms[i].size <= 2 * bound:
                pinned = gpu is not None and (
                    client.round > 0 or not self.description.starts_at_gradient
                )
                room = torch.empty(
                    bound + bound // 16, dtype=torch.uint8, device="cpu", pin_memory=pinned
                )
                self._rooms[i] = room.numpy()
            messages.append(
                self._rooms[i][: _core.client_encode(client._ready(), lent, self._rooms[i])]
            )
        return messages

    def take_out(self, messages: Sequence[Bytes], arrays: Sequence[Tensor]) -> None:
        lent = [*map(as_output, arrays)]
        for server, message in zip(self._receivers or self._servers, messages, strict=True):
            _core.message_add(message, lent, -1, server._ready())

    def relay(self, received: Sequence[Sequence[Bytes]], inputs: Sequence[object]) -> list[bytes]:
        """Each rank's parts begin with its messages for the slices that are served here."""
        marks = self._clients[0]._lent(inputs) if self._servers else []
        return [
            _core.server_relay(server._ready(), [parts[i] for parts in received], marks)
            for i, server in enumerate(self._servers)
        ]

    def finish(
        self, by_slice: Sequence[Sequence[Bytes]], arrays: Sequence[Tensor], *factor: float
    ) -> None:
        """Writes the direction, or adds that multiple of it. With a downlink, give its messages."""
        lent = [*map(as_output, arrays)]
        for server, messages in zip(self._receivers or self._servers, by_slice, strict=True):
            _core.server_aggregate(server._ready(), messages, lent, *factor)

    def read_error(self, into: Tensor) -> None:
        for client in self._clients:
            client.error(into)

    def rescale(self, error: float, estimator: float) -> None:
        for party in self._parties():
            party.rescale(error, estimator)

    def state_dict(self) -> dict[str, Any]:
        """As tensors, so that torch.load takes it with weights_only."""
        states = (np.frombuffer(party.state(), "u1").copy() for party in self._parties())
        return {"codecs": [*map(torch.from_numpy, states)]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for party, saved in zip(self._parties(), state["codecs"], strict=True):
            party.load_state(saved.cpu().numpy())

    def _parties(self) -> list[Client | Server]:
        return [*self._clients, *self._servers, *self._receivers]
