"""The messages of one round, from this rank's tensors to those of all ranks."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from econtrol._arrays import Bytes, Lent
from econtrol.torch._codecs import Codecs
from econtrol.torch._peers import Part, Peers
from econtrol.torch._staging import capsules_of

BySlice = Sequence[Sequence[Bytes]]


def union(packed: Sequence[Part], count: int) -> NDArray[np.bool_]:
    return np.unpackbits(np.bitwise_or.reduce(packed), count=count).view(bool)


@dataclass
class Round:
    """`lend` and `attach` are called within an exchange, so that all ranks hear of a failure."""

    peers: Peers
    codecs: Codecs
    lend: Callable[[], list[Tensor]]
    attach: Callable[[], Sequence[Bytes]]
    idle: Sequence[int]
    tables: Mapping[int, int]  # each one's place and number of rows
    _rows: dict[int, NDArray[np.bool_]] = field(default_factory=dict)

    @functools.cached_property
    def _tensors(self) -> list[Tensor]:
        return self.lend()

    @functools.cached_property
    def capsules(self) -> Lent:
        return capsules_of(self._tensors)

    @functools.cached_property
    def _inputs(self) -> Lent:
        """With the extension's marks for what is frozen."""
        inputs = Lent(self.capsules)
        for i, used in self._rows.items():
            inputs[i] = inputs[i], used.tobytes()
        for i in self.idle:
            inputs[i] = self._tensors[i].numel()
        return inputs

    @functools.cached_property
    def _messages(self) -> list[Bytes]:
        return self.codecs.encode(self._inputs)

    def trade(self, *, takes_out: bool) -> tuple[BySlice, list[list[Part]]]:
        """Returns each slice's messages, and what each rank attached."""

        def meanwhile() -> None:
            if takes_out:
                self.codecs.take_out(self._messages, self.capsules)

        if self.tables:
            self._agree_on_rows()
        if self.codecs.plan.owners:
            received = self.peers.deal("message", self._for_each_owner, meanwhile)
        else:
            received = self.peers.share("message", self._for_all, meanwhile)
        served = len(self.codecs.served[self.peers.rank])
        return self._relayed(received), [parts[served:] for parts in received]

    def zero_what_sat_out(self) -> None:
        """Its direction is the unchanged h."""
        for i in self.idle:
            self._tensors[i].zero_()
        for i, used in self._rows.items():
            self._table(i)[torch.from_numpy(~used)] = 0

    def _table(self, place: int) -> Tensor:
        return self._tensors[place].view(self.tables[place], -1)

    def _agree_on_rows(self) -> None:
        """A row that no rank used sits the round out, or its stale h would keep pushing it."""
        shared = self.peers.share(
            "rows", lambda: [np.packbits(self._table(i).any(1).cpu()) for i in self.tables]
        )
        for (i, rows), *marks in zip(self.tables.items(), *shared, strict=True):
            self._rows[i] = union(marks, rows)

    def _for_all(self) -> list[Bytes]:
        return [*self._messages, *self.attach()]

    def _for_each_owner(self) -> list[list[Bytes]]:
        messages, attached = self._messages, self.attach()
        return [[*(messages[i] for i in own), *attached] for own in self.codecs.served]

    def _relayed(self, received: list[list[Part]]) -> BySlice:
        codecs = self.codecs
        if not codecs.plan.downlink:
            return [[parts[0] for parts in received]]
        if not codecs.plan.owners:
            return [[message] for message in codecs.relay(received, self._inputs)]
        relayed = self.peers.share("relayed", lambda: codecs.relay(received, self._inputs))
        return [[message] for parts in relayed for message in parts]
