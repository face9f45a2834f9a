"""Files of format version 1, which must read the same for ever."""

import json
import shutil
import struct

import numpy as np
import pytest
import xxhash
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import econtrol
import samples
from econtrol import _core
from running import refusal, train
from samples import DIM, FEDERATION, FOLDER, contents, vector
from second_reader import checksum, read_message
from second_reader_of_states import STANDING, read_checkpoint

DIGESTS = json.loads(samples.DIGESTS.read_text())


def golden(name):
    return (FOLDER / name).read_bytes()


def m_of(message):
    header, parts, _ = message
    return sum(part for part, for_h in zip(parts, header["for_h"], strict=True) if not for_h)


def test_the_second_reader_finds_what_it_first_found():
    names = {path.name for path in FOLDER.iterdir()} - {samples.DIGESTS.name}
    assert {name: samples.digest_of(contents(name)) for name in names} == DIGESTS


@pytest.mark.parametrize("name", samples.MESSAGES)
def test_a_message(name):
    m = econtrol.decompress(golden(f"message-{name}"))
    assert_array_equal(m, m_of(contents(f"message-{name}")))
    assert m @ vector(1) > 0


@pytest.mark.parametrize("name", samples.STATES)
def test_a_client_and_a_server_go_on(name):
    method, options = samples.STATES[name]
    client, server = samples.new_client(method, **options), samples.new_server(method, **options)
    for party, file in (client, f"client-{name}"), (server, f"server-{name}"):
        party.load_state(golden(file))
        assert party.state() == golden(file)
        assert_array_equal(party.estimator(), contents(file)["h"].sum(0))
    if client.description.keeps_error:
        assert_array_equal([client.error()], contents(f"client-{name}")["carried"])
    accounts = contents(f"server-{name}")["accounts"]
    assert accounts[["round", "weight"]].tolist() == [(3, 0.25), (2, 0.75)]
    message = samples.encode(client, 3)
    assert read_message(message)[0]["round"] == 3
    samples.serve(server, [message], options)


def test_a_node_follows_the_orders():
    node, y = _core.node_create(FEDERATION), np.empty(DIM, "f4")
    expected = contents("order-first")["body"].copy()
    for message in contents("order-second")["body"]:
        expected += m_of(message)
    for name in "order-first", "order-second":
        _core.node_follow(node, golden(name))
    _core.node_read(node, y, None)
    assert_array_equal(y, expected)
    assert checksum(y.tobytes()) == contents("order-second")["y_sum"]
    assert _core.decline_order(golden("order-second")) == golden("reply-declined")


def test_a_hub_takes_the_replies_and_has_the_saved_nodes_h():
    hub, node = _core.hub_create(FEDERATION, 7), _core.node_create(FEDERATION)
    _core.hub_publish(hub, vector(0))
    h, update, y = np.zeros((3, DIM), "f4")
    for name in "reply-first", "reply-second":
        _core.hub_order(hub, 0)
        assert not _core.hub_receive(hub, 0, golden(name), update)
        (message,) = contents(name)["body"]
        assert_array_equal(update, h + m_of(message))
        _core.hub_read(hub, 0, None, h)
    assert_array_equal([h], contents("node")["pending_state"]["h"])
    _core.state_import(node, golden("node"))
    assert _core.state_export(node) == golden("node")
    _core.node_read(node, y, update)
    assert_array_equal([y, update], [contents("node")["y"], h])


@pytest.mark.parametrize("run", samples.RUNS)
def test_a_checkpoint_resumes_to_the_unbroken_runs_model(run, tmp_path):
    saved = contents(f"checkpoint-{run}")
    done = saved["standing"]["spent"]["round"]
    assert done == samples.ROUNDS if run == "finished" else 0 < done < samples.ROUNDS
    (tmp_path / "resumed").mkdir()
    shutil.copy(FOLDER / f"checkpoint-{run}", tmp_path / "resumed/checkpoint")
    models = []
    for folder in tmp_path / "resumed", tmp_path / "unbroken":
        train(f"{samples.flags_of(run)} --out {folder} --resume")
        models += load_file(folder / "model.safetensors").values()
    # Another CPU's BLAS may round differently from the one that wrote the file.
    assert_allclose(*models, 1e-4)
    resumed = read_checkpoint((tmp_path / "resumed/checkpoint").read_bytes())
    assert_array_equal(resumed["x"], models[0].ravel())
    assert resumed["log"][: saved["log"].size].tobytes() == saved["log"].tobytes()
    assert resumed["standing"]["spent"]["seconds"] >= saved["standing"]["spent"]["seconds"]


def with_standing(**fields):
    def forge(body):
        at = 21 + struct.unpack_from("<Q", body, 5)[0]
        standing = np.frombuffer(body, STANDING, 1, at).copy()
        for name, value in fields.items():
            standing[name] = value
        return body[:at] + standing.tobytes() + body[at + standing.nbytes :]

    return forge


@pytest.mark.parametrize(
    ("run", "forge", "cause"),
    [
        ("updates", with_standing(weight=1), "does not fit"),
        ("updates", with_standing(step=np.nan), "does not fit"),
        ("relay", with_standing(decay=2), "does not fit"),
        ("relay", lambda body: body + bytes(8), "does not fit"),
        ("relay", lambda body: body[:5] + struct.pack("<Q", 2**62) + body[13:], "another run"),
        ("finished", lambda body: body[:-4] + struct.pack("<f", np.inf), "does not fit"),
        ("finished", lambda body: b"ECTX" + body[4:], "not a checkpoint"),
    ],
)
def test_a_forged_checkpoint_with_a_right_checksum_is_refused(run, forge, cause, tmp_path):
    body = forge(golden(f"checkpoint-{run}")[:-8])
    (tmp_path / "checkpoint").write_bytes(body + struct.pack("<Q", xxhash.xxh3_64_intdigest(body)))
    assert cause in refusal(f"train {samples.flags_of(run)} --out {tmp_path} --resume")
