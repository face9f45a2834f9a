"""econtrol.flower with a network that fails, and nodes that cannot be trusted."""

import functools
import pickle

import numpy as np
import pytest
from flwr.app import Array, ArrayRecord, Message
from flwr.serverapp.strategy import FedAvg, QFedAvg

from econtrol import _core
from econtrol.flower import Compressed, CompressionMod, compression_mod
from econtrol.flower._node import revive
from econtrol.flower._parcels import parcel, parts_of
from econtrol.flower._stores import ContextStore
from fashion_app import task
from federated import FOLDER
from federating import (
    app_of,
    arrays,
    assert_same_model,
    federate,
    pull_to_target,
    record,
    small_model,
)
from local_grid import Faults, LocalGrid

FAULTS = Faults(lost_replies=0.2, duplicates=0.1, restarts=0.1)


class Audited(FedAvg):
    """Compares the hub's model and h with those of each node whose reply was accepted."""

    audits = 0

    def audit(self, replies):
        hub = self.wrapper._hub
        for node_id in (each.metadata.src_node_id for each in replies if each.has_content()):
            node = revive(ContextStore(self.grid.contexts[node_id]).load(), None)
            at_hub, at_node = ([hub.layout.new_vector() for _ in "xh"] for _ in range(2))
            _core.hub_read(hub.handle, hub.numbers[node_id], *at_hub)
            _core.node_read(node.handle, *at_node)
            np.testing.assert_array_equal(at_node, at_hub)
            self.audits += 1
        return replies

    def aggregate_train(self, server_round, replies):
        return super().aggregate_train(server_round, self.audit(replies))

    def aggregate_evaluate(self, server_round, replies):
        return super().aggregate_evaluate(server_round, self.audit(replies))

    def wrapped(self, grid, **options):
        self.grid, self.wrapper = grid, Compressed(self, **options)
        return self.wrapper


@pytest.mark.parametrize("method", ["econtrol", "damped"])
def test_both_sides_agree_after_every_accepted_reply(method):
    faults = Faults(0.2, 0.2, 0.1, lost_orders=0.1, late_replies=0.1)
    grid, audited = LocalGrid(app_of(), 6, faults), Audited(0.7, 0.5)
    strategy = audited.wrapped(grid, method=method, compressor="topk:10%")
    result = strategy.start(grid, record(small_model()), 40)
    assert audited.audits > 120
    assert sum(m["replies_dropped"] for m in result.train_metrics_clientapp.values()) > 10


def test_accuracy_under_faults_is_that_of_plain_fedavg():
    images, labels = task.load(FOLDER, "t10k")
    nodes, rounds = 10, 50
    shares = [task.share_of((images[:4000], labels[:4000]), i, nodes, 0) for i in range(nodes)]

    def train(model, node):
        task.train_one_epoch(model, shares[node], np.random.default_rng(node))
        return model

    def accuracy(wrap):
        grid, scores = LocalGrid(app_of(train), nodes, FAULTS), []

        def evaluate(server_round, model):
            if server_round > rounds - 20:
                scores.append(task.accuracy(arrays(model), (images[7000:], labels[7000:])))

        wrap(grid).start(grid, record(task.new_model(0)), rounds, evaluate_fn=evaluate)
        return np.mean(scores)

    audited = Audited(fraction_evaluate=0)
    plain = accuracy(lambda _: FedAvg(fraction_evaluate=0))
    assert plain > 60
    assert accuracy(audited.wrapped) > plain - 1
    assert audited.audits > 0.7 * nodes * rounds


def test_a_restarted_node_is_served_within_the_round():
    seen = []
    strategy = Compressed(FedAvg(), compressor="topk:5%")
    result, _ = federate(strategy, app_of(seen=seen), faults=Faults(restarts=1))
    assert len(seen) == 3 * 2 * 4
    assert result.train_metrics_clientapp[3]["replies_dropped"] == 0


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[5:], lambda _: b""])
def test_a_damaged_state_file_counts_as_lost(tmp_path, damage):
    def vandal(message, context, call_next):
        for file in tmp_path.iterdir():
            file.write_bytes(damage(file.read_bytes()))
        return call_next(message, context)

    app = app_of(mods=[vandal, CompressionMod(tmp_path)])
    ours, _ = federate(Compressed(FedAvg(), compressor="none", downlink="topk:100%"), app)
    assert_same_model(ours, federate(FedAvg())[0], 1e-5)


def test_a_node_that_stays_away_is_forgotten():
    strategy, grid = Compressed(FedAvg(fraction_evaluate=0), "ef21"), LocalGrid(app_of(), 3)
    h, sizes = np.empty(96 * 64 + 16 * 72, np.float32), []

    def watch(server_round, _):
        if server_round > 0:
            grid.contexts.pop(102, None)
            _core.hub_read(strategy._hub.handle, strategy._hub.numbers[102], None, h)
            sizes.append(np.abs(h).max())

    strategy.start(grid, record(small_model()), 23, evaluate_fn=watch)
    assert [size > 0 for size in sizes] == [True] * 21 + [False] * 2


def with_part(name, change):
    def tamper(content):
        parts = parts_of(content["trained"])
        content["trained"] = parcel(**parts | {name: change(parts.get(name))})

    return tamper


def with_code(array, code, more=b""):
    return with_part("exact", lambda d: d[: 1 + array] + bytes([code]) + d[2 + array :] + more)


def with_metric(name, value):
    return lambda content: content["metrics"].update({name: value})


def with_record(record):
    return lambda content: content.update({"trained": record})


PICKLED = Array("object", (1,), "numpy.ndarray", pickle.dumps([1]))
NAN = np.float32("nan").tobytes()
TAMPERING = {
    "cut": (with_part("letter", lambda data: data[:-1]), "truncated"),
    "flipped": (with_part("letter", lambda d: d[:99] + bytes([d[99] ^ 1]) + d[100:]), "checksum"),
    "oversized": (with_part("letter", lambda data: data + bytes(10**6)), "too long"),
    "empty": (with_part("letter", lambda _: b""), "empty"),
    "pickle for a letter": (with_part("letter", lambda _: PICKLED.data), "not an econtrol reply"),
    "pickle for a model": (with_record(ArrayRecord({"weight": PICKLED})), "not compressed"),
    "more parts": (with_part("terms", lambda _: b"{}"), "parts"),
    "long exact": (with_part("exact", lambda data: data + b"\0"), "too long"),
    "NaN in exact": (with_part("exact", lambda data: data[:-4] + NAN), "'bias' holds NaN"),
    "unknown type": (with_code(0, 63), "types"),
    "integer weights": (with_code(0, 6), "not floats"),
    "integer bias": (with_code(1, 6), "'bias' holds int32"),
    "complex": (with_code(1, 12, bytes(96 * 4)), "'bias' holds complex64"),
    "twin of another shape": (with_code(2, 128, bytes(4)), "equal one that it cannot"),
    "NaN for a floor": (with_code(2, 64, NAN), "said to lie above nan"),
    "two sets of metrics": (lambda c: c.update({"more": c["metrics"]}), "2 MetricRecords"),
    "no metrics": (lambda content: content.pop("metrics"), "0 MetricRecords"),
    "NaN weight": (with_metric("num-examples", float("nan")), "lack 'num-examples'"),
    "negative weight": (with_metric("num-examples", -9), "lack 'num-examples'"),
    "huge weight": (with_metric("num-examples", 1e308), "lack 'num-examples'"),
    "odd metric": (with_metric("train_loss", [1.0, 2.0]), "most other replies"),
    "second record": (lambda c: c.update({"more": ArrayRecord({"x": PICKLED})}), "2 ArrayRecords"),
}


def on_node_0(act):
    def mod(message, context, call_next):
        reply = call_next(message, context)
        return (act(reply) or reply) if context.node_id == 100 else reply

    return mod


def run_with(*mods, train=None):
    strategy = Compressed(FedAvg(fraction_evaluate=0), compressor="topk:5%")
    return federate(strategy, app_of(*filter(None, [train]), mods=mods), rounds=2)[0]


@functools.cache
def without_node_0():
    return run_with(on_node_0(lambda reply: 1 / 0), compression_mod)


@pytest.mark.parametrize(("tamper", "cause"), TAMPERING.values(), ids=TAMPERING)
def test_an_unfit_reply_is_dropped_and_reported(tamper, cause, caplog):
    result = run_with(on_node_0(lambda reply: tamper(reply.content) and None), compression_mod)
    assert_same_model(result, without_node_0())
    assert result.train_metrics_clientapp[2]["replies_dropped"] == 1
    assert any("node 100" in line and cause in line for line in caplog.messages)


def test_one_node_cannot_narrow_the_type_of_the_sum():
    halve = with_code(0, 2)
    strategy = Compressed(FedAvg(min_train_nodes=1, min_available_nodes=1, fraction_evaluate=0))
    app = app_of(mods=[on_node_0(lambda reply: halve(reply.content)), compression_mod])
    assert arrays(federate(strategy, app, nodes=1)[0].arrays)["weight"].dtype == np.float32


@pytest.mark.parametrize("name", ["weight", "bias"])
def test_what_would_overflow_a_model_of_half_floats_is_dropped(name):
    def train(model, node):
        return model | {name: np.full(model[name].shape, 1e6, np.float32)} if node == 0 else model

    strategy = Compressed(FedAvg(fraction_evaluate=0), compressor="none")
    result, _ = federate(strategy, app_of(train), small_model(np.float16))
    assert result.train_metrics_clientapp[3]["replies_dropped"] == 1
    assert np.abs(arrays(result.arrays)[name]).max() < 10


def test_a_loss_that_weighs_the_update_is_checked_too():
    spoil = on_node_0(lambda reply: with_metric("train_loss", -1)(reply.content))
    result, _ = federate(Compressed(QFedAvg(0.2)), app_of(mods=[compression_mod, spoil]))
    assert result.train_metrics_clientapp[3]["replies_dropped"] == 1


def test_a_replayed_reply_is_dropped(caplog):
    sent = []

    def replay(reply):
        sent.append(reply.content)
        return Message(content=sent[0], metadata=reply.metadata)

    result = run_with(on_node_0(replay), compression_mod)
    assert [m["replies_dropped"] for m in result.train_metrics_clientapp.values()] == [0, 1]
    assert "late, repeated or another's" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model | {"weight": model["weight"] * np.nan}, "the update holds NaN"),
        (lambda model: {"0": model["bias"]} | model, "array '0' is new"),
        (lambda model: model | {"weight": model["weight"].T}, "has the shape (64, 96)"),
    ],
)
def test_a_node_whose_model_is_unfit_replies_with_the_cause(change, cause, caplog):
    def train(model, node):
        return change(model) if node == 0 else pull_to_target(model, node)

    assert_same_model(run_with(compression_mod, train=train), without_node_0())
    assert cause in caplog.text


def test_a_missing_mod_is_named(caplog):
    assert run_with().arrays == record(small_model())
    assert "is econtrol.flower.compression_mod the first" in caplog.text
