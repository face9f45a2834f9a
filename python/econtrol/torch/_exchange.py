"""The round that the optimizer and the hook share."""

import contextlib
import struct
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from econtrol import DeviceError, Error, _settings
from econtrol._arrays import Bytes
from econtrol._settings import Options, gpu_in
from econtrol.torch._codecs import Codecs
from econtrol.torch._peers import Part, Peers, first_difference
from econtrol.torch._round import Round, union
from econtrol.torch._staging import Staging, capsules_of
from econtrol.torch._survey import (
    describe,
    embedding_tables,
    overflowed,
    refuse_distributed_checkpoint,
)

_FORMAT = 1
_VOTE = struct.Struct("<??dqQI")  # overflow, doubt, level, round, calls, the hash of the names
_LEVEL_TOLERANCE = 0.05
_LOCAL_OPTIONS = ("threads", "isa", "device")


class Exchange:
    """A round is `vote`, and then `average` or `descend`. Tensors come in the order of `names`."""

    def __init__(
        self, peers: Peers, model: nn.Module, method: str, compressor: str, options: Options
    ) -> None:
        asks = _settings.describe(_settings.pack(1, method, "auto", {}))
        if asks.gossips or asks.starts_at_optimum:
            raise Error(f"{method} is for the econtrol command alone")
        self._peers, self.model = peers, model
        self._settings = method, compressor
        self._options: Options = {"threads": min(torch.get_num_threads(), 8), **options}
        self._counts = dict.fromkeys(
            ["steps", "skipped_steps", "bytes_dense", "codec_seconds"], 0.0
        )

    def cover(self, parameters: Mapping[str, Tensor]) -> None:
        """Starts afresh on these parameters."""
        if not parameters:
            raise Error("there are no parameters to train")
        self.names = sorted(parameters)
        self.parameters = [parameters[name] for name in self.names]
        self.sizes = [parameter.numel() for parameter in self.parameters]
        self._start_on_best_device()
        tables = embedding_tables(self.model) if self.codecs.description.keeps_estimator else ()
        self._tables = {
            i: len(each)
            for i, each in enumerate(self.parameters)
            if id(each) in tables and each.is_contiguous()
        }

    def _start_on_best_device(self) -> None:
        """The parameters' GPU, unless the user chose. The results are the same on any."""
        first, *others = {parameter.device for parameter in self.parameters}
        usual = first if first.type == "cuda" and not others else "cpu"
        try:
            self._start_on(gpu_in({"device": usual, **self._options}) or "cpu")
        except (Error, DeviceError, MemoryError) as reason:
            if "device" in self._options or usual == "cpu":
                raise
            self._start_on("cpu")
            warnings.warn(f"tensors are copied to the CPU, since {reason}", stacklevel=1)

    def _start_on(self, device: str) -> None:
        self.device = torch.device(device)
        self._staging = Staging(self.parameters, self.device)
        self.start_afresh()

    def start_afresh(self) -> None:
        options: Options = {**self._options, "device": self.device}
        peers = self._peers
        shapes = {
            name: self._staging.in_order(i, self.parameters[i]).shape
            for i, name in enumerate(self.names)
        }
        self.codecs = Codecs(shapes, peers.rank, peers.size, self._settings, options)
        self._level = 0.0

    def terms(self) -> dict[str, object]:
        """What the ranks, and a saved state, must agree on."""
        codec = self.codecs.description
        settings = {"method": codec.method, "compressor": codec.compressor}
        options = {key: value for key, value in self._options.items() if key not in _LOCAL_OPTIONS}
        return (
            options
            | settings
            | describe("parameter", dict(zip(self.names, self.parameters, strict=True)))
        )

    def vote(
        self,
        look: Callable[[], tuple[Iterable[float], Sequence[bool], float]],
        *,
        error_too: bool,
        wanted: Iterable[str] = (),
        doubt: bool = False,
    ) -> bool:
        """Whether the round goes ahead, which it does unless a rank has overflowed.

        `look` gives the gradients' peaks, which parameters take part, and the level: the loss scale
        or the learning rate. h follows the level, and e does with `error_too`. Afterwards
        `doubted` says whether any rank gave `doubt`, and `idle` which parameters none used.
        """

        def produce() -> list[Bytes]:
            peaks, active, level = look()
            names = zlib.crc32("\0".join(sorted(wanted)).encode())
            vote = _VOTE.pack(overflowed(peaks), doubt, level, self.codecs.round, self.calls, names)
            return [vote, np.packbits(active)]

        with self._timed():
            ballots = self._peers.share("vote", produce)
        overflows, doubts, levels, rounds, calls, names = zip(
            *(_VOTE.unpack(parts[0]) for parts in ballots), strict=True
        )
        if len(set(names)) > 1:
            raise Error("the ranks disagree on which parameters are trained")
        if len(set(calls)) > 1:
            raise Error(f"the ranks are at the steps {list(calls)}; load a checkpoint on all")
        if len(set(rounds)) > 1 or -1 in rounds:
            self.start_afresh()
        self.doubted = any(doubts)
        if any(overflows):
            self.count_skipped()
            return False
        active = union([parts[1] for parts in ballots], len(self.names))
        self.idle = [*map(int, np.flatnonzero(~active))]
        # A rank that has joined no longer follows the level.
        present = [level for level, parts in zip(levels, ballots, strict=True) if parts[1].any()]
        self._follow(float(np.mean(present or levels)), error_too)
        return True

    @property
    def calls(self) -> int:
        return int(self._counts["steps"] + self._counts["skipped_steps"])

    def count_skipped(self) -> None:
        self._counts["skipped_steps"] += 1

    def count_step(self) -> None:
        self._counts["steps"] += 1
        self._counts["bytes_dense"] += 4 * sum(self.sizes)

    def _follow(self, level: float, error_too: bool) -> None:
        ratio = level / self._level if self._level > 0 else 1
        if level > 0 and abs(ratio - 1) > _LEVEL_TOLERANCE:
            if error_too or self.codecs.description.keeps_estimator:
                self.codecs.rescale(ratio if error_too else 1, ratio)
            self._level = level
        self._level = self._level or level

    def average(
        self, prepare: Callable[[], Sequence[Tensor]], attach: Callable[[], Sequence[Bytes]] = list
    ) -> list[list[Part]]:
        """Replaces the tensors by the direction. Returns what each rank attached."""
        with self._timed():
            this = self._round(prepare, attach)
            messages, attached = this.trade(takes_out=False)
            self.codecs.aggregate(messages, this.capsules)
            if self.codecs.description.keeps_estimator:
                this.zero_what_sat_out()
            self._staging.give_back()
        return attached

    def descend(
        self,
        prepare: Callable[[], Sequence[Tensor]],
        model: Sequence[Tensor],
        attach: Callable[[], Sequence[Bytes]],
    ) -> list[list[Part]]:
        """With `error_outside`: the tensors lose what is sent of them, and the model the mean."""
        with self._timed():
            messages, attached = self._round(prepare, attach).trade(takes_out=True)
            self._staging.give_back()
            self.codecs.descend(messages, capsules_of(self._staging.lend(model)))
            self._staging.give_back()
        return attached

    def _round(
        self, prepare: Callable[[], Sequence[Tensor]], attach: Callable[[], Sequence[Bytes]]
    ) -> Round:
        def lend() -> list[Tensor]:
            return self._staging.lend(prepare())

        return Round(self._peers, self.codecs, lend, attach, self.idle, self._tables)

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.perf_counter() - self._peers.seconds
        yield
        self._counts["codec_seconds"] += time.perf_counter() - self._peers.seconds - start

    @contextlib.contextmanager
    def untimed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._counts["codec_seconds"] -= time.perf_counter() - start

    def in_order(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Views whose axes are as in the codec's vector."""
        return [self._staging.in_order(i, tensor) for i, tensor in enumerate(tensors)]

    def stats(self) -> dict[str, float]:
        counts = {
            key: value if "seconds" in key else int(value) for key, value in self._counts.items()
        }
        return counts | {
            "bytes_sent": self._peers.bytes_sent,
            "bytes_received": self._peers.bytes_received,
            "exchange_seconds": self._peers.seconds,
        }

    def state_dict(self) -> dict[str, Any]:
        refuse_distributed_checkpoint()
        return {
            "format": _FORMAT,
            "rank": self._peers.rank,
            "world_size": self._peers.size,
            "names": list(self.names),
            "terms": self.terms(),
            **self.codecs.state_dict(),
            "level": self._level,
            "stats": self.stats(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> bool:
        """Returns whether it is this rank's own. If not, the round after starts afresh."""
        if state.get("format") != _FORMAT:
            raise Error("this is no state of econtrol.torch, or it is that of a later version")
        check_saved_terms(state["terms"], self.terms())
        own = (state["rank"], state["world_size"]) == (self._peers.rank, self._peers.size)
        before = self.codecs, self._level
        self.start_afresh()
        try:
            if own:
                self.codecs.load_state_dict(state)
                self._level = state["level"]
        except Error:
            self.codecs, self._level = before
            raise
        if not own:
            warnings.warn(
                f"rank {self._peers.rank} of {self._peers.size} was given the state of rank "
                f"{state['rank']} of {state['world_size']}. Training goes on from the shared "
                "model, without what the ranks had yet to send. For an exact resume, save and "
                "load a state for each rank.",
                stacklevel=3,
            )
        self._counts = {key: state["stats"][key] for key in self._counts}
        self._peers.bytes_sent = state["stats"]["bytes_sent"]
        self._peers.bytes_received = state["stats"]["bytes_received"]
        self._peers.seconds = state["stats"]["exchange_seconds"]
        return own


def check_saved_terms(saved: Mapping[str, object], current: Mapping[str, object]) -> None:
    if found := first_difference(saved, current):
        raise Error("the saved state differs in {}: {} there, {} here".format(*found))
