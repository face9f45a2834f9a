"""The data and the model, in NumPy alone. Nothing here knows of compression."""

import functools
import gzip
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Model = dict[str, NDArray[Any]]
Rows = tuple[NDArray[np.uint8], NDArray[np.uint8]]

HIDDEN, CLASSES, BATCH, STEP, CONCENTRATION = 64, 10, 64, 0.05, 0.1


@functools.cache
def load(folder: str, part: str) -> Rows:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        packed = Path(folder, f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def share_of(rows: Rows, node: int, nodes: int, seed: int) -> Rows:
    """Each class is dealt out in proportions drawn from a Dirichlet distribution."""
    images, labels = rows
    proportions = np.random.default_rng(seed).dirichlet([CONCENTRATION] * nodes, CLASSES)
    ends = np.pad(proportions.cumsum(1), [(0, 0), (1, 0)])
    own = np.random.default_rng([seed, 1]).random(len(labels))
    mine = (ends[labels, node] <= own) & (own < ends[labels, node + 1])
    return images[mine], labels[mine]


def new_model(seed: int) -> Model:
    random = np.random.default_rng(seed)
    return {
        "hidden.weight": random.normal(0, (2 / 784) ** 0.5, (784, HIDDEN)).astype(np.float32),
        "hidden.bias": np.zeros(HIDDEN, np.float32),
        "out.weight": random.normal(0, HIDDEN**-0.5, (HIDDEN, CLASSES)).astype(np.float32),
        "out.bias": np.zeros(CLASSES, np.float32),
    }


def _forward(model: Model, images: NDArray[np.uint8]) -> list[NDArray[Any]]:
    pixels = images * np.float32(1 / 255)
    hidden = np.maximum(pixels @ model["hidden.weight"] + model["hidden.bias"], 0)
    return [pixels, hidden, hidden @ model["out.weight"] + model["out.bias"]]


def train_one_epoch(model: Model, rows: Rows, random: np.random.Generator) -> None:
    images, labels = rows
    order = random.permutation(len(labels))
    for begin in range(0, len(order), BATCH):
        batch = order[begin : begin + BATCH]
        pixels, hidden, scores = _forward(model, images[batch])
        at_out = np.exp(scores - scores.max(1, keepdims=True))
        at_out /= at_out.sum(1, keepdims=True)
        at_out[np.arange(len(batch)), labels[batch]] -= 1
        at_out *= STEP / BATCH
        at_hidden = at_out @ model["out.weight"].T * (hidden > 0)
        for layer, inputs, change in ("out", hidden, at_out), ("hidden", pixels, at_hidden):
            model[f"{layer}.weight"] -= inputs.T @ change
            model[f"{layer}.bias"] -= change.sum(0)


def accuracy(model: Model, rows: Rows) -> float:
    images, labels = rows
    right = _forward(model, images)[-1].argmax(1) == labels
    return 100 * int(right.sum()) / max(len(labels), 1)
