"""More than 2^31 entries through each encoding. It takes 13 GB of memory."""

import numpy as np
import pytest

from econtrol import Client, Server, decompress

ROWS, COLUMNS = 32771, 65537
SHAPES = {"w": (ROWS, COLUMNS)}
ROW = np.random.default_rng(0).choice([-1, -0.5, 0.5, 1], COLUMNS).astype("f2")
SPIKES = [0, 2**31 - 1, 2**31, 2**31 + 1, ROWS * COLUMNS - 1]


def row(number):
    """Signed powers of two, which every format here holds exactly. The matrix has rank 1."""
    return ROW * np.float16(2.0 ** (number % 3))


@pytest.fixture
def x():
    matrix = np.empty((ROWS, COLUMNS), "f2")
    for first in range(3):
        matrix[first::3] = row(first)
    return matrix


def round_trip(x, spec):
    """Overwrites x with what arrives, and returns its rows beside those that were sent."""
    message = Client(SHAPES, "compressed-sgd", spec).encode([x])
    x.fill(np.nan)
    Server(SHAPES, 1, "compressed-sgd", spec).aggregate([message], [x])
    return zip(x, [row(0), row(1), row(2)] * ROWS, strict=False)


@pytest.mark.parametrize("spec", ["natural", "round-int:2", "none"])
def test_tiled_and_dense_entries_arrive_exactly(x, spec):
    assert all(found.tobytes() == sent.tobytes() for found, sent in round_trip(x, spec))


def test_seeded_entries_arrive_in_their_places(x):
    counts = []
    for found, sent in round_trip(x, "randk-biased:0.1%"):
        kept = np.flatnonzero(found.view("u2"))
        np.testing.assert_array_equal(found[kept], sent[kept])
        counts.append(kept.size)
    assert sum(counts) == -(-x.size // 1000)
    assert min(counts) > 0


def test_low_rank_factors_arrive_in_their_places(x):
    for found, sent in round_trip(x, "lowrank:0.1%"):
        error = found.astype("f4") - sent
        assert error @ error < 0.1 * COLUMNS * float(sent[0]) ** 2


def test_sparse_entries_and_the_error_that_waits_arrive_in_their_places():
    x = np.zeros(ROWS * COLUMNS, "f2")
    x[SPIKES] = 1, 5, 4, 2, 3
    client = Client(x.size, "ec", "topk:3")
    first = client.encode(x)
    x[SPIKES] = 0
    second = client.encode(x)
    del client
    out = np.empty(x.size, "f4")
    for message, expected in (first, [0, 5, 4, 0, 3]), (second, [1, 0, 0, 2, 0]):
        assert decompress(message, out)[SPIKES].tolist() == expected
        assert np.count_nonzero(out) == np.count_nonzero(expected)
