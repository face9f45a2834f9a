"""The communication hook for DistributedDataParallel."""

import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import GradBucket  # type: ignore[attr-defined]
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

from econtrol._settings import Options
from econtrol.errors import Error
from econtrol.torch._exchange import Exchange
from econtrol.torch._peers import Peers
from econtrol.torch._survey import named_parameters, peaks, refuse_unsupported, sparse_tables


class Hook:
    """Holds the buckets back until the last has come, and then compresses the whole gradient."""

    def __init__(
        self,
        model: DistributedDataParallel,
        method: str,
        compressor: str,
        scaler: torch.amp.GradScaler | None,
        options: Options,
    ) -> None:
        self._scaler, self._group = scaler, model.process_group
        self._held: list[tuple[Tensor, Future[Tensor]]] = []
        self._gradients: dict[int, Tensor] = {}
        self._views: dict[int, tuple[int, dict[int, Tensor]]] = {}
        peers = Peers(self._group, model)

        def prepare() -> dict[str, object]:
            _refuse_unsupported_modes(model)
            reduced = set(map(id, model._module_parameters)) - sparse_tables(model)
            wishes: Options = {"generous": True, **options}  # since the optimizer is not known
            self._exchange = Exchange(peers, model.module, method, compressor, wishes)
            named = named_parameters(model.module).items()
            self._exchange.cover(
                {name: p for name, p in named if p.requires_grad and id(p) in reduced}
            )
            return {"interface": "hook", "scaler": scaler is not None, **self._exchange.terms()}

        peers.agree(prepare)

    def stats(self) -> dict[str, float]:
        """This rank's steps, bytes and seconds so far."""
        return self._exchange.stats()

    def state_dict(self) -> dict[str, Any]:
        """This rank's own state. Save one for each rank."""
        return self._exchange.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._exchange.load_state_dict(state)

    def _take(self, bucket: GradBucket) -> Future[Tensor]:
        buffer = bucket.buffer()
        if bucket.index() == 0:
            self._held.clear()
        if buffer.is_sparse:
            buffer = buffer / self._group.size()
            dist.all_reduce(buffer, group=self._group)
        else:
            self._gradients |= self._views_in(bucket)
        future: Future[Tensor] = Future(devices=None if buffer.is_cpu else [buffer.device])
        self._held.append((buffer, future))
        if bucket.is_last():
            self._reduce()
            for done, waiting in self._held:
                waiting.set_result(done)
            self._held.clear()
            self._gradients.clear()
        return future

    def _views_in(self, bucket: GradBucket) -> dict[int, Tensor]:
        """They hold until DDP rebuilds its buckets, in other memory since they keep this alive."""
        address, known = bucket.buffer().data_ptr(), self._views.get(bucket.index())
        if known and known[0] == address:
            return known[1]
        if known:
            self._views.clear()
        pairs = zip(bucket.parameters(), bucket.gradients(), strict=True)
        views = {id(each): view.as_strided([view.numel()], [1]) for each, view in pairs}
        self._views[bucket.index()] = address, views
        return views

    def _reduce(self) -> None:
        gradients: list[Tensor] = []

        def look() -> tuple[list[float], list[bool], float]:
            for name, parameter in zip(
                self._exchange.names, self._exchange.parameters, strict=True
            ):
                if id(parameter) not in self._gradients:
                    raise Error(f"DDP does not reduce '{name}'; freeze or unfreeze before wrapping")
                gradients.append(self._gradients[id(parameter)])
            if len(gradients) < len(self._gradients):
                raise Error("DDP reduces a parameter that was frozen when the hook was registered")
            found = peaks(gradients)
            # DDP gives zeros for an unused parameter, and drops our result if no rank used it.
            return (
                found,
                [peak > 0 for peak in found],
                self._scaler.get_scale() if self._scaler else 1,
            )

        if self._exchange.vote(look, error_too=True):
            self._exchange.average(lambda: gradients)
            self._exchange.count_step()
            return
        for gradient in gradients:
            gradient.fill_(torch.nan)
        if not self._scaler:
            warnings.warn(
                "a gradient is not finite. If you use a GradScaler, give it to "
                "econtrol.torch.register(scaler=...), so that the unsent error follows its scale.",
                stacklevel=1,
            )


def _refuse_unsupported_modes(model: DistributedDataParallel) -> None:
    refuse_unsupported(model)
    if model._use_python_reducer:
        raise Error("DDP's python_reducer is not supported: it ignores what a hook returns")
    if getattr(model, "skip_all_reduce_unused_params", False):
        raise Error("skip_all_reduce_unused_params is not supported: the hook needs every bucket")
    if model._comm_hooks:
        raise Error("this model already has a communication hook")


def _reduce_bucket(hook: Hook, bucket: GradBucket) -> Future[Tensor]:
    return hook._take(bucket)


def register(
    model: DistributedDataParallel,
    method: str = "auto",
    compressor: str = "auto",
    *,
    scaler: torch.amp.GradScaler | None = None,
    **options: Unpack[Options],
) -> Hook:
    """Makes DDP exchange compressed gradients. Call it on all ranks, before the first backward."""
    if not isinstance(model, DistributedDataParallel):
        refuse_unsupported(model)
        model = getattr(model, "_orig_mod", model)
    if not isinstance(model, DistributedDataParallel):
        raise TypeError("register() takes a DDP model; for a plain one, use DistributedOptimizer")
    hook = Hook(model, method, compressor, scaler, options)
    model.register_comm_hook(hook, _reduce_bucket)
    return hook
