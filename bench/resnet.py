"""ResNet-18's step on two ranks across a slow link, beside DDP, its fp16 hook and PowerSGD.

It makes two network namespaces joined by a veth pair, so it must run as root.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import GradBucket  # type: ignore[attr-defined]
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

import econtrol.torch
from link import limit_link, linked_namespaces
from tables import print_row

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from cifar_models import resnet18

SPEC = "topk:3%,values=sign"
CONTENDERS = [
    "no exchange",
    "DDP",
    "fp16 hook",
    "PowerSGD",
    "optimizer",
    "hook",
    "auto optimizer",
    "auto hook",
]
SLOW = ["DDP", "fp16 hook", "auto optimizer", "auto hook"]
WARM_UP = 4

# Page faults on memory that malloc gave back would add tens of milliseconds, at random.
KEEPS_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
GIVES_MEMORY_BACK = {"MALLOC_MMAP_THRESHOLD_": "65536"}


def waiting_powersgd(state: Any, bucket: GradBucket) -> Future[torch.Tensor]:
    """On Gloo it hangs unless each bucket is waited for."""
    future: Future[torch.Tensor] = powerSGD_hook.powerSGD_hook(state, bucket)
    future.wait()
    return future


def make_step(name: str) -> Callable[[], None]:
    model: torch.nn.Module = resnet18(small_images=False)
    optimizer: torch.optim.Optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    method, spec = ("auto", "auto") if "auto" in name else ("ec", SPEC)
    if "optimizer" in name:
        optimizer = econtrol.torch.DistributedOptimizer(optimizer, model, method, spec)
    elif name != "no exchange":
        model = DistributedDataParallel(model, gradient_as_bucket_view=True)
        if name == "fp16 hook":
            model.register_comm_hook(None, default_hooks.fp16_compress_hook)
        elif name == "PowerSGD":
            state = powerSGD_hook.PowerSGDState(
                None, matrix_approximation_rank=4, start_powerSGD_iter=2
            )
            model.register_comm_hook(state, waiting_powersgd)
        elif name != "DDP":
            econtrol.torch.register(model, method, spec)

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


def on_two_ranks(*flags: str, **environment: str) -> Any:
    environment |= {
        "MASTER_ADDR": "10.9.0.1",
        "MASTER_PORT": "29500",
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "wire",
        "TORCH_CPP_LOG_LEVEL": "ERROR",
    }
    with linked_namespaces() as names:
        ranks = [
            subprocess.Popen(
                ["ip", "netns", "exec", name, sys.executable, __file__, *sys.argv[1:], *flags],
                stdout=subprocess.PIPE,
                env=os.environ | environment | {"RANK": str(rank), "OMP_NUM_THREADS": "1"},
            )
            for rank, name in enumerate(names)
        ]
        outputs = [rank.communicate()[0] for rank in ranks]
    return json.loads(outputs[0])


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
    print_row(f"PyTorch {torch.__version__}", CONTENDERS)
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
