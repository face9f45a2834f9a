"""One rank's clients and servers: one of each for every slice of the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from econtrol import Client, Server, plan_exchange
from econtrol._arrays import Bytes, Lent, Shapes
from econtrol._settings import Options


class Codecs:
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
        self.served = [
            [i for i, owner in enumerate(self.plan.owners or [each] * len(sliced)) if owner == each]
            for each in range(ranks)
        ]  # the slices of each rank
        self._clients = [Client(dim, *settings, rank=rank, **each) for each in sliced]
        self._servers = [Server(dim, ranks, *settings, **sliced[i]) for i in self.served[rank]]
        receiving: list[Options] = [{**each, "receiver": True} for each in sliced]
        self._receivers = [
            Server(dim, 1, *settings, **each) for each in receiving if self.plan.downlink
        ]
        self._rooms = [np.empty(0, "u1")] * self.plan.slices
        self._pins = str(options["device"]) != "cpu"
        self.version = object()  # another whenever e may have changed
        self.description = self._clients[0].description

    @property
    def round(self) -> int:
        """It is -1 if a failure has left the slices apart."""
        first, *others = {client.round for client in self._clients}
        return -1 if others else first

    def encode(self, inputs: Lent) -> list[Bytes]:
        """The messages last until the next call."""
        self.version = object()
        self._rooms = [*map(self._room_for, self._clients, self._rooms)]
        pairs = zip(self._clients, self._rooms, strict=True)
        return [room[: client.encode_into(inputs, room)] for client, room in pairs]

    def _room_for(self, client: Client, last: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A dense start's room is neither pinned nor kept."""
        bound = client.message_bound
        if bound <= last.size <= 2 * bound:
            return last
        pinned = self._pins and (client.round > 0 or not self.description.starts_at_gradient)
        size = bound + bound // 16
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=pinned).numpy()

    def take_out(self, messages: Sequence[Bytes], arrays: Lent) -> None:
        for server, message in zip(self._receivers or self._servers, messages, strict=True):
            server.add_message(message, arrays, -1)

    def relay(self, received: Sequence[Sequence[Bytes]], inputs: Lent) -> list[bytes]:
        """Each rank's parts begin with its messages for the slices that are served here."""
        return [
            server.relay([parts[i] for parts in received], inputs)
            for i, server in enumerate(self._servers)
        ]

    def aggregate(self, by_slice: Sequence[Sequence[Bytes]], arrays: Lent) -> None:
        """With a downlink, this and the next take its messages."""
        for server, messages in zip(self._receivers or self._servers, by_slice, strict=True):
            server.aggregate(messages, arrays)

    def descend(self, by_slice: Sequence[Sequence[Bytes]], arrays: Lent) -> None:
        for server, messages in zip(self._receivers or self._servers, by_slice, strict=True):
            server.apply(messages, arrays, -1)

    def read_error(self, into: Tensor) -> None:
        for client in self._clients:
            client.error(into)

    def rescale(self, error: float, estimator: float) -> None:
        self.version = object()
        for party in self._parties():
            party.rescale(error, estimator)

    def state_dict(self) -> dict[str, Any]:
        """As tensors, so that torch.load takes it with weights_only."""
        states = (np.frombuffer(party.state(), "u1").copy() for party in self._parties())
        return {"codecs": [*map(torch.from_numpy, states)]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.version = object()
        for party, saved in zip(self._parties(), state["codecs"], strict=True):
            party.load_state(saved.cpu().numpy())

    def _parties(self) -> list[Client | Server]:
        return [*self._clients, *self._servers, *self._receivers]
