"""What the benchmarks of the codec share: gradients, streaming passes, and taking turns."""

import ctypes
import statistics
import time
from collections.abc import Callable

import numpy as np

import libecontrol
from libecontrol import Floats

SHIFTS = 4096
TURNS = 5
SECONDS_PER_TURN = 0.15

Step = Callable[[int], object]

passes = ctypes.CDLL(str(libecontrol.BUILD / "libstream.so"))
random = np.random.default_rng(0)


def on_cache_lines(values: Floats) -> Floats:
    room = np.empty(values.size + 16, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: values.size]
    aligned[:] = values
    return aligned


class Gradients:
    """Gaussian gradients, each starting at another place in one array."""

    def __init__(self, dim: int) -> None:
        noise = on_cache_lines(random.standard_normal(dim + 16 * SHIFTS, np.float32))
        self.arrays = [noise[16 * shift :][:dim] for shift in range(SHIFTS)]
        self.addresses = [array.ctypes.data for array in self.arrays]


def median_seconds(steps: dict[str, Step]) -> dict[str, float]:
    """The contenders take turns, so that a busy moment of the machine hits them all."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(TURNS):
        for name, step in steps.items():
            turn: list[float] = []
            for shift in random.integers(SHIFTS, size=2000).tolist():
                start = time.perf_counter()
                step(shift)
                turn.append(time.perf_counter() - start)
                if len(turn) % 8 < 2 and sum(turn) > SECONDS_PER_TURN:
                    break
            times[name] += turn[len(turn) // 4 :]
    return {name: statistics.median(taken) for name, taken in times.items()}
