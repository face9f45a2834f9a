"""A client's step and a server's on a GPU, beside the same steps in PyTorch.

Each is timed on the host's clock over a run of steps, with a wait at the end, so that work which is
left queued counts. A step ends with the message in host memory, where a transport can take it.
"""

import argparse
import itertools
import math
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import econtrol
import econtrol.torch

SMALL, LARGE = 11_200_000, 124_000_000
ETA = 0.01
CLIENTS = 8
TURNS = 5

Step = Callable[[], object]
Advance = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


def milliseconds(steps: dict[str, Step], run: int = 20) -> dict[str, float]:
    """The contenders take turns, and the first turn warms them up."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _, (name, step) in itertools.product(range(1 + TURNS), steps.items()):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(run):
            step()
        torch.cuda.synchronize()
        times[name].append(1e3 * (time.perf_counter() - start) / run)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def gradients(dim: int) -> Callable[[], Tensor]:
    """Gaussian ones, each from another place in an array that no cache holds."""
    noise = torch.randn(dim + LARGE, device="cuda")
    starts = torch.randint(LARGE // 128, [499]) * 128
    return itertools.cycle([noise[start : start + dim] for start in starts.tolist()]).__next__


def advance(g: Tensor, e: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
    u = g - h
    v = u.lerp_(e.add_(u), ETA)
    return v, v.abs()


def topk_step(dim: int, gradient: Callable[[], Tensor], rule: Advance, to_host: bool) -> Step:
    """It neither screens the gradient nor packs the indices."""
    keep = math.ceil(dim / 100)
    e, h = torch.zeros(dim, device="cuda"), gradient().clone()
    message = torch.empty(2, keep, pin_memory=True)

    def step() -> None:
        v, magnitudes = rule(gradient(), e, h)
        indices = magnitudes.topk(keep, sorted=False).indices
        m = v[indices]
        e.index_add_(0, indices, m, alpha=-1)
        h.index_add_(0, indices, m)
        if to_host:
            message[0].copy_(m, non_blocking=True)
            message[1].view(torch.int32).copy_(indices.int())

    return step


def client_step(dim: int, gradient: Callable[[], object], method: str, compressor: str) -> Step:
    client = econtrol.Client(dim, method, compressor, device="cuda")
    client.encode(gradient())
    buffer = torch.empty(2 * client.message_bound, dtype=torch.uint8, pin_memory=True).numpy()
    return lambda: client.encode_into(gradient(), buffer)


def against_topk(dim: int, compiles: bool) -> None:
    gradient = gradients(dim)
    copies = torch.empty(2, dim, device="cuda")
    client = econtrol.Client(dim, "econtrol", "topk:1%", device="cuda")
    rules: dict[str, Advance] = {"torch.topk": advance}
    if compiles:
        rules["torch.topk, compiled"] = torch.compile(advance, dynamic=False)
    times = milliseconds(
        {"econtrol": client_step(dim, gradient, "econtrol", "topk:1%")}
        | {"the same as new bytes": lambda: client.encode(gradient())}
        | {name: topk_step(dim, gradient, rule, True) for name, rule in rules.items()}
        | {"the last, left on the GPU": topk_step(dim, gradient, [*rules.values()][-1], False)}
        | {"two copies of a vector": lambda: [each.copy_(gradient()) for each in copies]}
    )
    print(f"\nEControl with topk:1% on {dim:,} entries")
    for name, taken in times.items():
        print(f"{name:32}{taken:8.3f} ms{taken / times['econtrol']:7.2f}x")


def server_milliseconds(dim: int, gradient: Callable[[], Tensor], *settings: str) -> float:
    clients = [econtrol.Client(dim, *settings, rank=i, device="cuda") for i in range(CLIENTS)]
    server = econtrol.Server(dim, CLIENTS, *settings, device="cuda")
    direction = torch.empty(dim, device="cuda")
    times = []
    for _ in range(1 + TURNS):
        messages = [client.encode(gradient()) for client in clients]
        torch.cuda.synchronize()
        start = time.perf_counter()
        server.aggregate(messages, direction)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def other_settings(dim: int) -> None:
    gradient = gradients(dim)
    print(f"\nec on {dim:,} entries: message MB, client ms, server ms for {CLIENTS} clients")
    for compressor in [
        "topk:0.1%",
        "topk:1%",
        "topk:10%",
        "topk:3%,values=sign",
        "topk:3%,values=q2,block=4096",
        "sign",
        "natural",
        "dither-natural:7",
    ]:
        step = client_step(dim, gradient, "ec", compressor)
        client = milliseconds({"": step}, 4)[""]
        size = cast(int, step())
        server = server_milliseconds(dim, gradient, "ec", compressor)
        print(f"{compressor:32}{size / 1e6:8.2f}{client:8.2f}{server:8.2f}")


def training_step(interface: str, **settings: Any) -> Step:
    """GPT-2's sizes. The batch is short, so that what the exchange adds stands out."""
    layer = nn.TransformerEncoderLayer(768, 12, 3072, dropout=0, batch_first=True, device="cuda")
    model: nn.Module = nn.Sequential(
        nn.TransformerEncoder(layer, 12), nn.Linear(768, 50257, bias=False, device="cuda")
    )
    optimizer: torch.optim.Optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    if interface == "optimizer":
        optimizer = econtrol.torch.DistributedOptimizer(optimizer, model, **settings)
    elif interface != "alone":
        model = DistributedDataParallel(model, gradient_as_bucket_view=True)
        econtrol.torch.register(model, **settings)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(torch.randn(512, 768, device="cuda"))
            loss = nn.functional.cross_entropy(logits, torch.randint(50257, [512], device="cuda"))
        loss.backward()
        optimizer.step()

    return step


def training(folder: str) -> None:
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    dist.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
    steps = {"alone": training_step("alone")}
    for interface, device in itertools.product(["optimizer", "hook"], ["cuda", "cpu"]):
        steps[f"{interface}, codec on {device}"] = training_step(
            interface, method="ec", compressor="topk:1%", device=device
        )
    print("\nA training step of a transformer of 124 M parameters on one rank, ec with topk:1%")
    for name, taken in milliseconds(steps, 3).items():
        print(f"{name:32}{taken:8.1f} ms")
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out torch.compile")
    arguments = parser.parse_args()
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for dim in 1_000_000, SMALL, LARGE:
        against_topk(dim, not arguments.quick)
    other_settings(LARGE)
    with tempfile.TemporaryDirectory() as folder:
        training(folder)


if __name__ == "__main__":
    main()
