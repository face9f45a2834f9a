"""A second Flower app, on which nothing was tuned: a CNN with batch norm, trained with Adam."""

import torch
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from torch import nn

from econtrol.flower import compression_mod
from fashion_app import task

ROWS = 12_000
app = ClientApp(mods=[compression_mod])


def _network(arrays: ArrayRecord | None = None) -> nn.Module:
    network = nn.Sequential(
        *(nn.Unflatten(1, (1, 28, 28)), nn.Conv2d(1, 16, 4, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 32, 4, 2, 1), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(32 * 49, 64), nn.ReLU(), nn.Linear(64, 10)),
    )
    if arrays:
        network.load_state_dict(arrays.to_torch_state_dict())
    return network


def _tensors(rows: task.Rows) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(rows[0]) / 255, torch.tensor(rows[1]).long()


def new_model(seed: int) -> ArrayRecord:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    return ArrayRecord(_network().state_dict())


@app.train()
def train(message: Message, context: Context) -> Message:
    run, node = context.run_config, context.node_config
    images, labels = task.load(str(run["data"]), "train")
    place = int(node["partition-id"]), int(node["num-partitions"])
    inputs, classes = _tensors(
        task.share_of((images[:ROWS], labels[:ROWS]), *place, int(run["seed"]))
    )
    network = _network(message.content.array_records["arrays"])
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for batch in torch.randperm(len(classes)).split(64) if len(classes) else ():
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(inputs[batch]), classes[batch]).backward()
        optimizer.step()
    arrays, metrics = (
        ArrayRecord(network.state_dict()),
        MetricRecord({"num-examples": len(classes)}),
    )
    return Message(RecordDict({"arrays": arrays, "metrics": metrics}), reply_to=message)


@torch.no_grad()
def accuracy(arrays: ArrayRecord, rows: task.Rows) -> float:
    inputs, classes = _tensors(rows)
    return 100 * float((_network(arrays).eval()(inputs).argmax(1) == classes).float().mean())
