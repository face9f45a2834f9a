"""A client's step and a server's on a GPU, beside the same steps in PyTorch.

Each is timed on the host's clock over a run of steps, with a wait at the end, so that work which is
left queued counts. A step ends with the message in host memory, where a transport can take it.
"""

import argparse
import collections
import itertools
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import econtrol
import econtrol.torch
from tables import print_row

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from cifar_models import resnet18

SMALL, LARGE = 11_200_000, 124_000_000
ETA = 0.01
CLIENTS = 8
POWERSGD_RANK = 4
TURNS = 5

Step = Callable[[], object]
Shapes = dict[str, tuple[int, ...]]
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


def client_step(dim: int | Shapes, gradient: Callable[[], object], *settings: str) -> Step:
    client = econtrol.Client(dim, *settings, device="cuda")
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


def server_milliseconds(dim: int | Shapes, gradient: Callable[[], Tensor], *settings: str) -> float:
    clients = [econtrol.Client(dim, *settings, rank=i, device="cuda") for i in range(CLIENTS)]
    server = econtrol.Server(dim, CLIENTS, *settings, device="cuda")
    direction = torch.empty_like(gradient())
    times = []
    for _ in range(1 + TURNS):
        messages = [client.encode(gradient()) for client in clients]
        torch.cuda.synchronize()
        start = time.perf_counter()
        server.aggregate(messages, direction)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def gpt2_shapes() -> Shapes:
    width = 768
    shapes = [(50257, width), (1024, width), (width,), (width,)]
    for _ in range(12):
        shapes += [(width,)] * 4
        for inputs, outputs in (1, 3), (1, 1), (1, 4), (4, 1):
            shapes += [(inputs * width, outputs * width), (outputs * width,)]
    return {str(i): shape for i, shape in enumerate(shapes)}


def shapes_of(model: nn.Module) -> Shapes:
    return {name: tuple(each.shape) for name, each in model.named_parameters()}


def as_graph(jobs: list[Step]) -> Step:
    """One CUDA graph in which the jobs run side by side. Their tensors must outlive it."""
    streams = [torch.cuda.Stream() for _ in jobs]

    def run() -> None:
        for stream, job in zip(streams, jobs, strict=True):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                job()
        for stream in streams:
            torch.cuda.current_stream().wait_stream(stream)

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def powersgd_jobs(count: int, rows: int, columns: int) -> tuple[Step, Step]:
    """For matrices of one shape, which lie stacked: a client's work, and forming the mean."""
    g = torch.randn(count, rows, columns, device="cuda")
    e, direction = torch.zeros_like(g), torch.empty_like(g)
    left = torch.zeros(count, POWERSGD_RANK, rows, device="cuda")
    right = torch.randn(count, POWERSGD_RANK, columns, device="cuda")

    def compress() -> None:
        torch.bmm(right, e.add_(g).mT, out=left)
        for i in range(POWERSGD_RANK):
            own, later = left[:, i : i + 1], left[:, i + 1 :]
            own /= torch.linalg.vector_norm(own, dim=2, keepdim=True)
            later -= (later * own).sum(2, keepdim=True) * own
        torch.bmm(left, e, out=right)
        e.baddbmm_(left.mT, right, alpha=-1)

    return compress, lambda: torch.bmm(left.mT, right, out=direction)


def against_powersgd(name: str, shapes: Shapes) -> None:
    """PowerSGD's factors stay on the GPU, and its sum over the clients is left out."""
    gradient = gradients(sum(map(math.prod, shapes.values())))
    matrices = collections.Counter(
        (shape[0], math.prod(shape[1:])) for shape in shapes.values() if len(shape) > 1
    )
    jobs = [powersgd_jobs(count, *shape) for shape, count in matrices.items()]
    step = client_step(shapes, gradient)
    times = milliseconds(
        {
            "client": step,
            "compress": as_graph([compress for compress, _ in jobs]),
            "expand": as_graph([expand for _, expand in jobs]),
        },
        8,
    )
    server = server_milliseconds(shapes, gradient)
    figures = cast(int, step()) / 1e6, times["client"], server, times["compress"], times["expand"]
    print_row(name, [f"{figure:.2f}" for figure in figures])


def the_default() -> None:
    titles = ["message, MB", "client, ms", f"server of {CLIENTS}, ms"]
    titles += [f"PowerSGD {POWERSGD_RANK}: {side}, ms" for side in ("compress", "expand")]
    print_row("The default", titles)
    print_row("---", ["---"] * len(titles))
    small = nn.Sequential(nn.Linear(784, 512), nn.Linear(512, 512), nn.Linear(512, 10))
    against_powersgd("MLP, 0.7 M", shapes_of(small))
    against_powersgd("ResNet-18, 11 M", shapes_of(resnet18(small_images=False)))
    against_powersgd("GPT-2, 124 M", gpt2_shapes())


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
        steps[f"{interface}, codec on {device}"] = training_step(interface, device=device)
    steps["hook, ec with topk:1% on cuda"] = training_step(
        "hook", method="ec", compressor="topk:1%", device="cuda"
    )
    print("\nA training step of a transformer of 124 M parameters on one rank")
    for name, taken in milliseconds(steps, 3).items():
        print(f"{name:32}{taken:8.1f} ms")
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out torch.compile")
    arguments = parser.parse_args()
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    torch.set_float32_matmul_precision("high")
    the_default()
    with tempfile.TemporaryDirectory() as folder:
        training(folder)
    other_settings(LARGE)
    for dim in 1_000_000, SMALL, LARGE:
        against_topk(dim, not arguments.quick)


if __name__ == "__main__":
    main()
