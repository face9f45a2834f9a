"""Every method with every compressor, against float64 code in each paper's own form."""

import numpy as np
import pytest

from definitions import Compressor
from econtrol import Client, Server, decompress
from reference import GRADIENT, METHODS, PAIRS, REPEATS, WARMUP, ZERO, Reference
from second_reader import read_message


def assert_follows_the_reference(method, spec, dim, rounds, presence=1, start=None):
    random = np.random.default_rng(1)
    weights = np.array([1.0, 2, 4])
    optima = 3 * random.standard_normal((3, dim))
    eta, beta = (0.5 if method == "damped" else 0.01 if method == "econtrol" else 0.3), 0.01
    options = {
        "econtrol": {"eta": eta},
        "ef21-sgdm": {"eta": eta},
        "ef21-sgd2m": {"eta": eta},
        "damped": {"eta": eta, "beta": beta},
        "ec-approximate": {"warmup": WARMUP},
        "neolithic": {"repeats": REPEATS},
    }.get(method, {})
    options |= {"resync_period": 7, "start": start}
    clients = [Client(dim, method, spec, rank=i, **options) for i in range(3)]
    server = Server(dim, 3, method, spec, weights=weights, **options)
    twins = [Reference(method, spec, dim, eta, beta, start) for _ in clients]
    has_estimator = start or method not in ("sgd", "compressed-sgd", "ec", "neolithic")
    x = np.zeros(dim)
    for _ in range(rounds):
        present = random.random(3) < presence
        present[random.integers(3)] = True
        gradients = (x - optima + random.standard_normal((3, dim))).astype(np.float32)
        messages = {i: clients[i].encode(gradients[i]) for i in np.flatnonzero(present)}
        shares = [
            twin.step(g.astype(float), read_message(messages[i])[1]) if present[i] else twin.h
            for i, (twin, g) in enumerate(zip(twins, gradients, strict=True))
        ]
        expected = np.average(shares, 0, weights if has_estimator else weights * present)
        np.testing.assert_allclose(server.aggregate(list(messages.values())), expected, 1e-5, 1e-4)
        x -= 0.02 * expected
    for client, twin in zip(clients, twins, strict=True):
        np.testing.assert_allclose(
            (client.error(), client.estimator()), (twin.e, twin.h), 1e-5, 5e-4
        )


@pytest.mark.parametrize(("method", "spec"), PAIRS)
def test_every_pair_follows_the_reference(method, spec):
    assert_follows_the_reference(method, spec, 30, 12, presence=0.8)


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(("dim", "rounds"), [(50, 100), (9000, 5)])
def test_long_runs_and_long_vectors_follow_it(method, dim, rounds):
    spec = "natural" if method == "diana" else "topk:10%"
    assert_follows_the_reference(method, spec, dim, rounds)


@pytest.mark.parametrize(
    ("method", "start"),
    [(method, ZERO) for method in METHODS if method.startswith(("ec-", "ef21", "econtrol"))]
    + [(method, GRADIENT) for method in ("ec", "diana", "choco", "damped")],
)
def test_h_may_start_at_the_other_value(method, start):
    assert_follows_the_reference(method, "randk:20%", 30, 8, start=start)


@pytest.mark.parametrize("values", ["bf16", "q8", "q4", "q2", "sign"])
def test_the_error_takes_in_what_rounding_loses(values):
    """With any compressor, the gradients so far sum to the directions so far plus e."""
    dim = 20000
    codec = "econtrol", f"topk:5%,values={values}"
    client, server = Client(dim, *codec), Server(dim, 1, *codec)
    gradients = np.random.default_rng(2).standard_t(3, (30, dim)).astype(np.float32)
    directions = [server.aggregate([client.encode(g)]) for g in gradients]
    unsent = gradients.sum(0, float) - np.sum(directions, 0, float)
    np.testing.assert_allclose(client.error(), unsent, atol=2e-3)


def rounded(kept, values):
    """One batch of kept values, as the docs define each format."""
    size = np.abs(kept)
    if values == "bf16":
        mantissa, exponent = np.frexp(kept)
        return np.ldexp(np.round(mantissa * 256) / 256, exponent)
    if values == "sign":
        return np.sign(kept) * size.mean()
    if values == "q2":
        upper = size > size.mean()
        return np.sign(kept) * np.where(upper, size[upper].mean(), size[~upper].mean())
    step = np.ptp(size) / {"q4": 7, "q8": 127}[values]
    return np.sign(kept) * (size.min() + step * np.round((size - size.min()) / step))


@pytest.mark.parametrize("values", ["bf16", "q8", "q4", "q2", "sign"])
def test_narrow_values_follow_their_definition(values):
    dim, k = 10000, 300
    v = np.random.default_rng(3).standard_normal(dim).astype(np.float32)
    expected = Compressor(f"topk:{k}").top_k(v.astype(float))
    for batch in np.split(np.flatnonzero(expected), [128, 256]):
        expected[batch] = rounded(expected[batch], values)
    message = Client(dim, "compressed-sgd", f"topk:{k},values={values}").encode(v)
    np.testing.assert_allclose(decompress(message), expected, rtol=1e-6)
