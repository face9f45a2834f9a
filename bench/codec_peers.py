"""One EControl client step with Top-K, as fast as we can write it in NumPy and in PyTorch.

Each library has two versions. The plain one selects with the library's own call, in place. The
sampled one borrows our method: it works in cache-sized blocks, lists what exceeds a floor taken
from a sample, and selects among that. Neither checks for NaN, breaks ties or packs a message.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from timing import Floats

BLOCK = 1 << 16
SAMPLE = 1 << 14

Indices = NDArray[np.intp]


def sample_plan(dim: int, keep: int) -> tuple[int, int]:
    """The sample's stride, and the floor's rank in it: four standard deviations too low."""
    stride = max(dim // SAMPLE, 8) | 1
    expected = keep / stride
    return stride, math.ceil(expected + 4 * math.sqrt(expected)) + 4


class NumPyStep:
    def __init__(self, e: Floats, h: Floats, keep: int) -> None:
        self.e, self.h, self.keep = e, h, keep
        self.eta = np.float32(keep / e.size)
        self.u, self.v, self.keys = np.empty_like(e), np.empty_like(e), np.empty_like(e)
        self.mask = np.empty(e.size, np.bool_)

    def advance(self, g: Floats, e: Floats, h: Floats) -> tuple[Floats, Floats]:
        """Returns v and its magnitudes."""
        u, v = self.u[: g.size], self.v[: g.size]
        np.subtract(g, h, out=u)
        np.multiply(e, self.eta, out=v)
        v += u
        e += u
        return v, np.abs(v, out=u)

    def largest(self, magnitudes: Floats) -> Indices:
        keys = self.keys[: magnitudes.size]
        keys[:] = magnitudes
        keys.view(np.int32).partition(keys.size - self.keep)
        mask = np.greater_equal(magnitudes, keys[-self.keep], out=self.mask[: keys.size])
        indices: Indices = mask.nonzero()[0]
        return indices

    def take_in(self, indices: Indices, m: Floats) -> Indices:
        np.subtract.at(self.e, indices, m)
        np.add.at(self.h, indices, m)
        return indices

    def formed(self, g: Floats, stride: int) -> Floats:
        """Some entries of v, before advancing."""
        return self.eta * self.e[::stride] + g[::stride] - self.h[::stride]

    def formed_again(self, g: Floats) -> Floats:
        v: Floats = self.eta * self.e + (1 - self.eta) * (g - self.h)
        return v

    def plain(self, g: Floats) -> Indices:
        v, magnitudes = self.advance(g, self.e, self.h)
        indices = self.largest(magnitudes)
        return self.take_in(indices, v.take(indices))

    def sampled(self, g: Floats) -> Indices:
        stride, rank = sample_plan(g.size, self.keep)
        sample = np.abs(self.formed(g, stride))
        sample.partition(sample.size - rank)
        places, values = [], []
        for at in range(0, g.size, BLOCK):
            block = slice(at, at + BLOCK)
            v, magnitudes = self.advance(g[block], self.e[block], self.h[block])
            found = np.greater(magnitudes, sample[-rank], out=self.mask[: v.size]).nonzero()[0]
            values.append(v.take(found))
            found += at
            places.append(found)
        listed, m = np.concatenate(places), np.concatenate(values)
        if m.size < self.keep:
            m, listed = self.formed_again(g), np.arange(g.size)
        kept = self.largest(np.abs(m))
        return self.take_in(listed.take(kept), m.take(kept))


class TorchStep:
    """Shares the memory of a NumPyStep."""

    def __init__(self, twin: NumPyStep) -> None:
        self.e, self.h, self.u, self.v = map(torch.from_numpy, (twin.e, twin.h, twin.u, twin.v))
        self.keep, self.eta = twin.keep, float(twin.eta)

    def advance(
        self, g: torch.Tensor, e: torch.Tensor, h: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        whole = g.shape == self.u.shape
        u, v = (self.u, self.v) if whole else (self.u[: len(g)], self.v[: len(g)])
        torch.sub(g, h, out=u)
        torch.add(u, e, alpha=self.eta, out=v)
        e += u
        return v, torch.abs(v, out=u)

    def take_in(self, indices: torch.Tensor, m: torch.Tensor) -> torch.Tensor:
        self.e.scatter_add_(0, indices, -m)
        self.h.scatter_add_(0, indices, m)
        return indices

    def plain(self, g: torch.Tensor) -> torch.Tensor:
        v, magnitudes = self.advance(g, self.e, self.h)
        indices = magnitudes.topk(self.keep, sorted=False).indices
        return self.take_in(indices, v.gather(0, indices))

    def sampled(self, g: torch.Tensor) -> torch.Tensor:
        stride, rank = sample_plan(len(g), self.keep)
        sample = torch.add(g[::stride] - self.h[::stride], self.e[::stride], alpha=self.eta).abs_()
        floor = sample.topk(rank, sorted=False).values.min()
        places, values = [], []
        for at in range(0, len(g), BLOCK):
            block = slice(at, at + BLOCK)
            v, magnitudes = self.advance(g[block], self.e[block], self.h[block])
            found = (magnitudes > floor).nonzero().view(-1)
            values.append(v.gather(0, found))
            places.append(found.add_(at))
        listed, m = torch.cat(places), torch.cat(values)
        if len(m) < self.keep:
            m = self.eta * self.e + (1 - self.eta) * (g - self.h)
            listed = torch.arange(len(g))
        magnitudes = m.abs()
        cut = magnitudes.kthvalue(len(m) - self.keep + 1).values
        kept = (magnitudes >= cut).nonzero().view(-1)
        return self.take_in(listed.gather(0, kept), m.gather(0, kept))
