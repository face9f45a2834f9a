"""The models against float64 NumPy, through the files that a run saves."""

from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

from running import FASHION_MNIST, libsvm_text, make_data, train


def load_layers(folder):
    arrays = load_file(f"{folder}/model.safetensors")
    return [
        [arrays.get(f"{i}.{part}", np.zeros(1)).astype(float) for part in ("weight", "bias")]
        for i in range(0, len(arrays), 2)
    ]


def outputs_of(layers, features):
    for weight, bias in layers[:-1]:
        features = np.maximum(features @ weight.T + bias, 0)
    return features @ layers[-1][0].T + layers[-1][1]


def loss_of(layers, features, labels, classes):
    outputs = outputs_of(layers, features)
    if classes == 0:
        return np.mean((outputs[:, 0] - labels) ** 2) / 2
    if classes == 2:
        return np.mean(np.logaddexp(0, (1 - 2 * labels) * outputs[:, 0]))
    return np.mean(np.logaddexp.reduce(outputs, 1) - outputs[np.arange(len(labels)), labels])


def objective_of(layers, l2, *data):
    return loss_of(layers, *data) + l2 / 2 * sum(np.sum(weight**2) for weight, _ in layers)


def numerical_gradient(layers, *problem):
    slopes = []
    for array in (array for layer in layers for array in layer):
        for place in np.ndindex(array.shape):
            values = []
            for change in (1e-7, -2e-7, 1e-7):
                array[place] += change
                values.append(objective_of(layers, *problem))
            slopes.append((values[0] - values[1]) / 2e-7)
    return np.array(slopes)


def flat(layers):
    return np.concatenate([array.ravel() for layer in layers for array in layer])


@pytest.mark.parametrize("model", ["auto", "mlp:5", "mlp:6,4"])
@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("density", [1, 0.3])
def test_a_dense_round_is_a_step_of_gradient_descent(model, classes, density):
    """Also on the pooled data, though the clients' shares differ in size."""
    features, labels = make_data("data", classes, density, rows=700)
    flags = (
        f"data --model {model} --l2 0.1 --method sgd --batch full --split dirichlet:1 --step 0.1"
    )
    summary = train(f"{flags} --rounds 6 --test data --out before")
    train(f"{flags} --rounds 7 --out after")
    before, after = load_layers("before"), load_layers("after")
    data = features, labels, classes
    gradient = numerical_gradient(before, 0.1, *data)
    np.testing.assert_allclose((flat(before) - flat(after)) / 0.1, gradient, atol=2e-5)
    assert summary["grad_norm"] == pytest.approx(np.linalg.norm(gradient), rel=1e-4)
    assert summary["objective"] == pytest.approx(objective_of(before, 0.1, *data), rel=1e-5)
    assert summary["train_loss"] == pytest.approx(loss_of(before, *data), rel=1e-5)
    assert summary["test_loss"] == pytest.approx(summary["train_loss"])
    if classes:
        outputs = outputs_of(before, features)
        guesses = outputs[:, 0] > 0 if classes == 2 else outputs.argmax(1)
        assert summary["test_accuracy"] == pytest.approx(np.mean(guesses == labels))
    else:
        assert "test_accuracy" not in summary


@pytest.mark.parametrize("split", ["iid", "label:1", "dirichlet:0.1"])
def test_econtrol_reaches_the_pooled_optimum_on_any_split(split):
    features, labels = make_data("data", classes=0)
    train(f"data --clients 7 --split {split} --batch full --out run")
    solution = np.linalg.lstsq(np.column_stack([features, np.ones(len(labels))]), labels)[0]
    np.testing.assert_allclose(flat(load_layers("run")), solution, atol=1e-3)


@pytest.mark.parametrize("model", ["mlp:16", "mlp:16,8"])
def test_an_mlp_fits_large_labels_as_it_fits_small_ones(model):
    features, labels = make_data("data", classes=0)
    losses = []
    for unit in (2, 1e7):
        Path("data").write_text(libsvm_text(features, unit * (labels + 50)))
        loss = train(f"data --model {model} --task regression --out {unit}")["train_loss"]
        saved_loss = loss_of(load_layers(unit), features, unit * (labels + 50), 0)
        assert saved_loss == pytest.approx(loss, rel=1e-3)
        losses.append(loss / unit**2)
    assert losses[1] == pytest.approx(losses[0], rel=0.1)
    assert losses[0] < 0.005 * labels.var()


def test_equal_weighting_counts_each_client_once():
    """With the label as the client and no signal, the intercept tells the weights."""
    Path("data").write_text("1 1:0\n" * 30 + "0 1:0\n" * 10)
    for weighting, odds in (("rows", 3), ("equal", 1)):
        flags = f"--clients 2 --split label:1 --weighting {weighting} --out {weighting}"
        train(f"data --method sgd --batch full --step 1 {flags}")
        assert np.exp(load_layers(weighting)[0][1]) == pytest.approx(odds, rel=1e-4)


def test_an_epoch_takes_every_row_once():
    """Each row has its own feature, and a tiny step leaves the count in its weight."""
    Path("data").write_text("".join(f"1 {row}:1\n" for row in range(1, 43)))
    flags = "--model linear --method sgd --clients 2 --batch 9 --step 1e-5"
    assert train(f"data {flags} --epochs 3 --out run")["rounds"] == 7
    np.testing.assert_allclose(load_layers("run")[0][0] * 18 / 1e-5, 3, rtol=1e-3)


def test_the_saved_model_names_its_classes():
    Path("data").write_text("7 1:1\n-3 2:1\n10 3:1\n")
    assert train("data --out run")["train_accuracy"] == 1
    with safe_open("run/model.safetensors", "numpy") as model:
        assert model.metadata()["classes"] == "[-3,7,10]"
        assert model.metadata()["model"] == "logistic"


def test_fashion_mnist_needs_no_tuning():
    summary = train(f"{FASHION_MNIST} --clients 10 --split label:0.5 --epochs 10")
    assert summary["rounds"] == 1875
    assert summary["test_accuracy"] > 0.825
    assert 16 < summary["bytes_dense"] / summary["bytes_up"] < 18


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_the_default_keeps_dense_accuracy_with_a_hundredth_of_the_bytes(optimizer):
    flags = f"{FASHION_MNIST} --model mlp:64 --clients 10 --split label:1 --rounds 500"
    found, dense = (
        train(f"{flags} --optimizer {optimizer} {more}") for more in ("", "--method sgd")
    )
    assert found["test_accuracy"] > dense["test_accuracy"] - 0.005 > 0.78
    assert found["bytes_dense"] > 100 * found["bytes_up"]
