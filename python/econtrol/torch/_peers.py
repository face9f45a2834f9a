"""Bytes between all ranks. What fails on one rank fails on all, so that none is left waiting."""

import json
import struct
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
# The size, which is negative if the text of an error follows, and whether the sender has any rest.
_HEADER = struct.Struct("<q?7x")


class Peers:
    def __init__(self, group: dist.ProcessGroup | None, model: object) -> None:
        """If the model is on a GPU, messages go over NCCL if the group has it."""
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
        self.bytes_sent, self.bytes_received, self.seconds = 0, 0, 0.0
        # By topic: the last two exchanges, of what was sent and received, for each rank.
        self._last_sizes: dict[str, NDArray[np.int64]] = {}

    def share(
        self,
        topic: str,
        produce: Callable[[], Sequence[Bytes]],
        meanwhile: Callable[[], object] = tuple,
    ) -> list[list[Part]]:
        """The parts that each rank produces, by rank. `meanwhile` runs while they travel."""
        return self._trade(topic, lambda: [_joined(produce())] * self.size, meanwhile)

    def deal(
        self,
        topic: str,
        produce: Callable[[], Sequence[Sequence[Bytes]]],
        meanwhile: Callable[[], object],
    ) -> list[list[Part]]:
        """The same, but `produce` gives other parts for each rank."""
        return self._trade(topic, lambda: [*map(_joined, produce())], meanwhile)

    def _trade(
        self, topic: str, produce: Callable[[], list[Part]], meanwhile: Callable[[], object]
    ) -> list[list[Part]]:
        failure = None
        try:
            bodies = produce()
        except Exception as error:
            meanwhile, failure = tuple, error
            bodies = [
                np.frombuffer(bytearray(f"{type(error).__name__}: {error}".encode()), "u1")
            ] * self.size
        sizes, bodies = self._exchange(topic, -1 if failure else 1, bodies, meanwhile)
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

    def _exchange(
        self, topic: str, sign: int, bodies: list[Part], meanwhile: Callable[[], object]
    ) -> tuple[list[int], list[Part]]:
        """One transfer if all bodies fit what the last two needed, and else two."""
        history = self._last_sizes.setdefault(topic, np.zeros((2, 2, self.size), np.int64))
        rooms_out, rooms_in = (history.min(0) + 12).tolist()
        has_rest = any(body.size > room for body, room in zip(bodies, rooms_out, strict=True))
        made: dict[tuple[int, int], Part] = {}
        for body, room in zip(bodies, rooms_out, strict=True):
            if (id(body), room) not in made:
                header = np.frombuffer(_HEADER.pack(sign * body.size, has_rest), "u1")
                padding = np.zeros(max(room - body.size, 0), "u1")
                made[id(body), room] = np.concatenate([header, body[:room], padding])
        outgoing = [made[id(body), room] for body, room in zip(bodies, rooms_out, strict=True)]
        frames = self._transfer(outgoing, [_HEADER.size + room for room in rooms_in], meanwhile)

        sizes, rests = zip(*(_HEADER.unpack_from(frame.data) for frame in frames), strict=True)
        history[1] = history[0]
        history[0] = np.abs([[body.size for body in bodies], sizes])
        arrived = [frame[_HEADER.size :] for frame in frames]
        if any(rests):
            outgoing = [body[room:] for body, room in zip(bodies, rooms_out, strict=True)]
            lengths = np.maximum(np.abs(sizes) - rooms_in, 0).tolist()
            pairs = zip(arrived, self._transfer(outgoing, lengths), strict=True)
            arrived = [np.concatenate(pair) for pair in pairs]
        return [*sizes], [each[: abs(size)] for each, size in zip(arrived, sizes, strict=True)]

    def _transfer(
        self, outgoing: list[Part], lengths: list[int], meanwhile: Callable[[], object] = tuple
    ) -> list[Part]:
        post = self._post_by_gloo if self._gpu is None else self._post_by_nccl
        finish = post(outgoing, lengths)
        meanwhile()
        start = time.perf_counter()
        frames = finish()
        self.seconds += time.perf_counter() - start
        self.bytes_sent += sum(frame.size for frame in _distinct(outgoing).values())
        self.bytes_received += sum(lengths) - lengths[self.rank]
        return frames

    def _post_by_gloo(self, outgoing: list[Part], lengths: list[int]) -> Callable[[], list[Part]]:
        frames = [np.empty(length, "u1") for length in lengths]
        frames[self.rank] = outgoing[self.rank]
        others = [(self.rank + offset) % self.size for offset in range(1, self.size)]
        # Gloo sends only once the receiver has said that it is ready. In its all_gather that word
        # queues behind the data, so that the two directions of a link take turns.
        transfers = [
            post([torch.from_numpy(parts[rank])], rank, _TAG)
            for post, parts in [(self.group.recv, frames), (self.group.send, outgoing)]
            for rank in others
            if parts[rank].size > 0
        ]

        def finish() -> list[Part]:
            for transfer in transfers:
                transfer.wait()
            return frames

        return finish

    def _post_by_nccl(self, outgoing: list[Part], lengths: list[int]) -> Callable[[], list[Part]]:
        sizes = [frame.size for frame in outgoing]
        copies = {
            key: torch.from_numpy(each).to(self._gpu) for key, each in _distinct(outgoing).items()
        }
        own = torch.cat([copies[frame.ctypes.data, frame.size] for frame in outgoing])
        frames = own.new_empty(sum(lengths))
        transfer = dist.all_to_all_single(frames, own, lengths, sizes, self.group, async_op=True)

        def finish() -> list[Part]:
            transfer.wait()
            arrived = torch.empty_like(frames, device="cpu", pin_memory=frames.is_cuda)
            return np.split(arrived.copy_(frames).numpy(), np.cumsum(lengths)[:-1])

        return finish


def _distinct(frames: list[Part]) -> dict[tuple[int, int], Part]:
    """One that goes to several ranks comes once."""
    return {(frame.ctypes.data, frame.size): frame for frame in frames}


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
    sizes = [len(arrays), *map(len, arrays[:-1])]
    return np.concatenate([np.array(sizes, "<u8").view("u1"), *arrays])


def _parted(body: Part) -> list[Part]:
    start = 8 * int(body[:8].view("<u8")[0])
    return np.split(body[start:], np.cumsum(body[8:start].view("<i8"))) if start else []
