"""compress, Client and Server over NumPy and torch."""

import copy
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import econtrol
from definitions import SPECS, Compressor
from econtrol import Client, Server, add_message, compress, decompress

X = np.random.default_rng(0).integers(-200, 200, (30, 20)).astype("f4")


@pytest.mark.parametrize("spec", SPECS)
def test_compress_gives_a_value_of_the_definition(spec):
    message = compress(X, spec, seed=3)
    Compressor(spec).assert_outcome(X.ravel().astype(float), decompress(message))
    assert compress(X, spec, seed=3) == message
    assert (compress(X, spec, seed=4) != message) == econtrol.theory.compressor_constants(
        spec, 1
    ).random


FORMS = {
    "float64": X.astype("f8"),
    "float16": X.astype("f2"),
    "big-endian": X.astype(">f4"),
    "Fortran order": np.asfortranarray(X),
    "strided": np.repeat(X, 2, 1)[:, ::2],
    "read-only and unaligned": np.frombuffer(b"x" + X.tobytes(), "f4", offset=1),
    "numbers": X.ravel().tolist(),
    "list": [X[:7], X[:0], torch.tensor(X[7:]).half()],
    "dict": {"b": X[:9], "a": X[9:]},
    "parameter": torch.nn.Parameter(torch.tensor(X)),
    "bfloat16": torch.tensor(X).bfloat16(),
    "transposed": torch.tensor(X.T.copy()).double().t(),
    "offset": torch.tensor(np.append(np.float32(1), X))[1:],
    "negated view": torch.complex(torch.zeros(X.shape), -torch.tensor(X)).conj().imag,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_values_gives_the_same_message(form):
    assert compress(FORMS[form], "topk:10%") == compress(X, "topk:10%")
    assert Client(X.size, "ec").encode(FORMS[form]) == Client(X.size, "ec").encode(X)


@pytest.mark.parametrize(
    "bad",
    [
        X.astype(int),
        X * 1j,
        "text",
        None,
        torch.tensor(X).long(),
        torch.tensor(X).to_sparse(),
        np.ma.masked_less(X, 0),
    ],
    ids=range(7),
)
def test_what_holds_no_floats_is_a_type_error(bad):
    with pytest.raises(TypeError):
        compress(bad)


def test_a_failed_call_changes_nothing_and_has_its_class():
    client, server = Client(X.size), Server(X.size, 1)
    first = client.encode(X)
    before = client.state(), server.state()
    for kind, call in [
        (econtrol.NotFiniteError, lambda: client.encode(X * np.nan)),
        (econtrol.TooLargeError, lambda: client.encode(X * 1e33)),
        (econtrol.Error, lambda: client.encode(X[1:])),
        (econtrol.MalformedError, lambda: server.aggregate([first[:-1]])),
        (econtrol.ForeignError, lambda: server.aggregate([compress(X)])),
        (econtrol.OutOfOrderError, lambda: server.aggregate([first, first])),
        (econtrol.MalformedError, lambda: client.load_state(before[0][:99])),
        (TypeError, lambda: server.aggregate(first)),
        (TypeError, lambda: server.aggregate([first], np.empty(X.size))),
        (TypeError, lambda: server.aggregate([first], np.empty(2 * X.size, "f4")[::2])),
        (TypeError, lambda: server.aggregate([first], torch.empty(20, 30).t())),
        (TypeError, lambda: server.aggregate([first], np.frombuffer(X.tobytes(), "f4"))),
        (econtrol.Error, lambda: server.apply([first], X.copy(), np.inf)),
        (ValueError, lambda: server.set_weights([1, 2])),
    ]:
        with pytest.raises(kind):
            call()
    assert (client.state(), server.state()) == before


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Client(-1), "dim must be"),
        (lambda: Client(5, rank=2**32), "rank must be"),
        (lambda: Client(5, eta=-1), "between 0 and 1"),
        (lambda: Client(5, "adam"), "unknown method"),
        (lambda: Client(5, "econtrol", error_outside=True), "only plain ec"),
        (lambda: Server(5, 0), "1 to 2"),
        (
            lambda: Client({"w": (2, 3)}).encode({"w": np.ones((3, 2))}),
            r"'w' has the shape \(3, 2\)",
        ),
        (
            lambda: Client({"w": (2,)}).encode({"v": np.ones(2)}),
            "differ from the settings' in v, w",
        ),
    ],
    ids=range(8),
)
def test_a_bad_argument_names_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_named_arrays_weights_and_outputs():
    shapes = {"w": (30, 20), "b": ()}
    clients = [Client(shapes, "sgd", rank=rank) for rank in range(2)]
    server = Server(shapes, 2, "sgd", weights=[1, 3])
    gradients = {"b": np.float32(8), "w": 4 * X}, [None, torch.tensor(4.0)]
    assert_array_equal(server.aggregate(map(Client.encode, clients, gradients)), [*X.ravel(), 5])
    out = {"w": torch.empty(30, 20).bfloat16(), "b": np.empty((), "f2")}
    server.aggregate(map(Client.encode, clients, gradients), out)
    assert (out["w"].tolist(), out["b"]) == (X.tolist(), 5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("method", "spec"), [("econtrol", "topk:5%"), ("ec-double", "natural"), ("ec", "randk:9%")]
)
def test_apply_and_add_message_add_a_multiple(dtype, method, spec):
    dim = 20000
    client, servers = Client(dim, method, spec), [Server(dim, 1, method, spec) for _ in range(2)]
    for gradient in torch.randn(3, dim, generator=torch.Generator().manual_seed(0)):
        message, ones = client.encode(gradient), torch.ones(2, dim, dtype=dtype)
        servers[0].apply([message], ones[0].split([700, 0, dim - 700]), -0.5)
        add_message(message, ones[1].split([9000, dim - 9000]), 2)
        expected = np.array(
            [1 - 0.5 * servers[1].aggregate([message]), 1 + 2 * decompress(message)]
        )
        torch.testing.assert_close(ones, torch.tensor(expected).to(dtype))
    assert servers[0].state() == servers[1].state()


@pytest.mark.parametrize("spec", ["topk:5%,values=q4", "randk:10%", "sign"])
def test_an_error_outside_gives_the_messages_of_ec(spec):
    inside, outside = Client(600, "ec", spec), Client(600, "ec", spec, error_outside=True)
    e = np.zeros(600, "f4")
    for gradient in np.random.default_rng(0).standard_normal((9, 600), "f4"):
        e += gradient
        message = outside.encode(e)
        add_message(message, e, -1)
        assert message == inside.encode(gradient)
    assert_array_equal(e, inside.error())


def test_copies_rollback_retuning_and_rescaling():
    client = Client(X.size, rollback=True)
    client.encode(X)
    client.encode(X[::-1])
    twin, e, h = copy.deepcopy(client), client.error(), client.estimator()
    message = client.encode(2 * X)
    client.rollback()
    assert (client.round, client.encode(2 * X), twin.encode(2 * X)) == (2, message, message)
    client.rollback()
    client.rescale(2, 0.5)
    assert_allclose([client.error(), client.estimator()], [2 * e, h / 2])
    client.retune("topk:7")
    assert econtrol.inspect(client.encode(X)).entries == 7


def test_a_message_can_go_into_the_callers_buffer():
    client, twin = Client(X.size, "ec", "natural"), Client(X.size, "ec", "natural")
    buffer = bytearray(client.message_bound)
    with pytest.raises(econtrol.Error, match="needs room"):
        client.encode_into(X, buffer[1:])
    size = client.encode_into(X, buffer)
    assert buffer[:size] == twin.encode(X)


def test_a_fit_array_is_not_copied():
    x, client = np.ones(1 << 20, "f4"), Client(1 << 20, "ec", "topk:1")
    tracemalloc.start()
    client.encode(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with torch.profiler.profile(profile_memory=True) as profile:
        client.encode(torch.from_numpy(x))
    assert max([peak, *(event.cpu_memory_usage for event in profile.events())]) < 10000


def test_other_threads_run_during_a_call():
    """With switching turned off, this thread gets a turn only if a call lets the GIL go."""
    client, x, rounds = Client(1 << 20, "ec"), np.ones(1 << 20, "f4"), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=lambda: rounds.extend(client.encode(x) for _ in range(50)))
        worker.start()
        seen = len(rounds)
        ours = [client.encode(x) for _ in range(50)]
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen < 50
    assert sorted(econtrol.inspect(each).round for each in rounds + ours) == list(range(100))


def test_torch_is_imported_only_when_it_is_used():
    code = "import sys, econtrol; assert 'torch' not in sys.modules; econtrol.torch.register"
    subprocess.run([sys.executable, "-c", code], check=True)
