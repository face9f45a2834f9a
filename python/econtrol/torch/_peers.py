"""Bytes between all ranks. What fails on one rank fails on all, so that none is left waiting."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray

from econtrol._arrays import Bytes
from econtrol.errors import Error

Part = NDArray[np.uint8]

_TAG = 0x4543544C
_HEADER = 8  # the size, which is negative if the text of an error follows


class Peers:
    def __init__(self, group: dist.ProcessGroup | None, model: object) -> None:
        if not dist.is_initialized():
            raise Error("call torch.distributed.init_process_group() first")
        if dist.get_rank(group) < 0:
            raise Error("this process is not in the process group")
        backends = dist.get_backend_config(group)
        self._gpu = _gpu_of(model) if "nccl" in backends else None
        if self._gpu is None and "gloo" not in backends:
            ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
            partial = len(ranks) < dist.get_world_size()
            group = dist.new_group(ranks, backend="gloo", use_local_synchronization=partial)
        self.group: Any = group or dist.group.WORLD
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)
        self.bytes_sent, self.seconds = 0, 0.0
        self._last_sizes: dict[str, tuple[int, int]] = {}

    def share(
        self,
        topic: str,
        produce: Callable[[], Sequence[Bytes]],
        meanwhile: Callable[[], object] = tuple,
    ) -> list[list[Part]]:
        """The parts that each rank produces, by rank. `meanwhile` runs while they travel."""
        failure = None
        try:
            body = _joined(produce())
        except Exception as error:
            meanwhile = tuple
            failure, body = error, np.frombuffer(f"{type(error).__name__}: {error}".encode(), "u1")
        sizes, bodies = self._gather(topic, -body.size if failure else body.size, body, meanwhile)
        if failure:
            raise failure
        for rank, size in enumerate(sizes):
            if size < 0:
                raise Error(f"rank {rank} failed with {bodies[rank].tobytes().decode()}")
        return [_parted(each) for each in bodies]

    def agree(self, produce: Callable[[], Mapping[str, object]]) -> None:
        """Raises unless all ranks produce the same terms."""
        shared = self.share("terms", lambda: [json.dumps(produce()).encode()])
        first, *others = (json.loads(parts[0].tobytes()) for parts in shared)
        for rank, terms in enumerate(others, 1):
            if found := first_difference(first, terms):
                raise Error(
                    "the ranks disagree on {}: {} on rank 0, {} on rank {}".format(*found, rank)
                )
        del self._last_sizes["terms"]

    def copy_from_first(self, tensors: Iterable[torch.Tensor]) -> None:
        for tensor in tensors:
            values = tensor.detach().to(self._gpu or "cpu").contiguous()
            if values.numel() > 0:
                dist.broadcast(values.view(-1).view(torch.uint8), group=self.group, group_src=0)
                tensor.detach().copy_(values)

    def _gather(
        self, topic: str, size: int, body: Part, meanwhile: Callable[[], object]
    ) -> tuple[list[int], list[Part]]:
        """One exchange if all bodies fit what the last two needed, and else two."""
        last, before = self._last_sizes.get(topic, (0, 0))
        room = min(last, before) + 16
        frames = self._gather_padded(
            [np.array([size], "<i8").view("u1"), body[:room]], _HEADER + room, meanwhile
        )
        sizes = [int(frame[:_HEADER].view("<i8")[0]) for frame in frames]
        bodies = [frame[_HEADER:] for frame in frames]
        longest = max(map(abs, sizes))
        self._last_sizes[topic] = longest, last
        if longest > room:
            rests = self._gather_padded([body[room:]], longest - room)
            bodies = [np.concatenate(pair) for pair in zip(bodies, rests, strict=True)]
        return sizes, [each[: abs(size)] for each, size in zip(bodies, sizes, strict=True)]

    def _gather_padded(
        self, pieces: list[Part], length: int, meanwhile: Callable[[], object] = tuple
    ) -> list[Part]:
        frame = np.concatenate([*pieces, np.zeros(length - sum(map(len, pieces)), "u1")])
        finish = self._post_by_gloo(frame) if self._gpu is None else self._post_by_nccl(frame)
        meanwhile()
        start = time.perf_counter()
        frames = finish()
        self.seconds += time.perf_counter() - start
        self.bytes_sent += length
        return frames

    def _post_by_gloo(self, frame: Part) -> Callable[[], list[Part]]:
        frames = [frame if rank == self.rank else np.empty_like(frame) for rank in range(self.size)]
        others = [(self.rank + offset) % self.size for offset in range(1, self.size)]
        # Gloo sends only once the receiver has said that it is ready. In its all_gather that word
        # queues behind the data, so that the two directions of a link take turns.
        transfers = [
            self.group.recv([torch.from_numpy(frames[rank])], rank, _TAG) for rank in others
        ]
        transfers += [self.group.send([torch.from_numpy(frame)], rank, _TAG) for rank in others]

        def finish() -> list[Part]:
            for transfer in transfers:
                transfer.wait()
            return frames

        return finish

    def _post_by_nccl(self, frame: Part) -> Callable[[], list[Part]]:
        own = torch.from_numpy(frame).to(self._gpu)
        frames = own.new_empty(self.size * frame.size)
        transfer = dist.all_gather_into_tensor(frames, own, self.group, async_op=True)

        def finish() -> list[Part]:
            transfer.wait()
            arrived = torch.empty_like(frames, device="cpu", pin_memory=True).copy_(frames)
            return np.split(arrived.numpy(), self.size)

        return finish


def _gpu_of(model: object) -> torch.device | None:
    parameters = model.parameters() if isinstance(model, torch.nn.Module) else ()
    return next((each.device for each in parameters if each.is_cuda), None)


def first_difference(
    one: Mapping[str, object], other: Mapping[str, object]
) -> tuple[str, object, object] | None:
    for key in {**one, **other}:
        if one.get(key) != other.get(key):
            return key, one.get(key, "none"), other.get(key, "none")
    return None


def _joined(parts: Sequence[Bytes]) -> Part:
    arrays = [np.frombuffer(part, "u1") for part in parts]
    return np.concatenate(
        [np.array([len(arrays), *map(len, arrays[:-1])], "<u8").view("u1"), *arrays]
    )


def _parted(body: Part) -> list[Part]:
    start = 8 * int(body[:8].view("<u8")[0])
    return np.split(body[start:], np.cumsum(body[8:start].view("<i8")))
