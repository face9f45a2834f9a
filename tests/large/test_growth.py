"""At ten times the usual size, time and memory grow fifteenfold at most."""

import multiprocessing
import time
from pathlib import Path

import numpy as np
import pytest

from econtrol import Client, Server

USUAL_DIM = 11_200_000  # ResNet-18


def kilobytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def cost(arrays, shape, clients, method, specs):
    """The CPU time of a round with saving and loading, and the peak of memory."""
    before = kilobytes("VmRSS")
    shapes = {str(i): shape for i in range(arrays)}
    gradient = list(np.random.default_rng(0).standard_normal((arrays, *shape), "f4"))
    settings = {"method": method, "compressor": specs[0], "threads": 1}
    senders = [Client(shapes, rank=rank, **settings) for rank in range(clients)]
    senders[-1].retune(specs[-1])
    server, times = Server(shapes, clients, **settings), []
    for _ in range(4):
        start = time.thread_time()
        server.aggregate([each.encode(gradient) for each in senders])
        for party in server, senders[0]:
            party.load_state(party.state())
        times.append(time.thread_time() - start)
    return min(times[1:]), kilobytes("VmHWM") - before


def assert_grows_tenfold(usual, tenfold, method, *specs):
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = (pool.apply(cost, (*size, method, specs)) for size in (usual, tenfold))
    growth = np.divide(large, small)
    print(f"\n{tenfold} {method} {specs}: time x{growth[0]:.1f}, memory x{growth[1]:.1f}")
    assert growth.max() <= 15


@pytest.mark.parametrize(
    ("method", "spec"),
    [
        ("sgd", "none"),
        ("econtrol", "topk:1%"),
        ("ec", "randk:1%"),
        ("ec", "natural"),
        ("damped", "lowrank:1%"),
    ],
)
def test_entries(method, spec):
    assert_grows_tenfold((1, (2800, 4000), 1), (1, (28000, 4000), 1), method, spec)


@pytest.mark.parametrize("spec", ["topk:1%", "lowrank:1%"])
def test_clients(spec):
    assert_grows_tenfold((1, (250, 400), 100), (1, (250, 400), 1000), "econtrol", spec)


@pytest.mark.parametrize("spec", ["topk:1%", "lowrank:1%"])
def test_arrays(spec):
    assert_grows_tenfold((1000, (100, 112), 1), (10000, (100, 112), 1), "ec", spec)


@pytest.mark.parametrize(
    ("usual", "tenfold"),
    [
        ((1, (USUAL_DIM,), 2), (1, (10 * USUAL_DIM,), 2)),
        ((10_000, (30, 30), 2), (100_000, (30, 30), 2)),
    ],
)
def test_a_round_that_mixes_low_rank_with_sparse(usual, tenfold):
    assert_grows_tenfold(usual, tenfold, "ec", "lowrank:1%", "topk:1%")
