"""One run of the quality benchmark, on real Gloo processes or through the command."""

import json
import math
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.multiprocessing.spawn import start_processes

from quality_peers import Contender, Trainer, dense_bytes
from quality_tasks import TASKS, loss_on, rows_of, score

COMMAND = Path(__file__).parents[1] / "build" / "econtrol"
RAMP = 20


class Result(NamedTuple):
    """`up` and `down` are how many times fewer bytes than dense fp32."""

    score: float
    up: float
    down: float


class TorchCell(NamedTuple):
    """`rate` is the middle of the three that dense training chooses from."""

    task: str
    ranks: int
    skew: float
    adamw: bool
    rate: float

    @property
    def by_loss(self) -> bool:
        return TASKS[self.task].by_loss


class CommandCell(NamedTuple):
    flags: str
    key: str
    rate: float

    @property
    def by_loss(self) -> bool:
        return self.key != "test_accuracy"


def optimizer_for(cell: TorchCell, model: nn.Module) -> torch.optim.Optimizer:
    if cell.adamw:
        return torch.optim.AdamW(model.parameters(), cell.rate, fused=True)
    return torch.optim.SGD(model.parameters(), cell.rate, momentum=0.9, fused=True)


def rate_at(cell: TorchCell, step: int, steps: int) -> float:
    return cell.rate * (min((step + 1) / RAMP, 1) * (1 + math.cos(math.pi * step / steps)) / 2)


def batches(cell: TorchCell, seed: int, rank: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Every contender sees the same ones."""
    task = TASKS[cell.task]
    inputs, labels = task.data()[0]
    own = rows_of(labels, cell.skew, rank, cell.ranks)
    random = torch.Generator().manual_seed(seed * cell.ranks + rank)
    while True:
        batch = own[torch.randint(len(own), [task.batch], generator=random)]
        yield inputs[batch], labels[batch]


def start(cell: TorchCell, contender: Contender, seed: int) -> tuple[nn.Module, Trainer]:
    torch.manual_seed(seed)
    model = TASKS[cell.task].model()
    return model, contender(model, optimizer_for(cell, model))


def take_steps(cell: TorchCell, trainer: Trainer, seed: int, steps: int) -> Iterator[int]:
    for step, batch in zip(range(steps), batches(cell, seed, dist.get_rank()), strict=False):
        trainer.optimizer.param_groups[0]["lr"] = rate_at(cell, step, steps)
        trainer.optimizer.zero_grad()
        loss_on(trainer.model, *batch).backward()
        trainer.optimizer.step()
        yield step + 1


def _as_rank(rank: int, folder: Path, cell: TorchCell, contender: Contender, seed: int) -> None:
    warnings.simplefilter("ignore")  # a peer that diverges would warn at each step
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # With more ranks than cores, Gloo's thread would push its rank aside and then wait for it.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    dist.init_process_group("gloo", f"file://{folder}/store", world_size=cell.ranks, rank=rank)
    task = TASKS[cell.task]
    model, trainer = start(cell, contender, seed)
    *_, steps = take_steps(cell, trainer, seed, task.steps)
    if rank == 0:
        ratios = (steps * dense_bytes(model) / each for each in trainer.traffic(steps))
        (folder / "result").write_text(json.dumps([score(task, model), *ratios]))
    dist.barrier()
    dist.destroy_process_group()


def run_on_ranks(cell: TorchCell, contender: Contender, seed: int) -> Result:
    """The ranks are forked, so they find the data and PyTorch's late imports loaded."""
    torch.set_num_threads(1)
    TASKS[cell.task].data()
    torch.optim.SGD([torch.zeros(1)]).step()
    with tempfile.TemporaryDirectory() as folder:
        arguments = Path(folder), cell, contender, seed
        start_processes(_as_rank, arguments, cell.ranks, start_method="fork")
        return Result(*json.loads(Path(folder, "result").read_text()))


def run_command(cell: CommandCell, flags: str, seed: int) -> Result:
    """A run that diverges scores NaN."""
    words = f"train {cell.flags} {flags} --step {cell.rate} --seed {seed} --json".split()
    done = subprocess.run([COMMAND, *words], capture_output=True, text=True, check=False)
    if "diverged" in done.stderr and done.returncode == 1:
        return Result(math.nan, math.nan, math.nan)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    summary = json.loads(done.stdout)
    ratios = (summary["bytes_dense"] / summary[key] for key in ("bytes_up", "bytes_down"))
    return Result(summary[cell.key] * (1 if cell.by_loss else 100), *ratios)
