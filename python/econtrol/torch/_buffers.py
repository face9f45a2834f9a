"""Keeps buffers, such as BatchNorm's statistics, the same on all ranks."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from econtrol._arrays import Bytes
from econtrol.errors import Error
from econtrol.torch._peers import Part
from econtrol.torch._survey import plain_name


class Buffers:
    """Those that are saved with the model and have changed travel whole.

    Floats are averaged, and the others are the first rank's.
    """

    def __init__(self, model: nn.Module) -> None:
        places = {
            plain_name(f"{prefix}.{name}".lstrip(".")): (module, name)
            for prefix, module in model.named_modules()
            for name, _ in module.named_buffers(recurse=False)
            if name not in module._non_persistent_buffers_set
        }
        self._places = dict(
            sorted(places.items(), key=lambda item: (str(getattr(*item[1]).dtype), item[0]))
        )
        self._shared: list[Tensor] = []

    def current(self) -> dict[str, Tensor]:
        return {name: getattr(*place) for name, place in self._places.items()}

    def remember(self) -> None:
        self._shared = [
            each.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for each in self.current().values()
        ]

    def changes(self) -> list[Bytes]:
        changed, values = [], [np.empty(0, "u1")]
        for (name, buffer), shared in zip(
            _on_host(self.current()).items(), self._shared, strict=True
        ):
            if buffer.shape != shared.shape or buffer.dtype != shared.dtype:
                raise Error(
                    f"the buffer '{name}' changed its shape or type; make it non-persistent"
                )
            changed.append(not torch.equal(buffer, shared))
            if changed[-1]:
                values.append(_bytes_of(buffer))
        return [np.packbits(np.array(changed, bool)), np.concatenate(values)]

    def merge(self, changes: Sequence[Sequence[Part]]) -> None:
        marks = np.array([np.unpackbits(each[0]) for each in changes])
        changed = np.flatnonzero(marks.any(0)).tolist()
        versions = np.array(
            [
                self._filled_in(each[1], own, changed)
                for each, own in zip(changes, marks, strict=True)
            ]
        )
        buffers, at = list(self.current().values()), 0
        for dtype, group in itertools.groupby(changed, lambda i: self._shared[i].dtype):
            members = list(group)
            sizes = [self._shared[i].numel() for i in members]
            end = at + sum(sizes) * dtype.itemsize
            values = torch.from_numpy(versions[:, at:end].copy()).view(dtype)
            merged = values.double().mean(0).to(dtype) if dtype.is_floating_point else values[0]
            for i, piece in zip(members, merged.split(sizes), strict=True):
                self._shared[i] = piece.view(self._shared[i].shape)
                buffers[i].copy_(self._shared[i], non_blocking=buffers[i].is_cuda)
            at = end

    def _filled_in(self, sent: Part, marks: Part, wanted: list[int]) -> Part:
        """One rank's bytes of those buffers, of which it sent the marked ones."""
        if marks.sum() == len(wanted):
            return sent
        pieces = []
        for i in wanted:
            size = self._shared[i].nbytes if marks[i] else 0
            pieces.append(sent[:size] if marks[i] else _bytes_of(self._shared[i]))
            sent = sent[size:]
        return np.concatenate(pieces)

    def repair(self) -> None:
        """After a forward pass that overflowed."""
        for buffer, shared in zip(self.current().values(), self._shared, strict=True):
            if buffer.shape == shared.shape and not buffer.isfinite().all():
                buffer.copy_(shared)


def _on_host(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """A GPU is waited for once, and not for each."""
    copies = {name: each.to("cpu", non_blocking=each.is_cuda) for name, each in tensors.items()}
    for device in {each.device for each in tensors.values() if each.is_cuda}:
        torch.cuda.current_stream(device).synchronize()
    return copies


def _bytes_of(tensor: Tensor) -> Part:
    return tensor.detach().contiguous().view(-1).view(torch.uint8).numpy()
