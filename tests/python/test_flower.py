"""econtrol.flower with stock strategies and honest nodes."""

import random

import numpy as np
import pytest
import torch
from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import strategy as stock

import econtrol
from econtrol.flower import Compressed, CompressionMod, _stores
from federating import app_of, arrays, assert_same_model, federate, record, small_model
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
    optima = np.random.default_rng(1).normal(0, 0.3, (2, *shape)).astype(np.float32)
    start = {"weight": np.random.default_rng(0).normal(size=shape).astype(np.float32)}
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
    with pytest.raises(econtrol.Error, match="no array of finite floats"):
        federate(Compressed(stock.FedAvg()), model={"trees": np.zeros(9, np.uint8)})
