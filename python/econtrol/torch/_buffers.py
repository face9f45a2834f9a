"""Keeps buffers, such as BatchNorm's statistics, the same on all ranks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from econtrol._arrays import Bytes
from econtrol.errors import Error
from econtrol.torch._peers import Part
from econtrol.torch._survey import plain_name


class Buffers:
    """Those that are saved with the model and have changed travel whole. Floats are averaged."""

    def __init__(self, model: nn.Module) -> None:
        self._places = {
            plain_name(f"{prefix}.{name}".lstrip(".")): (module, name)
            for prefix, module in model.named_modules()
            for name, _ in module.named_buffers(recurse=False)
            if name not in module._non_persistent_buffers_set
        }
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
        for (name, buffer), shared in zip(self.current().items(), self._shared, strict=True):
            if buffer.shape != shared.shape or buffer.dtype != shared.dtype:
                raise Error(
                    f"the buffer '{name}' changed its shape or type; make it non-persistent"
                )
            buffer = buffer.cpu()
            changed.append(not torch.equal(buffer, shared))
            if changed[-1]:
                values.append(buffer.contiguous().view(-1).view(torch.uint8).numpy())
        return [np.packbits(np.array(changed, bool)), np.concatenate(values)]

    def merge(self, changes: Sequence[Sequence[Part]]) -> None:
        sent: list[list[Tensor]] = [[] for _ in self._shared]
        for marks, values in changes:
            at = 0
            for i in np.flatnonzero(np.unpackbits(marks)):
                shared = self._shared[i]
                sent[i].append(
                    torch.from_numpy(values[at : at + shared.nbytes].copy())
                    .view(shared.dtype)
                    .view(shared.shape)
                )
                at += shared.nbytes
        for buffer, shared, versions in zip(
            self.current().values(), self._shared, sent, strict=True
        ):
            if versions and shared.is_floating_point():
                versions += [shared] * (len(changes) - len(versions))
                buffer.copy_(shared.copy_(torch.stack(versions).double().mean(0)))
            elif versions:
                buffer.copy_(shared.copy_(versions[0]))

    def repair(self) -> None:
        """After a forward pass that overflowed."""
        for buffer, shared in zip(self.current().values(), self._shared, strict=True):
            if buffer.shape == shared.shape and not buffer.isfinite().all():
                buffer.copy_(shared)
