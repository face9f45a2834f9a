"""The clients' e, in the shapes of the parameters."""

from collections.abc import Sequence

import torch
from torch import Tensor

from econtrol.torch._exchange import Exchange

_IN_CACHE = 1 << 18


class ErrorCopy:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._flat = torch.empty(sum(exchange.sizes), dtype=torch.float32, device=exchange.device)
        shapes = (each.shape for each in exchange.in_order(exchange.parameters))
        self._pieces = [*map(Tensor.view, self._flat.split(exchange.sizes), shapes)]
        self._version: object = None

    def copy_to(self, tensors: Sequence[Tensor]) -> None:
        torch._foreach_copy_(*self._beside(tensors))

    def subtract_from(self, tensors: Sequence[Tensor]) -> None:
        targets, pieces = [], []
        for target, piece in zip(*self._beside(tensors), strict=True):
            # With two types, the CPU would make two copies of the whole tensor.
            if target.dtype is not piece.dtype and target.is_cpu and piece.numel() > _IN_CACHE:
                rows = -(-_IN_CACHE * len(piece) // piece.numel())
                targets += target.split(rows)
                pieces += piece.split(rows)
            else:
                targets.append(target)
                pieces.append(piece)
        torch._foreach_sub_(targets, pieces)

    def _beside(self, tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        codecs = self._exchange.codecs
        if self._version is not codecs.version:
            codecs.read_error(self._flat)
            self._version = codecs.version
        views = self._exchange.in_order(tensors)
        pairs = zip(self._pieces, views, strict=True)
        return views, [e if e.device == view.device else e.to(view.device) for e, view in pairs]
