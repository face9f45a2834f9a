"""The models and data of the quality benchmark."""

import functools
import gzip
import lzma
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from cifar_models import resnet18

CONTEXT = 32
LETTERS = 65
Rows = tuple[Tensor, Tensor]


def fashion_folder() -> Path:
    return Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def data_folder() -> Path:
    """It has mnist/, cifar10/ and text/, as docs/quality.md describes."""
    return Path(os.environ["DATA"])


def _bytes(data: bytes, offset: int = 0) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=offset)


def _idx(folder: Path) -> tuple[Rows, Rows]:
    def read(name: str, header: int) -> Tensor:
        return _bytes(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes()), header)

    train, test = (
        (read(f"{part}-images-idx3", 16).view(-1, 28, 28), read(f"{part}-labels-idx1", 8).long())
        for part in ("train", "t10k")
    )
    return train, test


def _cifar() -> tuple[Rows, Rows]:
    def read(name: str) -> Rows:
        path = data_folder() / "cifar10" / f"{name}.bin.xz"
        records = _bytes(lzma.decompress(path.read_bytes())).view(-1, 3073)
        return records[:, 1:].view(-1, 3, 32, 32), records[:, 0].long()

    return read("data_batch_1"), read("test_2000")


def _text() -> tuple[Rows, Rows]:
    """Training rows start at every letter. The last tenth validates."""
    text = lzma.decompress((data_folder() / "text" / "tinyshakespeare.txt.xz").read_bytes())
    codes = torch.from_numpy(np.unique(np.frombuffer(text, "u1"), return_inverse=True)[1])
    cut = len(codes) * 9 // 10
    train, test = codes[:cut].unfold(0, CONTEXT + 1, 1), codes[cut:].unfold(0, CONTEXT + 1, 128)
    return (train[:, :-1], train[:, 1:]), (test[:, :-1], test[:, 1:])


class Pixels(nn.Module):
    def __init__(self, mean: float = 0, spread: float = 255) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread

    def forward(self, images: Tensor) -> Tensor:
        scaled = (images.float() - self.mean) / self.spread
        return scaled.contiguous(memory_format=torch.channels_last) if scaled.ndim == 4 else scaled


def mlp() -> nn.Module:
    return nn.Sequential(Pixels(), nn.Flatten(), nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))


def cnn() -> nn.Module:
    return nn.Sequential(
        *(Pixels(121, 64), nn.Conv2d(3, 16, 4, 2, 1), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU(), nn.Conv2d(32, 64, 3, 2, 1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(1024, 48), nn.ReLU(), nn.Linear(48, 10)),
    )


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.mix(x).unflatten(2, (3, -1, 32)).permute(2, 0, 3, 1, 4)
        seen = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.out(seen.transpose(1, 2).flatten(2))
        return x + self.feed(x)  # type: ignore[no-any-return]


class Transformer(nn.Module):
    def __init__(self, width: int = 64, depth: int = 2) -> None:
        super().__init__()
        self.letters, self.places = nn.Embedding(LETTERS, width), nn.Embedding(CONTEXT, width)
        for table in (self.letters, self.places):
            nn.init.normal_(table.weight, std=0.1)
        blocks = (Block(width) for _ in range(depth))
        self.rest = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, LETTERS))

    def forward(self, codes: Tensor) -> Tensor:
        return self.rest(self.letters(codes) + self.places.weight)  # type: ignore[no-any-return]


class RowReader(nn.Module):
    """An LSTM that reads an image row by row."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels, self.out = Pixels(), nn.Linear(112, 10)
        self.cell = nn.LSTM(56, 112, batch_first=True)

    def forward(self, images: Tensor) -> Tensor:
        states = self.cell(self.pixels(images).view(-1, 14, 56))[0]
        return self.out(states[:, -1])  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Task:
    model: Callable[[], nn.Module]
    data: Callable[[], tuple[Rows, Rows]]
    batch: int
    steps: int
    by_loss: bool = False


TASKS = {
    "MLP": Task(mlp, functools.cache(lambda: _idx(fashion_folder())), 32, 800),
    "CNN": Task(cnn, functools.cache(_cifar), 16, 800),
    "transformer": Task(Transformer, functools.cache(_text), 8, 800, by_loss=True),
    "LSTM": Task(RowReader, functools.cache(lambda: _idx(data_folder() / "mnist")), 16, 600),
    "large transformer": Task(
        functools.partial(Transformer, 128, 4), functools.cache(_text), 16, 600, by_loss=True
    ),
    "11 M transformer": Task(
        functools.partial(Transformer, 384, 6), functools.cache(_text), 64, 500, by_loss=True
    ),
    "ResNet-18": Task(
        lambda: nn.Sequential(Pixels(121, 64), resnet18()), functools.cache(_cifar), 64, 500
    ),
}


def rows_of(labels: Tensor, skew: float, rank: int, ranks: int) -> Tensor:
    """The share `skew` of the rows goes by class, and the rest at random."""
    random = torch.Generator().manual_seed(0)
    owners = torch.randint(ranks, [len(labels)], generator=random)
    if skew > 0:
        by_class = torch.rand(len(labels), generator=random) < skew
        owners = torch.where(by_class, labels % ranks, owners)
    return (owners == rank).nonzero()[:, 0]


def loss_on(model: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(model(inputs).flatten(0, -2), labels.flatten())


@torch.no_grad()
def score(task: Task, model: nn.Module) -> float:
    """The validation loss, or the test accuracy in percent."""
    inputs, labels = (each.to(next(model.parameters()).device) for each in task.data()[1])
    model.eval()
    if task.by_loss:
        return float(loss_on(model, inputs, labels))
    return 100 * float((model(inputs).argmax(1) == labels).float().mean())
