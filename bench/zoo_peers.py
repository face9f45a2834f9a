"""The compressors in NumPy, as fast as we could make them.

Each works in place on pieces that fit in cache, draws 16 random bits per entry as we do, and packs
fixed-width codes in whatever layout is cheapest. None checks for NaN or writes a checksum.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from timing import Floats

PIECE = 1 << 15

Bytes = NDArray[np.uint8]
Packed = list[NDArray[np.generic]]

_bits = np.random.SFC64(0)
_random = np.random.Generator(_bits)
_size, _work = np.empty(PIECE, np.float32), np.empty(PIECE, np.float32)
_marks = np.empty(PIECE, np.bool_)


def _pieces(v: Floats) -> Iterator[Floats]:
    return (v[at : at + PIECE] for at in range(0, v.size, PIECE))


def _magnitudes(piece: Floats) -> Floats:
    return np.abs(piece, out=_size[: piece.size])


def sign_bits(piece: Floats) -> Bytes:
    return np.packbits(np.less(piece, 0, out=_marks[: piece.size]))


def _pushes(count: int) -> NDArray[np.uint16]:
    return _bits.random_raw(-(-count // 4)).view(np.uint16)[:count]


def _narrowed(codes: Bytes, width: int) -> Packed:
    """Halves of the array share bytes, and an odd bit goes as a plane."""
    if width >= 8 or codes.size % 4:
        return [codes]
    packed: Packed = []
    for part in (4, 2):
        if width & part:
            low, *rest = np.split(codes & (1 << part) - 1 if width > part else codes, 8 // part)
            for place, more in enumerate(rest, 1):
                low |= more * np.uint8(1 << place * part)
            packed.append(low)
            width -= part
            codes = np.asarray(codes >> part, np.uint8) if width else codes
    return [*packed, np.packbits(codes)] if width else packed


def _norm(v: Floats, p: float) -> float:
    if p == 2:
        return math.sqrt(v @ v)
    if p == 1:
        return sum(float(np.einsum("i->", _magnitudes(piece))) for piece in _pieces(v))
    return max(float(max(piece.max(), -piece.min())) for piece in _pieces(v))


def binades(size: Floats, unbiased: bool) -> Bytes:
    """The push carries into the exponent. It overwrites `size`."""
    keys = size.view(np.uint32)
    keys >>= 7
    keys += _pushes(size.size) if unbiased else 1 << 15
    keys >>= 16
    return keys.astype(np.uint8)


def _levels(size: Floats, rungs: Floats, base: float, unbiased: bool) -> NDArray[np.uint16]:
    """For any base. rungs[0] is 0, and the others are powers."""
    guess = np.log(
        np.maximum(size, rungs[1] / base, out=_work[: size.size]), out=_work[: size.size]
    )
    guess *= np.float32(1 / math.log(base))
    guess += np.float32(1 - math.log(rungs[1], base) + (0 if unbiased else _to_middle(base)))
    if not unbiased:
        return np.asarray(guess, np.uint16)
    levels = guess.astype(np.intp)
    size -= rungs.take(levels, mode="clip", out=guess)
    size *= (65536 / np.diff(rungs)).take(levels, mode="clip", out=guess)
    rounded: NDArray[np.uint16] = levels.astype(np.uint16)
    rounded += size > _pushes(size.size)
    return rounded


def _to_middle(base: float) -> float:
    return 1 - math.log((1 + base) / 2, base)


def powers(v: Floats, base: float, unbiased: bool) -> Packed:
    reach = int(math.log(2**100, base))
    rungs = np.append(0, base ** np.arange(-reach, reach, dtype=float)).astype(np.float32)
    packed: Packed = []
    for piece in _pieces(v):
        size = _magnitudes(piece)
        codes = binades(size, unbiased) if base == 2 else _levels(size, rungs, base, unbiased)
        packed += [sign_bits(piece), codes.astype(np.uint8, copy=False)]
        if rungs.size > 256:
            packed.append(np.packbits(codes > 255))
    return packed


def dither(v: Floats, levels: int, base: float, p: float) -> Packed:
    rungs = (np.append(0, base ** np.arange(1.0 - levels, 1)) * _norm(v, p)).astype(np.float32)
    packed: Packed = [rungs[-1:]]
    for piece in _pieces(v):
        size = _magnitudes(piece)
        if base == 2:
            size *= np.float32(0.5 / rungs[1])
            below = np.add(size, np.float32(0.5), out=_work[: size.size])
            size += size
            codes = binades(np.maximum(size, below, out=size), True)
            codes -= 126
        else:
            codes = _levels(size, rungs, base, True).astype(np.uint8)
        packed += [sign_bits(piece), *_narrowed(codes, levels.bit_length())]
    return packed


def signs(v: Floats, p: float) -> Packed:
    """One bit, so a zero is not kept apart."""
    total, packed = 0.0, []
    for piece in _pieces(v):
        total += float(piece @ piece) if p == 2 else _norm(piece, 1)
        packed.append(sign_bits(piece))
    return [np.array([total ** (1 / p)], np.float32), *packed]


def integers(v: Floats, chi: float) -> Packed:
    """It is told that a byte will do."""
    scaled = (np.multiply(piece, np.float32(chi), out=_size[: piece.size]) for piece in _pieces(v))
    return [np.rint(piece, out=piece).astype(np.int8) for piece in scaled]


def _reaching(v: Floats, floor: float) -> NDArray[np.intp]:
    found = []
    for number, piece in enumerate(_pieces(v)):
        passing = np.greater_equal(_magnitudes(piece), floor, out=_marks[: piece.size])
        found.append(passing.nonzero()[0] + number * PIECE)
    return np.concatenate(found)


def threshold(v: Floats, floor: float) -> Packed:
    kept = _reaching(v, floor)
    return [kept.astype(np.uint32), v[kept]]


def _largest(v: Floats, keep: int) -> NDArray[np.intp]:
    """Exact, among those above a floor from a sample, as in our own code."""
    sample = np.abs(v[::251])
    expected = keep * sample.size / v.size
    rank = sample.size - min(int(expected + 4 * math.sqrt(expected)) + 2, sample.size)
    listed = _reaching(v, np.partition(sample, rank)[rank])
    sizes = np.abs(v[listed])
    return np.asarray(listed[sizes >= np.partition(sizes, sizes.size - keep)[sizes.size - keep]])


def top_k(v: Floats, share: float, then: Callable[[Floats], Packed] = lambda v: [v]) -> Packed:
    kept = _largest(v, math.ceil(share * v.size))
    return [kept.astype(np.uint32), *then(v[kept])]


def rand_k(v: Floats, share: float, factor: float) -> Packed:
    """It reads only what it keeps."""
    kept = v[_random.choice(v.size, math.ceil(share * v.size), replace=False, shuffle=False)]
    return [kept if factor == 1 else kept * np.float32(factor)]


def adaptive(v: Floats) -> Packed:
    sums = np.cumsum([_norm(piece, 1) for piece in _pieces(v)])
    at = int(np.searchsorted(sums, _random.random() * sums[-1])) * PIECE
    sums = np.cumsum(np.abs(v[at : at + PIECE]), dtype=float)
    at += int(np.searchsorted(sums, _random.random() * sums[-1]))
    return [np.array([at], np.uint32), v[at : at + 1]]


PEERS: dict[str, Callable[[Floats], Packed]] = {
    "topk:1%": lambda v: top_k(v, 0.01),
    "randk:1%": lambda v: rand_k(v, 0.01, 100),
    "randk:10%": lambda v: rand_k(v, 0.1, 10),
    "randk-biased:1%": lambda v: rand_k(v, 0.01, 1),
    "adaptive": adaptive,
    "round-unbiased:4": lambda v: powers(v, 4, True),
    "round-unbiased:1.5": lambda v: powers(v, 1.5, True),
    "round-biased:2": lambda v: powers(v, 2, False),
    "round-biased:1.5": lambda v: powers(v, 1.5, False),
    "natural": lambda v: powers(v, 2, True),
    "dither-exp:7,base=4,norm=inf": lambda v: dither(v, 7, 4, math.inf),
    "dither-natural:15": lambda v: dither(v, 15, 2, 2),
    "topk-dither:1%": lambda v: top_k(v, 0.01, lambda kept: dither(kept, 15, 2, 2)),
    "threshold:2.576": lambda v: threshold(v, 2.576),
    "round-int:20": lambda v: integers(v, 20),
    "dither-biased": lambda v: signs(v, 2),
    "sign": lambda v: signs(v, 1),
}
