"""The clients and servers of wide.py in NumPy and PyTorch, as fast as we could make them.

None checks for NaN or writes a checksum. Indices stay unpacked, and so do PowerSGD's factors.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from codec_peers import Indices, NumPyStep
from timing import Floats, Step, on_cache_lines
from wide_inputs import Input, split
from zoo_peers import PIECE, binades, sign_bits


class Peer(NamedTuple):
    encode: Step
    aggregate: Callable[[int], object]  # that many messages


def _zeros(given: Input) -> Floats:
    return on_cache_lines(np.zeros_like(given.flat[0]))


def _selecting(step: NumPyStep, given: Input) -> Callable[[int], Indices]:
    version = step.sampled if step.e.size > 20_000 else step.plain
    return lambda shift: version(given.flat[shift % len(given.flat)])


def econtrol_top_k(given: Input, share: float, e: Floats, h: Floats) -> Peer:
    keep = math.ceil(share * e.size)
    encode = _selecting(NumPyStep(on_cache_lines(e), on_cache_lines(h), keep), given)
    messages = [(kept, e[kept]) for kept in map(encode, range(8))]
    mean_h, direction = on_cache_lines(h), _zeros(given)

    def aggregate(count: int) -> None:
        for kept, values in messages[:count]:
            np.add.at(mean_h, kept, values / np.float32(count))
        direction[:] = mean_h

    return Peer(encode, aggregate)


class _SignStep(NumPyStep):
    """Classic error feedback, which sends one magnitude for all signs."""

    def advance(self, g: Floats, e: Floats, h: Floats) -> tuple[Floats, Floats]:
        e += g
        return e, np.abs(e, out=self.u[: g.size])

    def formed(self, g: Floats, stride: int) -> Floats:
        return self.e[::stride] + g[::stride]

    def formed_again(self, g: Floats) -> Floats:
        return self.e

    def take_in(self, indices: Indices, m: Floats) -> Indices:
        self.signs = np.packbits(m < 0)
        np.subtract.at(self.e, indices, np.copysign(np.abs(m).mean(), m))
        return indices


def ec_top_k_signs(given: Input, share: float, e: Floats) -> Peer:
    step = _SignStep(on_cache_lines(e), e, math.ceil(share * e.size))
    encode, direction = _selecting(step, given), _zeros(given)
    messages = [(encode(shift), step.signs) for shift in range(8)]

    def aggregate(count: int) -> None:
        direction.view(np.uint8).fill(0)
        for kept, signs in messages[:count]:
            values = np.unpackbits(signs, count=kept.size) * np.float32(-2 / count)
            values += np.float32(1 / count)
            np.add.at(direction, kept, values)

    return Peer(encode, aggregate)


def diana_natural(given: Input, beta: float) -> Peer:
    """It sends 9 bits an entry."""
    h, mean_h, direction = _zeros(given), _zeros(given), _zeros(given)
    pieces = [slice(at, at + PIECE) for at in range(0, h.size, PIECE)]
    u, m = np.empty(PIECE, np.float32), np.empty(PIECE, np.uint32)
    message: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def encode(shift: int) -> None:
        g = given.flat[shift % len(given.flat)]
        for piece in pieces:
            v = np.subtract(g[piece], h[piece], out=u[: h[piece].size])
            signs = sign_bits(v)
            message[piece.start] = signs, binades(v, True)
            keys = v.view(np.uint32)  # now sign and exponent
            keys <<= 23
            v *= np.float32(beta)
            h[piece] += v

    def aggregate(count: int) -> None:
        for piece in pieces:
            signs, exponents = message[piece.start]
            total, keys = u[: exponents.size], m[: exponents.size]
            for number in range(count):
                codes = np.unpackbits(signs, count=keys.size).astype(np.uint16)
                codes <<= 8
                codes |= exponents
                target = keys if number else total.view(np.uint32)
                np.left_shift(codes, np.uint32(23), out=target)
                if number:
                    total += keys.view(np.float32)
            total *= np.float32(1 / count)
            np.add(mean_h[piece], total, out=direction[piece])
            total *= np.float32(beta)
            mean_h[piece] += total

    encode(0)
    return Peer(encode, aggregate)


def power_sgd(given: Input, rank: int) -> Peer:
    """Its all-reduce sums the factors, so a server does one product whatever the clients."""
    shapes = [*given.shapes.values()]
    errors, directions = split(_zeros(given), shapes), split(_zeros(given), shapes)
    factors = {
        i: [torch.randn(side, rank) for side in shape]
        for i, shape in enumerate(shapes)
        if len(shape) == 2 and rank * sum(shape) < math.prod(shape)
    }

    def encode(shift: int) -> None:
        gradient = given.tensors[shift % len(given.tensors)]
        for i, pair in factors.items():
            e = errors[i].add_(gradient[i])
            pair[0] = torch.linalg.qr(e @ pair[1]).Q
            pair[1] = (pair[0].T @ e).T
            e.addmm_(pair[0], pair[1].T, alpha=-1)

    def aggregate(_: int) -> None:
        for i, (left, right) in factors.items():
            torch.mm(left, right.T, out=directions[i])

    return Peer(encode, aggregate)
