"""Seconds until a transformer is within 2% of dense training's final loss, at 100 Mbit/s.

It makes two network namespaces joined by a veth pair, so it must run as root.
"""

import argparse
import functools
import json
import time

import torch.distributed as dist

from link import KEEPS_MEMORY, limit_link, on_two_ranks
from quality_peers import Contender, with_ddp, with_optimizer, with_powersgd
from quality_tasks import TASKS, score
from quality_training import TorchCell, start, take_steps
from tables import print_row

CELL = TorchCell("large transformer", 2, 0, True, 0.002)
TASK = TASKS[CELL.task]
CONTENDERS: dict[str, Contender] = {
    "DDP": with_ddp,
    "fp16 hook": functools.partial(with_ddp, fp16=True),
    **{f"PowerSGD {rank}": functools.partial(with_powersgd, rank=rank) for rank in (4, 16)},
    "optimizer": with_optimizer,
}
SCORE_EVERY = 25

Curve = list[tuple[int, float, float]]


def train(name: str, steps: int) -> Curve:
    """Steps, seconds and loss, from half-way on. Scoring is not timed."""
    model, trainer = start(CELL, CONTENDERS[name], 0)
    curve, seconds, since = [], 0.0, time.perf_counter()
    for step in take_steps(CELL, trainer, 0, steps):
        if step % SCORE_EVERY == 0 and 2 * step > steps:
            seconds += time.perf_counter() - since
            curve.append((step, seconds, score(TASK, model)))
            model.train()
            dist.barrier()
            since = time.perf_counter()
    return curve


def race() -> dict[str, Curve]:
    """One that ends short of the target starts again, with a schedule half as long again."""
    TASK.data()
    limit_link("100mbit")
    curves = {}
    for name in CONTENDERS:
        curves[name] = train(name, TASK.steps)
        if min(loss for *_, loss in curves[name]) > target_of(curves):
            curves[name] = train(name, TASK.steps * 3 // 2)
    return curves


def target_of(curves: dict[str, Curve]) -> float:
    return 1.02 * curves["DDP"][-1][2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().as_rank:
        dist.init_process_group("gloo")
        print(json.dumps(race()))
        dist.destroy_process_group()
        return
    curves = on_two_ranks("--as-rank", **KEEPS_MEMORY)
    target = target_of(curves)
    print_row(f"Target {target:.3f}", ["Schedule", "Final loss", "ms a step", "Step", "Seconds"])
    for name, curve in curves.items():
        steps, seconds, loss = curve[-1]
        reached = [[str(step), f"{taken:.1f}"] for step, taken, now in curve if now <= target]
        ends = [str(steps), f"{loss:.3f}", f"{1e3 * seconds / steps:.0f}"]
        print_row(name, ends + (reached[0] if reached else ["never", ""]))


if __name__ == "__main__":
    main()
