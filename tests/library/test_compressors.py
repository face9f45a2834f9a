"""Each compressor against its definition, its stated constants and its size."""

import ctypes
import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from definitions import SPECS, Compressor
from econtrol import Client, decompress
from econtrol.theory import compressor_constants
from running import COMMAND

DIM = 16
DRAWS = 3000
ROUNDING = 1e-5
NARROW = [f"topk:50%,values={values}" for values in ("bf16", "q8", "q4", "q2", "sign")]


def hard_vectors(spec, dim=DIM):
    random, one_hot, ones = np.random.default_rng(0), np.eye(dim)[3], np.ones(dim)
    gaussian, base = random.standard_normal(dim), Compressor(spec.split(",values")[0]).base
    vectors = {
        "gaussian": gaussian,
        "one-hot": -one_hot,
        "constant": ones,
        "tiny": 1e-30 * gaussian,
        "huge": 1e30 * gaussian,
        "zero": 0 * ones,
        "heavy": random.standard_cauchy(dim),
        "spike": one_hot + 1e-4,
        "under the middle": ones * (1 + base) / 2 * 0.999,
        "over the middle": ones * (1 + base) / 2 * 1.001,
        "harmonic mean": ones * 2 * base / (1 + base),
        "under the threshold": ones * 0.4999,
        "under half a step": ones / 6 * 0.999,
        "over half a step": ones / 6 * 1.001,
    }
    return {name: v.astype("f4") for name, v in vectors.items()}


@functools.cache
def draws(spec):
    """For each hard vector, in float64: v, and many values of C(v)."""
    count = DRAWS if compressor_constants(spec, DIM).random else 1
    client = Client(DIM, "compressed-sgd", spec, seed=1)
    return [
        (v.astype(float), np.array([decompress(client.encode(v)) for _ in range(count)], float))
        for v in hard_vectors(spec).values()
    ]


def exceeds(samples, limit, unit):
    """Whether the mean is over the limit by more than chance and rounding explain."""
    too_rare_to_see = 4 / samples.size if samples.size > 1 else 0
    chance = 4 * samples.std() / np.sqrt(samples.size) + too_rare_to_see * unit
    return samples.mean() - chance > limit + ROUNDING * unit


def broken(spec, B=1, C=1, b=1, c=1, error=1, delta=1):
    """The claims that some vector breaks, when each constant is multiplied by its argument."""
    stated, found = compressor_constants(spec, DIM), set()
    abc = stated.abc
    for v, g in draws(spec):
        x = v @ v
        claims = {
            "moment": ((g**2).sum(1), B * abc.B * x + C * abc.C, abc.B * x),
            "alignment": (-g @ v, c * abc.c - b * abc.b * x, abc.b * x),
            "error": (
                ((g - v) ** 2).sum(1),
                error * (stated.relative_error * x + stated.absolute_error),
                x,
            ),
        }
        if stated.delta > 0:
            rest = ((stated.scale * g - v) ** 2).sum(1)
            claims["contraction"] = (rest, (1 - delta * stated.delta) * x, x)
        found |= {name for name, claim in claims.items() if exceeds(*claim)}
    return found


@pytest.mark.parametrize("spec", SPECS + NARROW)
def test_the_stated_constants_hold(spec):
    assert broken(spec) == set()


# These bounds are not attained. The vectors come within this factor of them.
SLACK = {"dither-exp": 1.8, "dither-natural": 1.8, "topk-dither": 2.2, "round-int": 2.1}


@pytest.mark.parametrize("spec", SPECS)
def test_a_tightened_constant_is_caught(spec):
    name = Compressor(spec).name
    stated = compressor_constants(spec, DIM)
    loose, tight = SLACK.get(name, 1.1), 1.1
    assert "moment" in broken(spec, B=1 / loose, C=1 / loose)
    assert "alignment" in broken(spec, b=tight)
    if stated.abc.c > 0:
        assert "alignment" in broken(spec, c=1 / tight)
        assert "error" in broken(spec, error=1 / tight)
    else:
        assert "contraction" in broken(spec, delta=loose)


@pytest.mark.parametrize("spec", SPECS)
def test_means_and_variances_are_the_definitions(spec):
    """So the unbiased ones have no bias."""
    definition = Compressor(spec)
    assert compressor_constants(spec, DIM).unbiased == definition.unbiased
    for v, g in draws(spec):
        mean, variance = definition.moments(v)
        low, high, _ = definition.choices(v)
        if definition.unbiased:
            np.testing.assert_allclose(mean, v, rtol=1e-9)
        rare = 4 * np.abs(high - low) / len(g)
        chance = 4.5 * np.sqrt(variance / len(g)) + rare + ROUNDING * np.abs(mean)
        assert np.all(np.abs(g.mean(0) - mean) <= chance)


@pytest.mark.parametrize("spec", ["natural", "round-unbiased:3", "dither-natural:9"])
def test_entries_are_rounded_independently(spec):
    dim, client = 1024, Client(1024, "compressed-sgd", spec)
    v = np.full(dim, 1.4, "f4")
    v[0] = 30
    g = np.array([decompress(client.encode(v))[1:] for _ in range(2000)])
    assert np.abs(np.corrcoef(g.T) - np.eye(dim - 1)).max() < 5.6 / np.sqrt(len(g))


def decode_range(message, begin, end):
    """Only the C API does this."""
    values = np.empty(end - begin, np.float32)
    sizes = map(ctypes.c_uint64, (len(message), begin, end))
    library = ctypes.CDLL(COMMAND.parent / "libecontrol.so")
    assert library.ectl_message_decode(message, *sizes, values.ctypes, None) == 0
    return values


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    spec=st.sampled_from(SPECS),
    dim=st.integers(1, 40) | st.integers(500, 1100) | st.integers(8000, 20000),
    scale=st.sampled_from([1e-25, 1e-3, 1, 1e7, 1e25]),
    spread=st.sampled_from([0, 1, 4]),
    nonzero=st.sampled_from([0, 0.01, 0.9, 1]),
)
def test_any_vector_gives_a_value_of_the_definition(spec, dim, scale, spread, nonzero):
    random = np.random.default_rng(dim)
    v = scale * random.standard_normal(dim) * np.exp(spread * random.standard_normal(dim))
    v = (v * (random.random(dim) < nonzero) * (np.abs(v) > 1e-33)).astype("f4")
    message = Client(dim, "compressed-sgd", spec, seed=dim).encode(v)
    m = decompress(message)
    Compressor(spec).assert_outcome(v.astype(float), m)
    begin, end = sorted(random.integers(dim + 1, size=2))
    np.testing.assert_array_equal(decode_range(message, begin, end), m[begin:end])
    assert len(message) <= 48 + round(compressor_constants(spec, dim).bits_per_entry * dim / 8)


def test_adaptive_finds_each_tile_by_its_share():
    v = np.zeros(3000, "f4")
    v[[5, 700, 701, 2999]] = 1, -2, 3, 4
    client = Client(v.size, "compressed-sgd", "adaptive")
    picked = np.mean([decompress(client.encode(v)) != 0 for _ in range(4000)], 0)
    np.testing.assert_allclose(picked, np.abs(v) / 10, atol=0.025)


@pytest.mark.parametrize("spec", [*SPECS, "randk:0.01%", "randk:99%", "dither-natural:1"])
@pytest.mark.parametrize("dim", [100, 7850, 1_000_003])
@pytest.mark.parametrize("shape", ["gaussian", "every magnitude", "half zeros"])
def test_messages_are_within_5_percent_of_fixed_width(spec, dim, shape):
    random = np.random.default_rng(0)
    v = random.standard_normal(dim)
    if shape == "every magnitude":
        v = np.sign(v) * 2 ** random.uniform(-125, 100, dim)
    v = (v * (random.random(dim) < 0.5) if shape == "half zeros" else v).astype("f4")
    size = len(Client(dim, "compressed-sgd", spec).encode(v))
    header = 48 + 20  # with the seed or the ladder, and the bytes that round the parts up
    assert size <= 1.05 * Compressor(spec).fixed_width_bits(v.astype(float)) / 8 + header
