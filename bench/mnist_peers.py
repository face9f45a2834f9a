"""EControl with Top-10% on multiclass logistic regression, vectorised over the clients.

The gradient is written out by hand, all arrays are reused, and no message is packed.
"""

import gzip
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from timing import Floats

CLIENTS, CLASSES, PIXELS, BATCH, ROUNDS, STEP = 10, 10, 784, 32, 1875, 0.1
DIM = CLASSES * (PIXELS + 1)
KEEP = math.ceil(DIM / 10)

Bytes = NDArray[np.uint8]


def read_idx(folder: Path, name: str, header: int) -> Bytes:
    path = min(folder.glob(f"{name}*"))
    data = path.read_bytes()
    return np.frombuffer(gzip.decompress(data) if path.suffix == ".gz" else data, np.uint8)[header:]


@dataclass
class Task:
    images: Bytes
    labels: Bytes
    batches: NDArray[np.intp]  # rounds, clients x batch
    weights: Floats


def load(folder: Path) -> Task:
    """Half the rows go to the client with their label, and the rest at random."""
    labels = read_idx(folder, "train-labels", 8)
    random = np.random.default_rng(0)
    owners = np.where(random.random(labels.size) < 0.5, labels, np.arange(labels.size) % CLIENTS)
    shards = [np.flatnonzero(owners == client) for client in range(CLIENTS)]
    walks = []
    for shard in shards:
        passes = [random.permutation(shard) for _ in range(ROUNDS * BATCH // shard.size + 1)]
        walks.append(np.concatenate(passes)[: ROUNDS * BATCH].reshape(ROUNDS, BATCH))
    weights = np.array([shard.size / labels.size for shard in shards], np.float32)
    images = read_idx(folder, "train-images", 16).reshape(-1, PIXELS)
    return Task(images, labels, np.concatenate(walks, axis=1), weights)


def accuracy(folder: Path, x: Floats) -> float:
    images = read_idx(folder, "t10k-images", 16).reshape(-1, PIXELS).astype(np.float32)
    scores = images @ (x[:-CLASSES].reshape(CLASSES, PIXELS).T / 255) + x[-CLASSES:]
    return float(np.mean(scores.argmax(1) == read_idx(folder, "t10k-labels", 8)))


def train_numpy(task: Task) -> Floats:
    x = np.zeros(DIM, np.float32)
    weight, bias = x[:-CLASSES].reshape(CLASSES, PIXELS), x[-CLASSES:, None]
    g, e, h, v, keys = np.zeros((5, CLIENTS, DIM), np.float32)
    mask = np.empty((CLIENTS, DIM), np.bool_)
    inputs = np.empty((CLIENTS, BATCH, PIXELS), np.float32)
    weight_gradient = g[:, :-CLASSES].reshape(CLIENTS, CLASSES, PIXELS)
    clients, places = np.divmod(np.arange(CLIENTS * BATCH), BATCH)
    for number, rows in enumerate(task.batches):
        inputs.reshape(-1, PIXELS)[:] = task.images.take(rows, axis=0)
        slopes = (weight / 255) @ inputs.transpose(0, 2, 1)
        slopes += bias
        slopes -= slopes.max(1, keepdims=True)
        np.exp(slopes, out=slopes)
        slopes /= slopes.sum(1, keepdims=True)
        slopes[clients, task.labels.take(rows), places] -= 1
        np.matmul(slopes / (255 * BATCH), inputs, out=weight_gradient)
        np.divide(slopes.sum(2), BATCH, out=g[:, -CLASSES:])
        if number == 0:
            h[:] = g
        g -= h
        np.multiply(e, KEEP / DIM, out=v)
        v += g
        e += g
        keys[:] = np.abs(v, out=g)
        keys.view(np.int32).partition(DIM - KEEP, axis=1)
        v *= np.greater_equal(g, keys[:, -KEEP, None], out=mask)
        e -= v
        h += v
        x -= (STEP * task.weights) @ h
    return x


def train_torch(task: Task) -> Floats:
    images, weights = torch.from_numpy(task.images), torch.from_numpy(task.weights)
    one_hot = torch.eye(CLASSES)[torch.from_numpy(task.labels).long()]
    x = torch.zeros(DIM)
    weight, bias = x[:-CLASSES].view(CLASSES, PIXELS), x[-CLASSES:]
    g, e, h, v = torch.zeros(4, CLIENTS, DIM)
    inputs = torch.empty(CLIENTS * BATCH, PIXELS)
    for number, rows in enumerate(torch.from_numpy(task.batches)):
        inputs.copy_(images.index_select(0, rows))
        slopes = torch.addmm(bias, inputs, weight.T, alpha=1 / 255).softmax(1)
        slopes = slopes.sub_(one_hot.index_select(0, rows)).div_(BATCH).view(CLIENTS, BATCH, -1)
        by_client = inputs.view(CLIENTS, BATCH, PIXELS)
        g[:, :-CLASSES] = torch.bmm(slopes.transpose(1, 2) / 255, by_client).view(CLIENTS, -1)
        g[:, -CLASSES:] = slopes.sum(1)
        if number == 0:
            h.copy_(g)
        g -= h
        torch.add(g, e, alpha=KEEP / DIM, out=v)
        e += g
        indices = torch.abs(v, out=g).topk(KEEP, sorted=False).indices
        m = v.gather(1, indices)
        h.scatter_add_(1, indices, m)
        e.scatter_add_(1, indices, m.neg_())
        x.addmv_(h.T, weights, alpha=-STEP)
    trained: Floats = x.numpy()
    return trained
