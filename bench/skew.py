"""Test accuracy of DistributedOptimizer's choices on Fashion-MNIST, shuffled and split by class.

Run it with: torchrun --nproc-per-node 5 bench/skew.py
"""

import gzip
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

import econtrol.torch

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
STEPS = 1000
SMALL = {"method": "ec", "compressor": "topk:3%,values=sign"}
CHOICES: dict[str, dict[str, Any]] = {
    "dense": {"compress": "gradient", "method": "sgd"},
    "default": {},
    "gradients": {"compress": "gradient"},
    "small": SMALL,
    "small, no look-ahead": {**SMALL, "look_ahead": False},
}


def read(part: str) -> tuple[Tensor, Tensor]:
    def numbers(name: str, header: int) -> Tensor:
        data = bytearray(gzip.decompress((FOLDER / f"{part}-{name}-ubyte.gz").read_bytes()))
        return torch.frombuffer(data, dtype=torch.uint8, offset=header)

    return numbers("images-idx3", 16).view(-1, 784), numbers("labels-idx1", 8).long()


def trial(rows: Tensor, adam: bool, choice: dict[str, Any]) -> str:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))
    torch.manual_seed(dist.get_rank())
    inner = (
        torch.optim.AdamW(model.parameters(), 2e-3)
        if adam
        else torch.optim.SGD(model.parameters(), 0.03, 0.9)
    )
    optimizer = econtrol.torch.DistributedOptimizer(inner, model, **choice)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for _ in range(STEPS):
        batch = rows[torch.randint(len(rows), [32])]
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[batch] / 255), labels[batch]).backward()
        optimizer.step()
        scheduler.step()
    right = model.eval()(test_images / 255).argmax(1) == test_labels
    stats = optimizer.stats()
    return f"{100 * right.float().mean():.1f} ({stats['bytes_dense'] / stats['bytes_sent']:.0f}x)"


if __name__ == "__main__":
    dist.init_process_group("gloo")
    (images, labels), (test_images, test_labels) = read("train"), read("t10k")
    for split, keys in (("shuffled", torch.arange(len(labels))), ("by class", labels)):
        own = (keys % dist.get_world_size() == dist.get_rank()).nonzero()[:, 0]
        for adam in (False, True):
            cells = [f"{name} {trial(own, adam, choice)}" for name, choice in CHOICES.items()]
            if dist.get_rank() == 0:
                print(split, "AdamW" if adam else "SGD", *cells, sep=" | ", flush=True)
    dist.destroy_process_group()
