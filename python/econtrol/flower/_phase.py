"""One exchange with the nodes: a round's training, or its evaluation."""

import copy
import logging
from collections import Counter
from collections.abc import Iterable

from flwr.app import ArrayRecord, Message, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy.strategy_utils import send_and_receive

from econtrol.errors import Error, MalformedError, OutOfOrderError
from econtrol.flower._hub import DeclinedError, Hub
from econtrol.flower._parcels import STYPE, key_of_parcel, replaced, wants_update
from econtrol.flower._records import is_same
from econtrol.flower._screening import Screen

METRICS = ("bytes_up", "bytes_down", "bytes_dense_up", "bytes_dense_down", "replies_dropped")
_NO_MOD = "is econtrol.flower.compression_mod the first of its ClientApp's mods?"
_log = logging.getLogger("flwr")


def _array_bytes(content: RecordDict) -> int:
    return sum(record.count_bytes() for record in content.array_records.values())


class Phase:
    def __init__(self, grid: Grid) -> None:
        self.counts = Counter(dict.fromkeys(METRICS, 0))
        self._grid = grid
        self._ordered: dict[int, tuple[Hub, Message, str]] = {}
        self._sent_plain: set[int] = set()

    def send(self, message: Message, model: ArrayRecord, hub: Hub | None) -> Message:
        """Puts an order in the model's place. Any other arrays travel as they are."""
        node_id, content = message.metadata.dst_node_id, message.content
        key = next((k for k, v in content.array_records.items() if is_same(v, model)), None)
        self.counts["bytes_dense_down"] += _array_bytes(content)
        if hub is None or key is None or node_id in self._ordered:
            self._sent_plain.add(node_id)
            self.counts["bytes_down"] += _array_bytes(content)
            return message
        self._ordered[node_id] = hub, message, key
        return self._order(node_id)

    def _order(self, node_id: int) -> Message:
        hub, plain, key = self._ordered[node_id]
        content = replaced(plain.content, key, hub.order(node_id))
        self.counts["bytes_down"] += _array_bytes(content)
        about = plain.metadata
        return Message(content, node_id, about.message_type, ttl=about.ttl, group_id=about.group_id)

    def receive(self, replies: Iterable[Message], timeout: float, screen: Screen) -> list[Message]:
        """The replies as they would be without compression, less those that are unfit."""
        taken, declined = self._take_all(replies)
        if declined:
            _log.info("econtrol: sending the whole model to %d nodes that lost it", len(declined))
            orders = [self._order(node_id) for node_id in declined]
            more, declined = self._take_all(send_and_receive(self._grid, orders, timeout))
            taken += more
        for node_id in declined:
            self._drop(node_id, "it declined the whole model")
        dropped = set()
        for reply, cause in screen.unfit([r for r in taken if r.has_content()]):
            self._drop(reply.metadata.src_node_id, cause)
            dropped.add(id(reply))
        return [reply for reply in taken if id(reply) not in dropped]

    def _take_all(self, replies: Iterable[Message]) -> tuple[list[Message], list[int]]:
        taken, declined = [], []
        for reply in replies:
            node_id = reply.metadata.src_node_id
            try:
                taken.append(self._take(node_id, reply))
            except DeclinedError:
                declined.append(node_id)
            except Error as error:
                self._drop(node_id, str(error))
        return taken, declined

    def _take(self, node_id: int, reply: Message) -> Message:
        if reply.has_error():
            if STYPE in (reply.error.reason or ""):
                _log.error("econtrol: node %d could not read the model; %s", node_id, _NO_MOD)
            return reply
        content = reply.content
        self.counts["bytes_up"] += _array_bytes(content)
        key = key_of_parcel(content)
        if key is not None or node_id not in self._sent_plain:
            if node_id not in self._ordered:
                raise OutOfOrderError("it was not asked in this round")
            if key is None:
                raise MalformedError(f"it is not compressed; {_NO_MOD}")
            hub, order, _ = self._ordered[node_id]
            model = hub.receive(node_id, content.array_records[key], wants_update(order))
            content = replaced(content, key, model)
        self.counts["bytes_dense_up"] += _array_bytes(content)
        restored = copy.copy(reply)
        restored.content = content
        return restored

    def _drop(self, node_id: int, cause: str) -> None:
        _log.warning("econtrol: dropped a reply from node %d: %s", node_id, cause)
        self.counts["replies_dropped"] += 1
