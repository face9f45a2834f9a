"""The ways to train that the quality benchmark compares."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import GradBucket  # type: ignore[attr-defined]
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer

import econtrol
import econtrol.torch

DENSE_STEPS_OF_POWERSGD = 2  # the fewest that it allows


class Trainer(NamedTuple):
    """`traffic` takes the steps, and gives a rank's bytes up and down."""

    model: nn.Module
    optimizer: Optimizer
    traffic: Callable[[int], tuple[float, float]]


Contender = Callable[[nn.Module, Optimizer], Trainer]


def dense_bytes(model: nn.Module) -> int:
    return 4 * sum(each.numel() for each in model.parameters())


def waiting_powersgd(state: Any, bucket: GradBucket) -> Future[torch.Tensor]:
    """On Gloo it hangs unless each bucket is waited for."""
    future: Future[torch.Tensor] = powerSGD_hook.powerSGD_hook(state, bucket)
    future.wait()
    return future


def with_ddp(model: nn.Module, optimizer: Optimizer, fp16: bool = False) -> Trainer:
    ddp = DistributedDataParallel(model, gradient_as_bucket_view=True)
    if fp16:
        ddp.register_comm_hook(None, default_hooks.fp16_compress_hook)
    each_step = dense_bytes(model) / (2 if fp16 else 1)
    return Trainer(ddp, optimizer, lambda steps: (steps * each_step, steps * each_step))


def with_powersgd(model: nn.Module, optimizer: Optimizer, rank: int) -> Trainer:
    ddp = DistributedDataParallel(model, gradient_as_bucket_view=True)
    state = powerSGD_hook.PowerSGDState(
        None, rank, DENSE_STEPS_OF_POWERSGD, batch_tensors_with_same_shape=True
    )
    ddp.register_comm_hook(state, waiting_powersgd)

    def traffic(_: int) -> tuple[float, float]:
        sent = DENSE_STEPS_OF_POWERSGD * dense_bytes(model)
        return (sent + 4 * state.total_numel_after_compression,) * 2

    return Trainer(ddp, optimizer, traffic)


def _counted(stats: Callable[[], dict[str, float]]) -> Callable[[int], tuple[float, float]]:
    return lambda _: (stats()["bytes_sent"], stats()["bytes_received"])


def with_optimizer(model: nn.Module, optimizer: Optimizer, **options: Any) -> Trainer:
    wrapped = econtrol.torch.DistributedOptimizer(optimizer, model, **options)
    return Trainer(model, wrapped, _counted(wrapped.stats))


def with_hook(model: nn.Module, optimizer: Optimizer, **options: Any) -> Trainer:
    ddp = DistributedDataParallel(model, gradient_as_bucket_view=True)
    return Trainer(ddp, optimizer, _counted(econtrol.torch.register(ddp, **options).stats))


class SparseLoCo:
    """Local steps, and then Top-K in chunks with 2-bit values, under an error that decays."""

    LOCAL_STEPS, DECAY = 4, 0.95
    SPEC = "topk:20%,values=q2,block=4096"

    def __init__(self, model: nn.Module) -> None:
        self.own = [each.detach() for each in model.parameters()]
        self.shared = [each.clone() for each in self.own]
        dim, ranks = dense_bytes(model) // 4, dist.get_world_size()
        self.client = econtrol.Client(dim, "ec", self.SPEC, rank=dist.get_rank(), threads=1)
        self.server = econtrol.Server(dim, ranks, "ec", self.SPEC, threads=1)
        self.steps = self.sent = self.received = 0

    def after_step(self, *_: object) -> None:
        self.steps += 1
        if self.steps % self.LOCAL_STEPS > 0:
            return
        self.client.rescale(error=self.DECAY)
        message = self.client.encode(torch._foreach_sub(self.shared, self.own))
        messages = [b""] * dist.get_world_size()
        dist.all_gather_object(messages, message)
        self.server.apply(messages, self.shared, -1)
        torch._foreach_copy_(self.own, self.shared)
        self.sent += len(message)
        self.received += sum(map(len, messages)) - len(message)


def with_sparseloco(model: nn.Module, optimizer: Optimizer) -> Trainer:
    outer = SparseLoCo(model)
    optimizer.register_step_post_hook(outer.after_step)
    return Trainer(model, optimizer, lambda _: (outer.sent, outer.received))


# The three with Top-K send about a hundredth of the bytes, as the default does.
CONTENDERS: dict[str, Contender] = {
    "dense": with_ddp,
    "optimizer": with_optimizer,
    "hook": with_hook,
    **{f"PowerSGD {rank}": functools.partial(with_powersgd, rank=rank) for rank in (1, 4, 16)},
    "Top-K ec": functools.partial(with_optimizer, method="ec", compressor="topk:3.5%,values=sign"),
    "EControl": functools.partial(
        with_optimizer, method="econtrol", compressor="topk:3%,values=sign"
    ),
    "SparseLoCo": with_sparseloco,
}
