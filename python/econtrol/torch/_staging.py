"""Tensors as contiguous memory on the codec's device, in their parameters' order of axes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from econtrol._arrays import Lent

_NATIVE = (torch.float32, torch.bfloat16, torch.float16)


def axis_order(tensor: Tensor) -> list[int] | None:
    """From the slowest axis to the fastest; None if that is the usual order."""
    if tensor.is_contiguous():
        return None
    return sorted(range(tensor.dim()), key=lambda axis: -tensor.stride()[axis])


def capsules_of(tensors: list[Tensor]) -> Lent:
    """Of what Staging has lent, to be read and written."""
    torch.autograd.graph.increment_version(tensors)
    return Lent(map(torch.to_dlpack, tensors))  # type: ignore[attr-defined]


class Staging:
    """Hands out the tensors' own memory where it can, and else a copy in fp32."""

    def __init__(self, parameters: Sequence[Tensor], device: torch.device) -> None:
        self.device = device
        self.orders = [axis_order(parameter) for parameter in parameters]
        self._copies: dict[int, Tensor] = {}
        self._lent: list[tuple[Tensor, Tensor]] = []

    def in_order(self, index: int, tensor: Tensor) -> Tensor:
        """A flat tensor is taken to be in that order already."""
        order = self.orders[index]
        return tensor.permute(order) if order and tensor.dim() > 1 else tensor

    def lend(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        self._lent.clear()
        if any(self.orders):
            tensors = [self.in_order(i, tensor) for i, tensor in enumerate(tensors)]
        device = self.device
        return [
            each
            if each.dtype in _NATIVE
            and each.is_contiguous()
            and each.device == device
            and not each.is_neg()
            else self._copy_of(i, each)
            for i, each in enumerate(tensors)
        ]

    def give_back(self) -> None:
        """Writes the copies to the tensors that were last lent."""
        for tensor, copy in self._lent:
            tensor.copy_(copy)
        self._lent.clear()

    def _copy_of(self, index: int, tensor: Tensor) -> Tensor:
        if index not in self._copies:
            pinned = tensor.is_cuda and self.device.type == "cpu"
            self._copies[index] = torch.empty(
                tensor.numel(), dtype=torch.float32, device=self.device, pin_memory=pinned
            )
        copy = self._copies[index].view(tensor.shape).copy_(tensor)
        self._lent.append((tensor, copy))
        return copy
