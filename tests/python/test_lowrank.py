"""The low-rank compressor, against the SVD, the second reader and the rule written out."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import econtrol

sys.path.append(str(Path(__file__).parents[1] / "library"))
from second_reader import checksum, read_message

SHAPES = {"a": (300, 270), "b": (70,), "none": (0, 4), "c": (5, 3, 3, 3), "d": (), "e": (1100, 9)}
DIM = sum(int(np.prod(shape)) for shape in SHAPES.values())
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def flat(arrays):
    return np.concatenate([np.ravel(each) for each in arrays])


def gradient(seed):
    random = np.random.default_rng(seed)
    return [random.standard_normal(shape, "f4") for shape in SHAPES.values()]


def error_share(x, spec):
    wrong = econtrol.decompress(econtrol.compress(x, spec)) - x.ravel().astype("f8")
    return np.square(wrong).sum() / np.square(x, dtype="f8").sum()


@seeded
@given(
    shapes=st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), min_size=1, max_size=2),
    share=st.sampled_from(["0.01%", "1%", "9%"]),
    kind=st.sampled_from(["normal", "cauchy", "ones", "rows", "one"]),
    scale=st.sampled_from([1e-28, 1, 1e27]),
)
def test_both_readers_agree_and_the_error_shrinks(shapes, share, kind, scale):
    random = np.random.default_rng(shapes[0])
    make = {
        "normal": random.standard_normal,
        "cauchy": random.standard_cauchy,
        "ones": np.ones,
        "rows": lambda shape: random.random(shape) * (np.arange(shape[0])[:, None] % 9 == 0),
        "one": lambda shape: np.eye(1, np.prod(shape)).reshape(shape),
    }[kind]
    x = [(scale * make(shape)).astype("f4") for shape in shapes]
    message = econtrol.compress(x, f"lowrank:{share}")
    m, v = econtrol.decompress(message), flat(x).astype("f8")
    np.testing.assert_array_equal(read_message(message)[1][0], m)
    assert np.linalg.norm(m - v) < np.linalg.norm(v)
    assert kind != "rows" or not m[v == 0].any()


@pytest.mark.parametrize("shape", [(256, 256), (64, 784), (784, 64)])
def test_it_beats_the_exact_svd_of_five_times_the_bytes(shape):
    random, side = np.random.default_rng(0), min(shape)
    left = random.standard_normal((shape[0], side)) / np.arange(1, side + 1) ** 0.7
    x = (left @ random.standard_normal((side, shape[1]))).astype("f4")
    size = len(econtrol.compress(x, "lowrank:1%"))
    assert 0.99 < (size - 48) / (x.nbytes / 100) < 1.01
    squares = np.linalg.svd(x, compute_uv=False) ** 2
    rank = round(5 * size / (4 * sum(shape)))
    assert error_share(x, "lowrank:1%") < squares[rank:].sum() / squares.sum()


@pytest.mark.parametrize("shapes", [SHAPES, {"long": (30000,)}, {"wide": (7, 20000)}])
def test_a_round_may_mix_it_with_other_messages(shapes):
    x = [np.random.default_rng(0).standard_normal(shape, "f4") for shape in shapes.values()]
    clients = [econtrol.Client(shapes, "ec", "lowrank:9%", rank=rank) for rank in range(2)]
    clients[1].retune("topk:1")
    messages = [client.encode(x) for client in clients]
    found = econtrol.Server(shapes, 2, "ec", "lowrank:9%").aggregate(messages)
    expected = sum(read_message(message)[1][0] for message in messages) / 2
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(64, 1024), (1024, 64), (1, 1024), (255, 257)])
def test_the_longest_sums_of_the_largest_values_do_not_overflow(shape):
    random = np.random.default_rng(0)
    x = np.outer(*(random.choice([-1, 1], side) for side in shape)).astype("f4")
    assert error_share(x, "lowrank:30%" if 1 in shape else "lowrank:1%") < 1e-3


def test_what_an_outlier_hides_is_sent_in_later_rounds():
    random = np.random.default_rng(0)
    x = np.outer(random.standard_normal(200), random.standard_normal(300)).astype("f4")
    hidden = np.linalg.norm(x)
    x[7, 9] = 1e9
    client = econtrol.Client({"w": x.shape}, "ec", "lowrank:1%")
    client.encode(x)
    for _ in range(15):
        client.encode(np.zeros_like(x))
    assert np.linalg.norm(client.error()) < hidden / 100


def test_more_bytes_leave_less_error():
    x = np.random.default_rng(0).standard_normal((200, 500), "f4")
    errors = [error_share(x, f"lowrank:{share}%") for share in (0.1, 1, 3, 10, 30)]
    assert errors == sorted(set(errors), reverse=True)
    assert errors[-1] < 0.01


@pytest.mark.parametrize("method", ["ec", "damped", "econtrol", "ec-double", "neolithic"])
@pytest.mark.parametrize("rollback", [False, True])
def test_what_is_not_sent_is_kept(method, rollback):
    """The directions and the error add up to the gradients, across a change of compressor."""
    clients = [
        econtrol.Client(SHAPES, method, "lowrank:2%", rank=i, rollback=rollback) for i in range(2)
    ]
    server = econtrol.Server(SHAPES, 2, method, "lowrank:2%")
    owed = np.zeros(DIM)
    for step in range(6):
        if step in (3, 4):
            clients[0].retune("lowrank:5%" if step == 3 else "topk:5%")
        if rollback:
            clients[1].encode(gradient(99))
            clients[1].rollback()
        gradients = [gradient(2 * step + i) for i in range(2)]
        owed += (flat(gradients[0]) + flat(gradients[1])) / 2
        owed -= server.aggregate([each.encode(gradients[i]) for i, each in enumerate(clients)])
    np.testing.assert_allclose(sum(each.error() for each in clients) / 2, owed, atol=2e-5)
    mean_h = sum(each.estimator() for each in clients) / 2
    np.testing.assert_allclose(server.estimator(), mean_h, atol=2e-5)


def test_a_saved_client_goes_on_bit_for_bit_and_bf16_is_the_rounded_direction():
    client, resumed = (econtrol.Client(SHAPES, "damped", "lowrank:1%") for _ in range(2))
    first = client.encode(gradient(0))
    resumed.load_state(client.state())
    assert resumed.encode(gradient(1)) == client.encode(gradient(1))
    out = [torch.empty(shape, dtype=torch.bfloat16) for shape in SHAPES.values()]
    econtrol.Server(SHAPES, 1, "damped", "lowrank:1%").aggregate([first], out)
    expected = torch.from_numpy(econtrol.decompress(first)).bfloat16()
    assert torch.equal(torch.cat([each.view(-1) for each in out]), expected)


def test_slices_are_runs_of_rows_that_cover_the_model():
    shapes = {"a": (700, 300), "b": (300,), "c": (600, 500)}
    plan = econtrol.plan_exchange(shapes, 40)
    assert plan.slices > 2
    assert plan.downlink.startswith("lowrank:")
    random = np.random.default_rng(0)
    g = [np.outer(random.random(s[0]), random.random(s[1:])).reshape(s) for s in shapes.values()]
    direction, size = np.full(flat(g).size, np.nan, "f4"), 0
    for i in range(plan.slices):
        options = {"downlink": plan.downlink, "slices": plan.slices, "slice": i}
        message = econtrol.Client(shapes, **options).encode(g)
        relayed = econtrol.Server(shapes, 1, **options).relay([message])
        econtrol.Server(shapes, 1, receiver=True, **options).aggregate([relayed], direction)
        size += len(message)
    np.testing.assert_allclose(direction, 1.125**2 * flat(g), atol=0.04)
    assert size < direction.nbytes / 99


@settings(seeded, max_examples=400)
@given(st.lists(st.tuples(st.integers(44, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_forged_message_is_refused_or_read_as_specified(changes):
    x = np.random.default_rng(0).standard_normal((2, 20, 30), "f4")
    body = bytearray(econtrol.compress([*x], "lowrank:4%")[:-4])
    for place, value in changes:
        body[place] = value
    message = bytes(body) + struct.pack("<I", checksum(bytes(body)))
    try:
        m = econtrol.decompress(message)
    except econtrol.Error:
        return
    assert np.isfinite(m).all()
    np.testing.assert_allclose(m, read_message(message)[1][0], rtol=0, atol=1e-37)


@pytest.mark.parametrize(
    ("dim", "method", "compressor"),
    [
        ({"w": (400, 250)}, "ec", "lowrank:954"),
        ({"w": (10, 784)}, "ec", "lowrank:448"),
        ({"w": (1, 100000)}, "damped", "topk:2.7%,values=q2"),
        ({"w": (124,)}, "damped", "topk:100%,values=q8"),
        (100000, "damped", "topk:30%,values=q4"),
    ],
)
def test_auto_follows_the_shapes(dim, method, compressor):
    assert econtrol.Client(dim).description[:2] == (method, compressor)
