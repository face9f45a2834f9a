"""The CPU time of a round of Flower, apart from training and the network, beside plain FedAvg."""

import logging
import statistics
import tempfile
import time
from collections.abc import Iterable
from typing import cast

import numpy as np
from flwr.app import Array, ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.common.serde import context_from_proto, context_to_proto
from flwr.serverapp.strategy import FedAvg
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents
from numpy.typing import NDArray

from econtrol.flower import Compressed, CompressionMod
from local_grid import App, LocalGrid
from tables import print_row

NODES, ROUNDS = 2, 4
MODELS = {
    "51,000 in one array": (1, 64, 800),
    "256,000 in 1,000": (1000, 16, 16),
    "11.2 M in one": (1, 3346, 3346),
    "11.2 M in 1,000": (1000, 100, 112),
}

Parcel = tuple[str, dict[str, bytes]]
random = np.random.default_rng(0)


def deflated(message: Message) -> Parcel:
    """As Flower sends it."""
    with no_object_id_recompute():
        objects = get_all_nested_objects(message)
        return message.object_id, {name: each.deflate() for name, each in objects.items()}


def inflated(parcel: Parcel) -> Message:
    return cast(Message, inflate_object_from_contents(*parcel))


class TimedGrid(LocalGrid):
    """A ClientApp's process gets the message and the context, and returns the reply and that."""

    def __init__(self, app: App) -> None:
        super().__init__(app, NODES)
        self.seconds = 0.0
        self._contexts = {node: context_to_proto(each) for node, each in self.contexts.items()}

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        return [
            inflated(self._at_node(each.metadata.dst_node_id, deflated(each))) for each in messages
        ]

    def _at_node(self, node: int, order: Parcel) -> Parcel:
        start = time.process_time()
        context = context_from_proto(self._contexts[node])
        reply = deflated(self.app(inflated(order), context))
        self._contexts[node] = context_to_proto(context)
        del context
        self.seconds += time.process_time() - start
        return reply


def gaussian(*shape: int) -> NDArray[np.float32]:
    return random.standard_normal(shape, np.float32)


def app_of(update: NDArray[np.float32], mods: list[CompressionMod]) -> ClientApp:
    """Training is one addition, of other arrays or rows for each node and round."""
    app = ClientApp(mods=[*mods])

    @app.train()
    def train(message: Message, context: Context) -> Message:
        turn = context.node_id + NODES * cast(int, message.content["config"]["server-round"])
        trained = ArrayRecord()
        for i, (name, array) in enumerate(message.content.array_records["arrays"].items()):
            values = array.numpy()
            values += update[i, turn % 32 :][: len(values)]
            trained[name] = Array(values)
        content = RecordDict({"arrays": trained, "metrics": MetricRecord({"num-examples": 1})})
        return Message(content, reply_to=message)

    return app


def milliseconds(
    model: ArrayRecord, update: NDArray[np.float32], mod: CompressionMod | None
) -> tuple[float, float]:
    """A node's and the server's, in the median round after the first."""
    grid = TimedGrid(app_of(update, [mod] if mod else []))
    plain = FedAvg(fraction_evaluate=0)
    marks: list[tuple[float, float]] = []
    (Compressed(plain) if mod else plain).start(
        grid,
        model,
        ROUNDS,
        evaluate_fn=lambda *_: marks.append((grid.seconds, time.process_time() - grid.seconds)),
    )
    nodes, server = (
        1e3 * statistics.median(np.diff(each[1:])) for each in zip(*marks, strict=True)
    )
    return nodes / NODES, server


def cells(count: int, rows: int, columns: int) -> list[str]:
    model = ArrayRecord({str(i): Array(gaussian(rows, columns)) for i in range(count)})
    rank = 1 + columns // 1024  # so low that one message serves
    update = gaussian(count, rows + 32, rank) @ gaussian(count, rank, columns)
    update += 0.1 * gaussian(*update.shape)
    with tempfile.TemporaryDirectory() as folder:
        mods = [None, CompressionMod(), CompressionMod(folder)]
        nodes, servers = zip(*(milliseconds(model, update, mod) for mod in mods), strict=True)
    return [f"{value:.3g}" if value < 100 else f"{value:,.0f}" for value in (*nodes, *servers[:2])]


def main() -> None:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    titles = ["Plain node", "Our node", "With a state file", "Plain server", "Our server"]
    print_row("Parameters", titles)
    for name, sizes in MODELS.items():
        print_row(name, cells(*sizes))


if __name__ == "__main__":
    main()
