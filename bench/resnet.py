"""ResNet-18's step on two ranks across a slow link, beside DDP, its fp16 hook and PowerSGD.

It makes two network namespaces joined by a veth pair, so it must run as root.
"""

import argparse
import functools
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist

from link import KEEPS_MEMORY, limit_link, on_two_ranks
from quality_peers import Contender, with_ddp, with_hook, with_optimizer, with_powersgd
from tables import print_row

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from cifar_models import resnet18

CONTENDERS: dict[str, Contender | None] = {
    "no exchange": None,
    "DDP": with_ddp,
    "fp16 hook": functools.partial(with_ddp, fp16=True),
    "PowerSGD": functools.partial(with_powersgd, rank=4),
    "optimizer": with_optimizer,
    "hook": with_hook,
    "Top-K updates": functools.partial(
        with_optimizer, method="ec", compressor="topk:3%,values=sign", compress="update"
    ),
}
SLOW = ["DDP", "fp16 hook"]
WARM_UP = 4

GIVES_MEMORY_BACK = {"MALLOC_MMAP_THRESHOLD_": "65536"}


def make_step(name: str) -> Callable[[], None]:
    model: torch.nn.Module = resnet18(small_images=False)
    optimizer: torch.optim.Optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    if contender := CONTENDERS[name]:
        model, optimizer, _ = contender(model, optimizer)

    def step() -> None:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(
            model(torch.randn(32, 3, 32, 32)), torch.randint(10, [32])
        )
        loss.backward()
        optimizer.step()

    return step


def time_steps(rates: list[str], turns: int) -> dict[str, dict[str, float]]:
    """The contenders take turns, so that a busy moment of the machine hits them all."""
    steps = {name: make_step(name) for name in CONTENDERS}
    for step in [*steps.values()] * WARM_UP:
        step()
    found: dict[str, dict[str, float]] = {}
    for rate in rates:
        limit_link(rate)
        times: dict[str, list[float]] = {name: [] for name in steps}
        for turn, (name, step) in itertools.product(range(turns), steps.items()):
            if name in SLOW and turn % 5 > 0:
                continue
            dist.barrier()
            for repeat in range(1 if name in SLOW else 4):
                start = time.perf_counter()
                step()
                if repeat > 0 or name in SLOW:
                    times[name].append(time.perf_counter() - start)
        found[rate] = {name: statistics.median(taken) for name, taken in times.items()}
    return found


def peak_bytes(name: str) -> int:
    step = make_step(name)
    for _ in range(2 * WARM_UP):
        step()
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", nargs="+", default=["1gbit", "100mbit"])
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--as-rank", choices=["time", *CONTENDERS], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        dist.init_process_group("gloo")
        torch.manual_seed(dist.get_rank())
        timing = options.as_rank == "time"
        print(
            json.dumps(
                time_steps(options.rates, options.turns) if timing else peak_bytes(options.as_rank)
            )
        )
        dist.destroy_process_group()
        return
    print_row(f"PyTorch {torch.__version__}", [*CONTENDERS])
    for rate, seconds in on_two_ranks("--as-rank", "time", **KEEPS_MEMORY).items():
        added = {name: seconds[name] - seconds["no exchange"] for name in CONTENDERS}
        print_row(f"{rate}, ms", [f"{1e3 * seconds[name]:.0f}" for name in CONTENDERS])
        print_row(
            "added, over PowerSGD's",
            [f"{added[name] / added['PowerSGD']:.2f}" for name in CONTENDERS],
        )
    peaks = [on_two_ranks("--as-rank", name, **GIVES_MEMORY_BACK) for name in CONTENDERS]
    parameters = sum(each.numel() for each in resnet18(small_images=False).parameters())
    print_row(
        "peak bytes added per parameter",
        [f"{(peak - peaks[0]) / parameters:.1f}" for peak in peaks],
    )


if __name__ == "__main__":
    main()
