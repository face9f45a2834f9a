"""The gradients of wide.py."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from quality_tasks import Block
from timing import Floats, Gradients

COUNT = 8
WORDS, WIDTH, DEPTH, CONTEXT = 8192, 256, 9, 64


class Input(NamedTuple):
    """Several rounds' gradients, as a model has them and as flat fp32 vectors."""

    shapes: dict[str, tuple[int, ...]]
    tensors: list[list[Tensor]]
    flat: list[Floats]


def split(vector: Floats, shapes: Sequence[tuple[int, ...]]) -> list[Tensor]:
    pieces = torch.from_numpy(vector).split([*map(math.prod, shapes)])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _input(flat: list[Floats], shapes: Sequence[tuple[int, ...]]) -> Input:
    named = {str(number): shape for number, shape in enumerate(shapes)}
    return Input(named, [split(vector, shapes) for vector in flat], flat)


def gaussian(*shapes: tuple[int, ...]) -> Input:
    arrays = Gradients(sum(map(math.prod, shapes))).arrays
    return _input([arrays[i] for i in np.random.default_rng(0).permutation(4096)[:64]], shapes)


@functools.cache
def transformer() -> Input:
    """Steps 5 to 12 of AdamW, as a model of words learns Python's reference manual.

    Scales differ between the tensors, and most rows of the embedding are zero.
    """
    torch.manual_seed(0)
    words = re.findall(r"\w+|\S", " ".join(topics.values()))
    text = torch.from_numpy(np.unique(words, return_inverse=True)[1] % WORDS)
    blocks = (Block(WIDTH) for _ in range(DEPTH))
    model = nn.Sequential(
        nn.Embedding(WORDS, WIDTH), *blocks, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS)
    )
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True)
    flat = []
    for starts in torch.randint(len(text) - CONTEXT, (4 + COUNT, 3, 1)):
        batch = text[starts + torch.arange(CONTEXT + 1)]
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch[:, :-1]).mT, batch[:, 1:]).backward()
        optimizer.step()
        gradients = [p.grad for p in model.parameters() if p.grad is not None]
        flat.append(np.concatenate([gradient.numpy().ravel() for gradient in gradients]))
    return _input(flat[-COUNT:], [tuple(p.shape) for p in model.parameters()])


def in_bf16(given: Input) -> Input:
    tensors = [[tensor.bfloat16() for tensor in gradient] for gradient in given.tensors]
    flat = [torch.from_numpy(vector).bfloat16().float().numpy() for vector in given.flat]
    return Input(given.shapes, tensors, flat)


INPUTS: dict[str, Callable[[], Input]] = {
    "one tensor": lambda: gaussian((2800, 4000)),
    "1,000 tensors": lambda: gaussian(*[(100, 112)] * 1000),
    "transformer": transformer,
    "transformer, bf16": lambda: in_bf16(transformer()),
    "small": lambda: gaussian((64, 784), (64,), (10, 64), (10,)),
}
