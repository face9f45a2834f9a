"""What the benchmarks of the codec share: gradients, streaming passes, and taking turns."""

import ctypes
import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import econtrol

BUILD = Path(__file__).resolve().parents[1] / "build"
SHIFTS = 4096
TURNS = 5
SECONDS_PER_TURN = 0.05

Floats: TypeAlias = NDArray[np.float32]
Step: TypeAlias = Callable[[int], object]

passes = ctypes.CDLL(str(BUILD / "libstream.so"))
passes.transfer.argtypes = [ctypes.c_void_p, ctypes.c_size_t] * 3
random = np.random.default_rng(0)


class Prepared(NamedTuple):
    """A step before which something is done that does not count."""

    prepare: Callable[[], object]
    step: Step


def use_one_thread() -> None:
    """Also says what is measured on."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    cpu = dict(re.findall(r"(model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    print("; ".join(f"{name}: {value}" for name, value in cpu.items()))
    isa = econtrol.Client(1).description.isa
    print(f"{isa}, NumPy {np.__version__}, PyTorch {torch.__version__}")


def on_cache_lines(values: Floats) -> Floats:
    room = np.empty(values.size + 16, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: values.size]
    aligned[:] = values
    return aligned


class Gradients:
    """Gaussian gradients, each starting at another place in one array."""

    def __init__(self, dim: int) -> None:
        noise = on_cache_lines(random.standard_normal(dim + 16 * SHIFTS, np.float32))
        self.dim = dim
        self.arrays = [noise[16 * shift :][:dim] for shift in range(SHIFTS)]


class Encoder:
    """A client on one thread that writes into one buffer."""

    def __init__(self, dim: int, method: str, spec: str, **options: Any) -> None:
        self.client = econtrol.Client(dim, method, spec, threads=1, **options)
        self.room = np.empty(2 * self.client.message_bound, np.uint8)

    def __call__(self, gradient: Floats) -> int:
        return self.client.encode_into(gradient, self.room)


def streaming_pass(read: int, updated: int, written: int) -> Step:
    """A bare loop over that many bytes of each kind."""
    rooms = [
        on_cache_lines(np.ones(size // 4 + 1, np.float32)) for size in (read, updated, written)
    ]
    source, state, target = (room.ctypes.data for room in rooms)
    return lambda _: (rooms, passes.transfer(source, read, state, updated, target, written))


def median_seconds(steps: Mapping[str, Step | Prepared]) -> dict[str, float]:
    """Of CPU time. The contenders take turns, so that a busy moment hits them all.

    A step is given a random number below SHIFTS. A turn's first quarter warms the caches.
    """
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(TURNS):
        for name, each in steps.items():
            prepare, step = each if isinstance(each, Prepared) else (int, each)
            turn: list[float] = []
            end = time.process_time() + SECONDS_PER_TURN
            for shift in random.integers(SHIFTS, size=400).tolist():
                prepare()
                start = time.process_time()
                step(shift)
                turn.append((now := time.process_time()) - start)
                if now > end:
                    break
            times[name] += turn[len(turn) // 4 :]
    return {name: statistics.median(taken) - _CLOCK for name, taken in times.items()}


_CLOCK = statistics.median(-time.process_time() + time.process_time() for _ in range(999))
