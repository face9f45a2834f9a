"""Where the library's default gives up bytes for quality. docs/quality.md has the figures."""

from collections.abc import Sequence

from torch import Tensor

_FLOATS = 4096  # a message that small takes little more than the network's delay
_FRAMING = 46


def generous_compressor(parameters: Sequence[Tensor], usual: str) -> str:
    """Up to a twentieth of the bytes of a small model. A large one stays at a hundredth."""
    name, _, amount = usual.partition(":")
    floats = min(sum(map(Tensor.numel, parameters)) // 21 - _FRAMING, _FLOATS)
    return f"{name}:{max(floats, int(amount))}" if name == "lowrank" else usual
