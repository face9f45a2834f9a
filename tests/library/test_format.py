"""The formats against a second reader, and the same bytes everywhere."""

import re
import struct
import subprocess
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from definitions import SPECS
from econtrol import Client, Server, compress, decompress
from running import COMMAND
from second_reader import FORMATS, Reader, checksum, read_message
from second_reader_of_states import read_any


def settings_hash(method, compressor, dim, period):
    value = 2166136261
    for byte in f"{method}\0{compressor}\0".encode() + struct.pack("<5Q", dim, period, 1, 0, 1):
        value = (value ^ byte) * 16777619 % 2**32
    return value


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    dim=st.integers(1, 300) | st.integers(1, 30000),
    keep=st.integers(1, 1500),
    values=st.sampled_from(FORMATS[:6]),
    block=st.sampled_from(["", ",block=7", ",block=1000"]),
    nonzero=st.sampled_from([0, 0.01, 1]),
)
def test_both_readers_agree(dim, keep, values, block, nonzero):
    random = np.random.default_rng(dim)
    v = (random.standard_cauchy(dim) * (random.random(dim) < nonzero)).astype("f4")
    spec = f"topk:{keep},values={values}{block}"
    message = Client(dim, "compressed-sgd", spec).encode(v)
    _, (m,), _ = read_message(message)
    np.testing.assert_array_equal(m, decompress(message))
    assert np.all(np.sign(m[m != 0]) == np.sign(v[m != 0]))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    spec=st.sampled_from([*SPECS, "randk:3", "randk:80%", "round-unbiased:1.1", "round-int:1e5"]),
    dim=st.integers(1, 100) | st.integers(500, 3000),
    spread=st.sampled_from([0, 2, 12]),
    nonzero=st.sampled_from([0, 0.002, 0.5, 1]),
)
def test_both_readers_agree_on_the_zoo(spec, dim, spread, nonzero):
    random = np.random.default_rng(dim)
    v = random.standard_normal(dim) * np.exp(spread * random.standard_normal(dim))
    v = (v * (random.random(dim) < nonzero)).astype("f4")
    message = Client(dim, "compressed-sgd", spec).encode(v)
    np.testing.assert_array_equal(read_message(message)[1][0], decompress(message))


@pytest.mark.parametrize(
    ("method", "for_h"), [("ec-double", (False, True)), ("neolithic", (False,) * 4)]
)
def test_m_is_the_sum_of_the_parts_that_are_not_for_h(method, for_h):
    client = Client(50, method, "topk:3")
    for g in np.random.default_rng(0).standard_normal((3, 50), "f4"):
        message = client.encode(g)
    header, parts, _ = read_message(message)
    assert header["for_h"] == for_h
    np.testing.assert_array_equal(decompress(message), sum(parts[: for_h.count(False)]))


def sealed(body):
    return bytes(body) + struct.pack("<I", checksum(bytes(body)))


@pytest.mark.parametrize(
    ("dim", "keep"), [(40, 5), (64, 16), (300, 17), (99, 70), (9000, 33), (30000, 3601)]
)
def test_forged_indices_pass_only_if_they_rise_within_the_vector(dim, keep):
    random = np.random.default_rng(dim)
    v = random.standard_normal(dim) * (1 + np.arange(dim) // 8 % 3)  # so that entries cluster
    body = Client(dim, "compressed-sgd", f"topk:{keep}").encode(v)[:-4]
    start, verdicts = 44 + 4 * keep, set()
    low_bits = max((dim - keep) // keep, 1).bit_length() - 1
    highs = -(-keep * low_bits // 8) * 8
    for _ in range(150):
        bits = np.unpackbits(np.frombuffer(body[start:], "u1"), bitorder="little")
        at = random.integers(highs + keep + (dim - keep >> low_bits) - 1)
        bits[at : at + random.integers(1, 3)] ^= 1
        forged = np.packbits(bits, bitorder="little").tobytes()
        sound = bits[highs:].sum() == keep
        if sound:
            indices = Reader(forged).indices(keep, dim)
            sound = np.all(np.diff(indices, append=dim) > 0)
        verdicts.add(bool(sound))
        for isa in None, "scalar":
            server = Server(dim, 1, "compressed-sgd", f"topk:{keep}", isa=isa)
            with nullcontext() if sound else pytest.raises(ValueError, match="out of order"):
                m = server.aggregate([sealed(body[:start] + forged)])
                assert np.array_equal(m.nonzero()[0], indices)
    assert verdicts == {False, True}


@pytest.mark.parametrize("fit", [(np.nan, 0), (1, np.inf), (2.0**124, 0), (1, 2.0**122)])
def test_a_forged_fit_is_refused(fit):
    body = bytearray(Client(999, "compressed-sgd", "topk:200,values=q4").encode(np.arange(999.0)))
    struct.pack_into("<2f", body, 44 + 8 + 64, *fit)
    with pytest.raises(ValueError, match="NaN, infinity"):
        decompress(sealed(body[:-4]))


@pytest.mark.parametrize("spec", ["topk:2%", "round-int:1", "natural"])
def test_outputs_that_bypass_the_cache_are_the_same(spec):
    v = np.zeros((8 << 20) + 13, "f4")
    v[2000::61] = v[-1] = 4
    message, room = compress(v, spec), np.empty(v.size + 5, "f4")
    for start in 1, 4:  # only the second is aligned
        out = room[start:][: v.size]
        room.fill(1)
        assert np.array_equal(decompress(message, out), v)
        out.fill(1)
        server = Server(v.size, 1, "compressed-sgd", spec)
        server.aggregate([message], np.split(out, [5003, 5010]))
        assert np.array_equal(out, v)
        assert room[start - 1] == room[start + v.size] == 1


def test_headers_slices_and_state_are_as_specified():
    dim, period = 100, 7
    client = Client(dim, "econtrol", "topk:5%", rank=3, resync_period=period, seed=9)
    expected_hash = settings_hash("econtrol", "topk:5%", dim, period)
    for number, g in enumerate(np.random.default_rng(0).standard_normal((10, dim), "f4")):
        h = client.estimator()
        header, (m,), h_slice = read_message(client.encode(g))
        assert (header["hash"], header["client"], header["round"]) == (expected_hash, 3, number)
        assert (np.count_nonzero(m), header["beta"]) == (5 if number else dim, 1)
        part = number % period
        np.testing.assert_array_equal(h_slice, h[dim * part // period : dim * (part + 1) // period])
        np.testing.assert_array_equal(client.estimator(), h + m)

    state = read_any(client.state(), dim)
    np.testing.assert_array_equal(
        [*state.pop("carried"), *state.pop("h")], (client.error(), client.estimator())
    )
    assert [*state.values()] == [1, 0, expected_hash, 3, 10, 9, np.float32(0.05), 1, "topk:5%"]


def digest(isa, threads):
    command = [COMMAND.parent / "digest", isa, str(threads)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def scalar_digest():
    lines = digest("scalar", 1).stdout.splitlines()
    assert len(lines) > 80
    return lines


@pytest.mark.parametrize(
    ("isa", "threads"),
    [("scalar", 5), *((isa, n) for isa in ("avx2", "avx512", "neon") for n in (1, 2, 5))],
)
def test_bytes_depend_on_neither_instruction_set_nor_threads(scalar_digest, isa, threads):
    run = digest(isa, threads)
    if "this CPU has no" in run.stderr:
        pytest.skip(f"this CPU has no {isa}")
    assert run.stdout.splitlines() == scalar_digest


def test_the_library_exports_its_header_and_nothing_else():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", COMMAND.parent / "libecontrol.so"], text=True
    )
    exported = {line.split()[-1] for line in listing.splitlines()}
    header = (Path(__file__).parents[2] / "include/econtrol.h").read_text()
    assert exported == set(re.findall(r"(ectl_\w+)\(", header))
