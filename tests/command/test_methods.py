"""Whole runs of each method and estimator, against float64 NumPy."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from reference import METHODS, PAIRS, REPEATS, WARMUP, Reference
from running import make_data, refusal, train

CLIENTS, L2, STEP, ROUNDS = 4, 0.1, 0.2, 12
FLAGS = f"data --clients {CLIENTS} --split label:1 --batch full --init normal --l2 {L2}"


def parameters_after(flags):
    train(f"{flags} --out run --overwrite")
    arrays = load_file("run/model.safetensors")
    return np.concatenate([arrays[name].ravel() for name in sorted(arrays, reverse=True)])


class Softmax:
    """Each client holds one class."""

    def __init__(self):
        features, labels = make_data("data", CLIENTS, columns=5)
        self.shards = [features[labels == i] for i in range(CLIENTS)]
        self.weights = np.bincount(labels) / labels.size
        self.start = parameters_after(f"{FLAGS} --step 1e-30 --rounds 1").astype(float)

    def gradients(self, points):
        found = []
        for i, x in enumerate(np.broadcast_to(points, (CLIENTS, self.start.size))):
            weight = x[:-CLIENTS].reshape(CLIENTS, -1)
            odds = np.exp(self.shards[i] @ weight.T + x[-CLIENTS:])
            slopes = (odds / odds.sum(1, keepdims=True) - np.eye(CLIENTS)[i]) / len(odds)
            found.append(np.append(slopes.T @ self.shards[i] + L2 * weight, slopes.sum(0)))
        return np.array(found)

    def path(self, steps, momentum=0, decay=0):
        """Of gradient descent, with the start."""
        points, velocity = [self.start], 0
        for step in steps:
            x = points[-1]
            velocity = momentum * velocity + self.weights @ self.gradients(x) + decay * x
            points.append(x - step * velocity)
        return np.array(points)


@pytest.fixture
def task():
    return Softmax()


class Twin(Reference):
    def compress(self, v):
        return self.compressor.exactly(v)

    def send(self, g):
        return self.step(g, [g] if self.round == 0 and self.starts_at_gradient else [])


def twins(method, count, dim):
    eta = 0.1 if "sgd" in method else 1 if method == "damped" else 0.25
    spec = "none" if method == "sgd" else "topk:25%"
    return [Twin(method, spec, dim, eta, 0.25, 0) for _ in range(count)]


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("diana", "choco")])
def test_a_run_is_the_methods_own(task, method):
    *clients, downlink = twins(method, CLIENTS + 1, task.start.size)
    if method == "ec-ideal":
        for client, g in zip(clients, task.gradients(task.path([0.5] * 600)[-1]), strict=True):
            client.send(g)
    x = task.start
    for _ in range(ROUNDS):
        direction = task.weights @ list(map(Twin.send, clients, task.gradients(x)))
        x = x - STEP * (downlink.send(direction) if method == "neolithic" else direction)
    flags = {"sgd": "", "ec-approximate": f"--warmup {WARMUP}", "neolithic": f"--repeats {REPEATS}"}
    spec = clients[0].compressor.name + ":25%" * (method != "sgd")
    line = f"--method {method} --compressor {spec} {flags.get(method, '')}"
    found = parameters_after(f"{FLAGS} {line} --step {STEP} --rounds {ROUNDS}")
    np.testing.assert_allclose(found, x, atol=2e-4)


@pytest.mark.parametrize("topology", ["complete", "ring"])
def test_choco_gossips_on_its_graph(task, topology):
    mixing = np.tile(task.weights, (CLIENTS, 1))
    if topology == "ring":
        beside = np.roll(np.eye(CLIENTS), 1, 0) + np.roll(np.eye(CLIENTS), -1, 0)
        mixing = beside * np.minimum(1, mixing / mixing.T) / 3
    clients, x = twins("choco", CLIENTS, task.start.size), np.tile(task.start, (CLIENTS, 1))
    for _ in range(ROUNDS):
        x = x - STEP * task.gradients(x)
        y = np.array(list(map(Twin.send, clients, x)))
        x = x + 0.25 * (mixing @ y - mixing.sum(1, keepdims=True) * y)
    line = f"--method choco --compressor topk:25% --topology {topology}"
    found = parameters_after(f"{FLAGS} {line} --step {STEP} --rounds {ROUNDS}")
    np.testing.assert_allclose(found, task.weights @ x, atol=2e-5)


T = np.arange(ROUNDS)
SCHEDULES = {
    "constant --ramp 4": np.minimum((T + 1) / 4, 1),
    "cosine": (1 + np.cos(np.pi * T / ROUNDS)) / 2,
    "taper": (1 + np.cos(np.pi * np.maximum(2 * T / ROUNDS - 1, 0))) / 2,
    "linear": 1 - T / ROUNDS,
    "inverse:3": 3 / (3 + T),
    "inverse-sqrt:3": np.sqrt(3 / (3 + T)),
    "drop:50%,75%": 0.1 ** np.digitize(T, [6, 9]),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_schedules_momentum_and_weight_decay(task, schedule):
    line = f"--method sgd --momentum 0.8 --weight-decay 0.05 --schedule {schedule}"
    found = parameters_after(f"{FLAGS} {line} --step {STEP} --rounds {ROUNDS}")
    np.testing.assert_allclose(
        found, task.path(STEP * SCHEDULES[schedule], 0.8, 0.05)[-1], atol=2e-5
    )


def test_the_mean_and_the_random_iterate(task):
    path = task.path([STEP] * ROUNDS)[:-1]
    line = f"{FLAGS} --method sgd --step {STEP} --rounds {ROUNDS} --iterate"
    np.testing.assert_allclose(parameters_after(f"{line} mean"), path.mean(0), atol=2e-5)
    assert np.abs(path - parameters_after(f"{line} random")).max(1).min() < 2e-5


def test_the_weighted_iterate():
    Path("data").write_text("1 1:2\n3 1:2\n")
    flags = (
        "data --model linear --no-intercept --method sgd --step 0.1 --rounds 8 --iterate weighted"
    )
    rounds, mu = np.arange(8), 4
    expected = np.average(1 - (1 - 0.1 * mu) ** rounds, weights=(1 - 0.1 * mu / 2) ** -rounds)
    assert parameters_after(flags) == pytest.approx([expected], rel=1e-5)


def test_the_posters_objective():
    features, labels = make_data("data", 2)
    flags = "data --no-intercept --nonconvex 1 --init normal --method sgd --batch full"
    x = parameters_after(f"{flags} --step 1e-30 --rounds 1").astype(float)
    margins = (2 * labels - 1) * (features @ x)
    objective = np.mean(np.logaddexp(0, -margins)) + np.sum(x**2 / (1 + x**2))
    assert train(f"{flags} --step 1e-30 --rounds 1")["objective"] == pytest.approx(objective, 1e-5)
    slope = features.T @ ((1 - 2 * labels) / (1 + np.exp(margins))) / labels.size
    expected = x - 0.1 * (slope + 2 * x / (1 + x**2) ** 2)
    np.testing.assert_allclose(
        parameters_after(f"{flags} --step 0.1 --rounds 1"), expected, atol=1e-5
    )


@pytest.mark.parametrize(("chances", "rest"), [("0.9,0.1", 0.8 / 0.91), ("0.5", 0)])
def test_unequal_sampling_settles_away_from_the_optimum(chances, rest):
    Path("data").write_text("1 1:1\n-1 1:1\n")
    flags = "data --model linear --no-intercept --clients 1 --method sgd --iterate mean"
    found = parameters_after(f"{flags} --estimator sampling:{chances} --step 0.05 --rounds 100000")
    assert found == pytest.approx([rest], abs=0.01)


def test_distributed_rounding_can_point_uphill():
    """The clients' gradients at 0 are 1.4, -1.1 and -0.26."""
    Path("data").write_text("-1.4 1:1\n1.1 1:1\n0.26 1:1\n")
    flags = "data --model linear --no-intercept --method sgd --step 1e-9 --rounds 10000"
    assert parameters_after(flags) == pytest.approx([-0.04e-5 / 3], rel=0.01)
    found = parameters_after(f"{flags} --estimator round-distributed:0.5")
    assert found == pytest.approx([0.035e-5], rel=0.08)


def test_smoothing_follows_the_gradient_on_average(task):
    line = f"{FLAGS} --method sgd --estimator smoothing:0.01 --step 5e-5 --rounds 4000"
    moved, expected = parameters_after(line) - task.start, task.path([0.01] * 20)[-1] - task.start
    assert 0.005 < np.linalg.norm(moved - expected) / np.linalg.norm(expected) < 0.1


def error_left(flags, rounds=4000):
    """As a share of the first."""
    problem = "synthetic:least-squares,d=20,zeta=10,sigma=0 --clients 3 --threads 1"
    first = train(f"{problem} --step 1e-30 --rounds 1")["suboptimality"]
    return train(f"{problem} {flags} --rounds {rounds}")["suboptimality"] / first


@pytest.mark.parametrize(("method", "spec"), PAIRS)
def test_every_pair_converges_with_its_defaults(method, spec):
    """Some are held back by the clients' differences, or by a threshold."""
    held_back = method in ("compressed-sgd", "choco") or spec in ("threshold:0.5", "round-int:3")
    assert error_left(f"--method {method} --compressor {spec}") < (0.95 if held_back else 1e-3)


@pytest.mark.parametrize(
    ("flags", "obvious"),
    [
        ("--method econtrol --compressor randk:5%", "--eta 0.1"),
        ("--method damped --compressor randk:5%", "--beta 0.1"),
        ("--method econtrol --compressor topk:10%", "--eta 0.5"),
    ],
)
def test_a_larger_eta_or_beta_diverges_where_the_default_holds(flags, obvious):
    line = f"synthetic:least-squares,sigma=0 {flags} --step 1e-4 --rounds 20000 --threads 1"
    assert train(line)["suboptimality"] < 20
    assert "Lower --eta or --beta" in refusal(f"train {line} {obvious}", code=1)


@pytest.mark.parametrize(
    "flags",
    [
        "--method choco --topology ring --iterate mean",
        "--method choco --momentum 0.5",
        "--method neolithic --compressor randk:30%",
        "--method diana --estimator sampling:0.2 --iterate random",
        "--method ec-ideal --l2 0.1 --estimator round-distributed:0.5",
        "--estimator smoothing:0.01",
    ],
)
def test_threads_change_nothing(flags):
    make_data("data", 3)
    line = f"data --clients 5 --rounds 100 {flags} --threads"
    assert train(f"{line} 1")["model_hash"] == train(f"{line} 3")["model_hash"]


def test_threads_that_share_the_slices_of_a_large_model_change_nothing():
    make_data("data", 3, rows=30)
    line = "data --model mlp:6000 --clients 4 --participation 0.8 --rounds 3 --step 0.01"
    line += " --compressor topk:1% --downlink topk:5% --compress update --threads"
    alone, shared = train(f"{line} 1"), train(f"{line} 3 --out run --checkpoint-every 0")
    assert shared["slices"] > 1
    assert shared["model_hash"] == alone["model_hash"]


def test_a_network_whose_units_died_starts_again():
    random = np.random.default_rng(0)
    chances = np.arange(1, 6) ** 3 / 225
    columns = random.choice(5, (2000, 22), p=chances) + 5 * np.arange(22) + 1
    rows = (f"{row[0] % 2} " + " ".join(f"{j}:1" for j in row) for row in columns)
    Path("data").write_text("\n".join(rows))
    runs = [train(f"data --model mlp:4 --l2 0.01 --method sgd --seed {seed}") for seed in range(6)]
    assert any(run["restarts"] for run in runs)
    assert all(run["train_accuracy"] > 0.99 for run in runs)


def test_a_run_that_only_its_penalty_shows_to_be_worse_starts_again():
    make_data("data", 2)
    done = train("data --l2 0.01 --method ef21 --compressor round-int:2")
    assert done["restarts"] > 0
    assert done["objective"] < 1.1 * np.log(2)


@pytest.mark.parametrize("compress", ["gradient", "update"])
def test_adamw_is_pytorchs(task, compress):
    """With updates each client has its own, and looks ahead by what it has yet to send."""
    x, keep = task.start, 6
    owners = CLIENTS if compress == "update" else 1
    points = torch.zeros(owners, x.size, dtype=torch.float64)
    adamw = torch.optim.AdamW([points], 0.02, weight_decay=0.3)
    errors = np.zeros((CLIENTS, x.size))

    def send(vectors):
        errors[:] += vectors
        sent = errors * (abs(errors) >= np.sort(abs(errors))[:, [-keep]])
        errors[:] -= sent
        return task.weights @ sent

    for _ in range(ROUNDS):
        before = x - errors if compress == "update" else x[None]
        gradients = task.gradients(before)
        points.copy_(torch.from_numpy(before))
        points.grad = torch.from_numpy(gradients if compress == "update" else send(gradients)[None])
        adamw.step()
        x = x - send(before - points.numpy()) if compress == "update" else points[0].numpy().copy()
    line = f"--optimizer adamw --weight-decay 0.3 --step 0.02 --compress {compress} --method ec"
    found = parameters_after(f"{FLAGS} {line} --compressor topk:{keep} --rounds {ROUNDS}")
    np.testing.assert_allclose(found, x, atol=2e-4)
