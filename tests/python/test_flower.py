"""econtrol.flower with stock strategies and honest nodes."""

import random

import numpy as np
import pytest
import torch
from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import strategy as stock

import econtrol
from econtrol.flower import Compressed, CompressionMod, _records, _stores, compression_mod
from federating import (
    app_of,
    arrays,
    assert_same_model,
    federate,
    pull_to_target,
    record,
    small_model,
)
from local_grid import LocalGrid

STRATEGIES = {
    "FedAvg": lambda: stock.FedAvg(fraction_train=0.5, fraction_evaluate=0.5),
    "FedProx": lambda: stock.FedProx(proximal_mu=0.1),
    "FedAvgM": lambda: stock.FedAvgM(server_momentum=0.5),
    "FedAdam": stock.FedAdam,
    "FedYogi": stock.FedYogi,
    "FedAdagrad": stock.FedAdagrad,
    "FedMedian": stock.FedMedian,
    "FedTrimmedAvg": stock.FedTrimmedAvg,
    "Krum": stock.Krum,
    "QFedAvg": lambda: stock.QFedAvg(client_learning_rate=0.2),
    "clipping": lambda: stock.DifferentialPrivacyServerSideFixedClipping(stock.FedAvg(), 0, 5, 6),
}


@pytest.mark.parametrize("make", STRATEGIES.values(), ids=STRATEGIES)
def test_without_compression_the_model_is_the_plain_strategys(make):
    plain, _ = federate(make(), nodes=6)
    ours, _ = federate(Compressed(make(), compressor="none"), nodes=6)
    assert_same_model(ours, plain, 2e-5)
    for server_round, metrics in plain.evaluate_metrics_clientapp.items():
        found = ours.evaluate_metrics_clientapp[server_round]["train_loss"]
        assert found == pytest.approx(metrics["train_loss"], rel=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compressor": "topk:20%,values=q8"},
        {"method": "econtrol", "compressor": "topk:30%", "eta": 0.1},
        {"method": "diana", "compressor": "natural"},
    ],
    ids=str,
)
def test_with_compression_it_ends_near_the_plain_model(options):
    plain, _ = federate(stock.FedAvg(fraction_evaluate=0), rounds=60)
    ours, _ = federate(Compressed(stock.FedAvg(fraction_evaluate=0), **options), rounds=60)
    gap = arrays(ours.arrays)["weight"] - arrays(plain.arrays)["weight"]
    assert np.sqrt(np.mean(gap**2)) < 0.05  # it starts at 1


@pytest.mark.parametrize("shape", [(200, 200), (40_000,)])
def test_the_default_stays_stable_when_local_training_converges(shape):
    normal = np.random.default_rng(1).standard_normal
    centre = 5 * normal(shape, np.float32)
    optima = centre + 0.3 * normal((2, *shape), np.float32)
    start = {"weight": centre + normal(shape, np.float32)}
    app = app_of(lambda _, node: {"weight": optima[node]})

    def error(*settings):
        strategy = Compressed(stock.FedAvg(fraction_evaluate=0), *settings)
        found = arrays(federate(strategy, app, start, 12, nodes=2)[0].arrays)["weight"]
        return (found - np.average(optima, 0, [1, 2])).std()

    assert error() < 0.25  # nearer than the nodes' own optima are
    assert error("ec", "lowrank:1%") > 1  # one message a round ends further off than it starts


def test_metrics_count_the_bytes_and_evaluation_sends_the_model_only_once():
    model = {"weight": np.random.default_rng(0).normal(size=(400, 300)).astype(np.float32)}
    result, grid = federate(Compressed(stock.FedAvg(), "ec", "lowrank:2%"), model=model)
    trained, evaluated = result.train_metrics_clientapp, result.evaluate_metrics_clientapp
    dense = 4 * record(model).count_bytes()
    assert trained[1]["bytes_down"] > dense
    assert trained[2]["bytes_down"] < 4 * 100
    assert trained[2]["bytes_dense_up"] == trained[2]["bytes_dense_down"] == dense
    assert dense / 51 < trained[2]["bytes_up"] < dense / 48
    assert dense / 51 < evaluated[2]["bytes_down"] < dense / 48
    assert trained[2]["replies_dropped"] == 0
    for name, on_the_wire in ("bytes_up", grid.bytes_up), ("bytes_down", grid.bytes_down):
        counted = sum(m[name] for m in (*trained.values(), *evaluated.values()))
        assert 0 < on_the_wire - counted < 24 * 400  # Flower's own framing of 24 messages


def test_integers_vectors_masks_and_named_arrays_arrive_exactly():
    exact = {
        "steps": np.array(2**60 + 1),
        "ids": np.arange(600, dtype=np.int32).reshape(20, 30),
        "flags": np.eye(4, dtype=bool),
        "variance": np.full((1, 300, 1, 1), 1e-6, np.float32),
        "mask": np.triu(np.full((9, 9), -np.inf, np.float32), 1),
        "table": np.random.default_rng(1).normal(size=(30, 30)),
        "empty": np.zeros((0, 3), np.float32),
    }
    seen = [], []
    strategies = stock.FedAvg(), Compressed(stock.FedAvg(), exact=["table"])
    for strategy, into in zip(strategies, seen, strict=True):
        federate(strategy, app_of(seen=into), small_model() | exact)
    assert seen[1][0][2]["steps"] == 2**60 + 1
    assert not np.array_equal(seen[0][-1][2]["weight"], seen[1][-1][2]["weight"])
    for (*_, plain), (*_, ours) in zip(*seen, strict=True):
        assert list(ours) == list(plain)
        for name in [*exact, "bias"]:
            np.testing.assert_array_equal(ours[name], plain[name], strict=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 2e-3), (np.float64, 1e-6)])
def test_other_float_types_are_kept(dtype, tolerance):
    plain, _ = federate(stock.FedAvg(), model=small_model(dtype))
    ours, _ = federate(Compressed(stock.FedAvg(), compressor="none"), model=small_model(dtype))
    assert_same_model(ours, plain, tolerance)


def test_a_model_of_vectors_alone_is_compressed_too():
    model = {"coef": np.ones((1, 50_000)), "intercept": np.zeros(1)}
    result, _ = federate(Compressed(stock.FedAvg()), model=model)
    metrics = result.train_metrics_clientapp[3]
    assert metrics["bytes_dense_up"] > 5 * metrics["bytes_up"]


def test_a_torch_model_with_batch_norm_trains():
    torch.manual_seed(0)
    nn = torch.nn
    net = nn.Sequential(nn.Linear(40, 200), nn.BatchNorm1d(200), nn.ReLU(), nn.Linear(200, 1))
    inputs = torch.randn(4, 64, 40)

    def loss_on(rows):
        return nn.functional.mse_loss(net(rows)[:, 0], rows[:, :3].sum(1))

    def train(model, node):
        net.load_state_dict(record(model).to_torch_state_dict())
        net.zero_grad()
        loss_on(inputs[node]).backward()
        torch.optim.SGD(net.parameters(), 0.01).step()
        return arrays(ArrayRecord(net.state_dict()))

    start = arrays(ArrayRecord(net.state_dict()))
    losses = []
    for wrap in (lambda plain: plain), Compressed:
        result, _ = federate(wrap(stock.FedAvg(fraction_evaluate=0)), app_of(train), start, 20)
        net.load_state_dict(result.arrays.to_torch_state_dict())
        losses.append(loss_on(inputs.flatten(0, 1)).item())
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
    assert losses[0] < 1  # it starts at 3


@pytest.mark.parametrize("method", ["auto", "econtrol"])
def test_tied_weights_stay_tied_and_equal_ones_may_part(method):
    start = dict.fromkeys(["embedding", "head", "layer"], small_model()["weight"])

    def train(model, node):
        trained = pull_to_target(model, node)
        return trained | {"embedding": trained["head"], "layer": model["layer"]}

    seen = []
    strategy = Compressed(stock.FedAvgM(server_momentum=0.5), method)
    found = arrays(federate(strategy, app_of(train, seen=seen), start, 6)[0].arrays)
    for model in found, seen[-1][2]:
        np.testing.assert_array_equal(model["embedding"], model["head"])
        np.testing.assert_allclose(model["layer"], start["layer"], atol=1e-4)
    assert np.abs(found["head"] - start["head"]).mean() > 0.3


def test_a_matrix_of_variances_stays_positive():
    variances = np.random.default_rng(0).exponential(size=(4, 40, 200)) ** 3 + 1e-9
    seen = []
    app = app_of(lambda _, node: {"variances": variances[node]}, seen=seen)
    result, _ = federate(Compressed(stock.FedAvg()), app, {"variances": np.ones((40, 200))})
    assert all((m["variances"] > 0).all() for *_, m in [*seen, [arrays(result.arrays)]])


def test_an_app_may_reply_with_its_step():
    class Stepping(stock.FedAvg):
        def configure_train(self, server_round, model, *others):
            self.model = arrays(model)
            return super().configure_train(server_round, model, *others)

        def aggregate_train(self, *arguments):
            steps, metrics = super().aggregate_train(*arguments)
            return record({k: self.model[k] + step for k, step in arrays(steps).items()}), metrics

    def step(model, node):
        return {k: (moved - model[k]) / 8 for k, moved in pull_to_target(model, node).items()}

    plain, ours = (
        arrays(federate(wrap(Stepping(fraction_evaluate=0)), app_of(step), rounds=20)[0].arrays)
        for wrap in (lambda strategy: strategy, Compressed)
    )
    assert (ours["weight"] - plain["weight"]).std() < 0.02  # it has moved by 0.4


def test_replies_of_any_form_reach_an_aggregation_of_the_users_own():
    class Unweighted(stock.FedAvg):
        def aggregate_train(self, _, replies):
            return replies[0].content["trained"], MetricRecord({"replies": len(replies)})

    def ragged(message, context, call_next):
        reply = call_next(message, context)
        reply.content["metrics"]["losses"] = [0.0] * context.node_id
        if message.metadata.message_type == "train":
            del reply.content["metrics"]["num-examples"]
        else:
            reply.content["predictions"] = record({"all": np.zeros(context.node_id)})
        return reply

    strategy = Unweighted(evaluate_metrics_aggr_fn=lambda r, _: MetricRecord({"replies": len(r)}))
    result, _ = federate(Compressed(strategy), app_of(mods=[compression_mod, ragged]))
    assert result.train_metrics_clientapp[3]["replies"] == 4
    assert result.evaluate_metrics_clientapp[3]["replies"] == 4


@pytest.mark.parametrize("values", [np.ones((1, 1)), np.zeros(9, np.uint8)])
def test_a_model_with_nothing_to_compress_travels_as_it_is(values):
    plain, _ = federate(stock.FedAvg(), model={"0": values}, rounds=1)
    assert_same_model(federate(Compressed(stock.FedAvg()), model={"0": values}, rounds=1)[0], plain)


def test_records_are_made_and_read_as_flower_does():
    matrix = np.arange(12).reshape(3, 4)
    odd = [matrix.T, matrix[::2, ::2], matrix[:0], np.asarray(2.5), matrix.astype(">f4")]
    model = dict(zip("abcde", odd, strict=True)) | {c: matrix.astype(c) for c in "?BHfD"}
    assert dict(_records.to_record(model)) == dict(record(model))
    for name, values in _records.to_numpy(record(model)).items():
        np.testing.assert_array_equal(values, model[name], strict=True)


def test_the_run_can_be_stopped_early():
    grid, strategy = LocalGrid(app_of(), 4), Compressed(stock.FedAvg())
    result = strategy.start(grid, record(small_model()), 9, should_stop=lambda done, _: done == 2)
    assert list(result.train_metrics_clientapp) == [1, 2]


def test_state_in_a_file_gives_the_same_run_and_survives_a_restart(tmp_path):
    class Restarting(stock.FedAvg):
        def configure_train(self, server_round, arrays, config, grid):
            for context in grid.contexts.values():
                assert not context.state
            return super().configure_train(server_round, arrays, config, grid)

    in_context, _ = federate(Compressed(stock.FedAvg()))
    in_files, _ = federate(Compressed(Restarting()), app_of(mods=[CompressionMod(tmp_path / "a")]))
    assert_same_model(in_files, in_context)
    files = list((tmp_path / "a").iterdir())
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 4


def test_the_nodes_config_names_the_folder_that_large_state_needs(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(_stores, "_LARGEST_IN_CONTEXT", 1000)
    grid = LocalGrid(app_of(), 2)
    grid.contexts[100].node_config["econtrol-state-dir"] = str(tmp_path)
    result = Compressed(stock.FedAvg()).start(grid, record(small_model()), 1)
    assert [file.name for file in tmp_path.iterdir()] == ["econtrol-1-100.state"]
    assert "set econtrol-state-dir" in caplog.text
    assert result.arrays


def test_a_node_warns_once_that_the_context_is_slow(monkeypatch, caplog):
    monkeypatch.setattr(_stores, "_SLOW_IN_CONTEXT", 1000)
    federate(Compressed(stock.FedAvg()), nodes=2)
    assert caplog.text.count("context is slow") == 2


def test_a_later_run_on_the_same_nodes_owes_nothing_to_the_first():
    strategy, grid = Compressed(stock.FedAvg(), compressor="topk:5%"), LocalGrid(app_of(), 4)
    for model in small_model(), small_model(), {"other": np.eye(70, dtype=np.float32)}:
        expected, _ = federate(Compressed(stock.FedAvg(), compressor="topk:5%"), model=model)
        random.seed(0)  # for the order of FedAvg's sum
        assert_same_model(strategy.start(grid, record(model), 3), expected)


def test_other_messages_and_personal_models_pass_as_they_are():
    class Personal(stock.FedAvg):
        def configure_train(self, *arguments):
            first, *others = super().configure_train(*arguments)
            own = record({name: v * 0 + 7 for name, v in small_model().items()})
            first.content = RecordDict({**first.content, "arrays": own})
            return [first, *others]

    assert_same_model(
        federate(Compressed(Personal(), compressor="none"))[0], federate(Personal())[0], 1e-5
    )
    app = app_of()
    app.query()(lambda m, _: Message(RecordDict({"m": MetricRecord({"a": 1})}), reply_to=m))
    grid = LocalGrid(app, 1)
    query = Message(RecordDict({"config": ConfigRecord({"server-round": 0})}), 100, "query")
    assert [list(reply.content) for reply in grid.send_and_receive([query])] == [["m"]]


def test_what_cannot_work_is_refused_at_once():
    class OwnLoop(stock.FedAvg):
        def start(self, *arguments):
            return super().start(*arguments)

    with pytest.raises(econtrol.Error, match="privacy"):
        Compressed(stock.DifferentialPrivacyClientSideFixedClipping(stock.FedAvg(), 1, 1, 2))
    with pytest.raises(TypeError, match="expected a strategy"):
        Compressed(stock.FedAvg)
    with pytest.raises(TypeError, match="unknown option 'rollback'"):
        Compressed(stock.FedAvg(), rollback=True)
    with pytest.raises(econtrol.Error, match="unknown compressor"):
        Compressed(stock.FedAvg(), downlink="topkk")
    with pytest.raises(econtrol.Error, match="name the method"):
        Compressed(stock.FedAvg(), eta=0.1)
    with pytest.raises(TypeError, match="its own start"):
        federate(Compressed(OwnLoop()))
    with pytest.raises(econtrol.Error, match="`exact` names 'wieght'"):
        federate(Compressed(stock.FedAvg(), exact=["wieght"]))
    with pytest.raises(econtrol.Error, match="privacy"):
        federate(
            stock.DifferentialPrivacyClientSideFixedClipping(Compressed(stock.FedAvg()), 1, 1, 4)
        )
