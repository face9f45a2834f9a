"""A Flower Grid in one process, whose network counts bytes and can be made to fail."""

import itertools
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from flwr.app import Context, Error, Message, RecordDict, UserConfig
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.serverapp import Grid
from flwr.supercore.task_identity import TaskIdentity

App = Callable[[Message, Context], Message]


@dataclass(frozen=True)
class Faults:
    """Chances for each node in a round. A second message to it meets the same network."""

    lost_replies: float = 0
    duplicates: float = 0
    restarts: float = 0
    lost_orders: float = 0
    late_replies: float = 0


class LocalGrid(Grid):
    """Nodes have the ids 100, 101 and so on. A seed gives every strategy the same faults."""

    def __init__(
        self,
        app: App,
        nodes: int,
        faults: Faults = Faults(),
        seed: int = 0,
        run_config: UserConfig | None = None,
    ) -> None:
        TaskIdentity.run_id = TaskIdentity.task_id = TaskIdentity.node_id = 1
        random.seed(seed)  # stock strategies sample with it
        self.app, self.faults, self.seed = app, faults, seed
        self.contexts = {
            100 + i: Context(
                1,
                100 + i,
                {"partition-id": i, "num-partitions": nodes},
                RecordDict(),
                run_config or {},
            )
            for i in range(nodes)
        }
        self.bytes_up = self.bytes_down = 0
        self._met: set[str] = set()
        self._late: list[Message] = []
        self._arrived: list[Message] = []
        self._silent: set[int] = set()
        self._numbers = itertools.count()

    def get_node_ids(self) -> Iterable[int]:
        """A node that has not replied is offline for one call, which ends a strategy's wait."""
        silent, self._silent = self._silent, set()
        return [node for node in self.contexts if node not in silent]

    def push_messages(self, messages: Iterable[Message]) -> Iterable[str]:
        nodes = {}
        for message in (messages := list(messages)):
            about = message.metadata
            vars(about)["_message_id"] = f"{next(self._numbers):064x}"  # as long as Flower's own
            nodes[about.message_id] = about.dst_node_id
        self._arrived = list(self.send_and_receive(messages))
        answered = {reply.metadata.reply_to_message_id for reply in self._arrived}
        self._silent = {nodes[each] for each in nodes.keys() - answered}
        return list(nodes)

    def pull_messages(self, *_: Any, **__: Any) -> Iterable[Message]:
        arrived, self._arrived = self._arrived, []
        return arrived

    def _happens(self, message: Message) -> dict[str, bool]:
        about = message.metadata
        server_round = message.content["config"]["server-round"]
        key = f"{self.seed} {server_round!r} {about.message_type} {about.dst_node_id}"
        dice = random.Random(key)
        happens = {fault: dice.random() < chance for fault, chance in vars(self.faults).items()}
        happens["restarts"] &= key not in self._met
        self._met.add(key)
        return happens

    def _run_app(self, message: Message) -> Message:
        try:
            return self.app(message, self.contexts[message.metadata.dst_node_id])
        except Exception as error:  # as a SuperNode does
            return Message(Error(2, f"{type(error)}:<'{error}'>"), reply_to=message)

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        replies, self._late = self._late, []
        for message in messages:
            happens, down = self._happens(message), message_to_proto(message)
            self.bytes_down += down.ByteSize()
            if happens["restarts"]:
                self.contexts[message.metadata.dst_node_id].state = RecordDict()
            if happens["lost_orders"]:
                continue
            up = message_to_proto(self._run_app(message_from_proto(down)))
            self.bytes_up += up.ByteSize()
            copies = 0 if happens["lost_replies"] else 1 + happens["duplicates"]
            arrivals = self._late if happens["late_replies"] else replies
            arrivals += [message_from_proto(up) for _ in range(copies)]
        return replies

    def _unused(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("strategies do not call this")

    set_run = create_message = _unused
    run = property(_unused)
