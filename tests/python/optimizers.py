"""What the tests of DistributedOptimizer share."""

import torch
from torch import nn

from econtrol.torch import DistributedOptimizer

UPDATES = {"compress": "update"}
SMALL = {**UPDATES, "method": "ec", "compressor": "topk:3%,values=sign"}
STYLES = [
    {**UPDATES, "method": "econtrol"},
    UPDATES,
    {**UPDATES, "method": "damped", "look_ahead": False},
    {},
]


def sgd(model, step=0.05):
    return torch.optim.SGD(model.parameters(), step, momentum=0.5, weight_decay=0.01)


def wrapped(model, **options):
    return DistributedOptimizer(torch.optim.AdamW(model.parameters(), 0.01), model, **options)


def with_batch_norm():
    model = nn.Sequential(nn.Linear(8, 6), nn.BatchNorm1d(6), nn.Linear(6, 1))
    model.register_buffer("mask", torch.rand(100000) > 0.5)
    return model


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head, self.unused = (nn.Linear(8, 8) for _ in range(4))
        self.second.weight = self.first.weight
        self.head.requires_grad_(False)

    def forward(self, x):
        return self.head(self.second(self.first(x).tanh())).sum(1, keepdim=True)
