"""`econtrol predict`, against the saved file as the safetensors package reads it."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

from running import idx_bytes, libsvm_text, make_data, refusal, run, train
from test_models import load_layers, outputs_of
from test_tables import CLEAN, NAMES, QUICK, ROWS, renamed, text_of, with_column, write


def predict(line):
    result = run(f"predict {line}")
    assert result.returncode == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout)))


def metadata(key):
    with safe_open("run/model.safetensors", "numpy") as model:
        return json.loads(model.metadata()[key])


def features_of(row):
    """From the description in docs/data.md."""
    features = []
    for cell, column in zip(row, metadata("inputs")["columns"], strict=True):
        if column["role"] == "feature" and column["type"] == "number":
            features.append((float(cell) - column["mean"]) / column["scale"] if cell else 0)
        elif column["role"] == "feature" and column["type"] == "text":
            features += [cell == category for category in column["categories"]]
    return features


def assert_predicts(answers, features):
    outputs = outputs_of(load_layers("run"), np.array(features, float))
    if answers[0] == ["prediction"]:
        np.testing.assert_allclose(np.array(answers[1:], float), outputs, rtol=1e-4, atol=1e-4)
        return
    if outputs.shape[1] == 1:
        outputs = outputs * [0, 1]
    classes = np.array(metadata("classes"), str)
    assert answers[0] == ["prediction", *(f"p({name})" for name in classes)]
    assert [row[0] for row in answers[1:]] == list(classes[outputs.argmax(1)])
    chances = np.exp(outputs - np.logaddexp.reduce(outputs, 1, keepdims=True))
    np.testing.assert_allclose(np.array(answers)[1:, 1:].astype(float), chances, atol=1e-4)


@pytest.mark.parametrize("colours", [3, 90])
def test_the_saved_file_alone_gives_the_predictions(colours):
    """With many colours, the rows are sparse."""
    rows = [[row[0], f"c{i % colours}", *row[2:]] for i, row in enumerate(ROWS * 5)]
    summary = train(f"{write(text_of(rows))} --model mlp:4 --rounds 200 --out run")
    assert_predicts(predict("run data"), [features_of(row) for row in rows])
    assert f"accuracy {summary['train_accuracy']:.2%}" in run("predict run data").stderr
    assert summary["train_accuracy"] > 0.7
    masses = np.array([row[2] for row in rows if row[2]], "f4").astype(float)
    mass = metadata("inputs")["columns"][2]
    assert (mass["mean"], mass["scale"]) == pytest.approx((masses.mean(), masses.std()))


@pytest.mark.parametrize(
    ("classes", "density", "flags"),
    [(0, 1, ""), (0, 0.2, "--no-intercept"), (2, 1, "--model mlp:5,3"), (4, 0.2, "--model mlp:5")],
)
def test_libsvm_rows_with_or_without_labels(classes, density, flags):
    features, labels = make_data("data", classes, density)
    features = np.round(features + (density == 1), 2)
    features[:, 0] = 1
    write(libsvm_text(features, labels))
    summary = train(f"data {flags} {QUICK} --out run")
    answers = predict("run data")
    assert_predicts(answers, features)
    guesses = np.array([row[0] for row in answers[1:]], float)
    if classes:
        assert np.mean(guesses == labels) == pytest.approx(summary["train_accuracy"])
    else:
        assert np.mean((guesses - labels) ** 2) / 2 == pytest.approx(summary["train_loss"], 1e-4)
    bare = "".join(line.split(" ", 1)[1] for line in Path("data").read_text().splitlines(True))
    assert predict(f"run {write(bare)}") == answers
    assert "line 1: without labels" in refusal(f"predict run {write(chr(10) + bare)}")


def test_images_need_no_labels():
    images = np.random.default_rng(0).integers(256, size=(30, 3, 4), dtype="u1")
    write(idx_bytes(images), "train-images")
    write(idx_bytes(images[:, 0, 0] % 3), "train-labels")
    train(f". {QUICK} --out run")
    np.save("new", np.asfortranarray(images))
    assert predict("run new.npy") == predict(f"run {write(idx_bytes(images))}")
    assert_predicts(predict("run new.npy"), images.reshape(30, -1) / 255)
    assert "holds a table" in refusal(f"predict run {write(CLEAN)}")


def test_new_rows_in_any_form():
    train(f"{write(with_column('id', range(60)))} --ignore id {QUICK} --out run")
    whole = predict("run data")
    assert [row[0] for row in whole] == ["id", *map(str, range(60))]
    expected = [row[1:] for row in whole]
    for contents in (
        CLEAN,
        text_of([row[2::-1] for row in ROWS], "\t", NAMES[2::-1]),
        text_of([row[:3] for row in ROWS], names=None),
        text_of([[*row[:3], "?"] for row in ROWS]),
    ):
        assert predict(f"run {write(contents)}") == expected
    assert predict(f"run {write(','.join(ROWS[0][:3]))}") == expected[:2]
    assert predict(f"run {write(','.join(ROWS[9][:3]))}")[1] == expected[10]
    assert "has 2 columns" in refusal(f"predict run {write('1,2')}")


def test_rows_set_aside_do_not_shape_the_scaling():
    write("x,y\n0,0\n10,1\n1000,2\n")
    train(f"data --holdout 30% {QUICK} --out run")
    assert metadata("inputs")["columns"][0]["mean"] in (5, 500, 505)


def test_no_text_becomes_a_formula():
    train(f"{write(text_of(renamed(cat='=1+1', dog='@A1')))} {QUICK} --out run")
    texts = ["=A1", "+A1", "-A1", "@A1", '"\n=A1"', '"a,=A1"', "a;=A1", "-2+3", "-5", "é"]
    header, *rows = predict(f"run {write(with_column('=id', texts * 6))}")
    assert header[0] == "'=id"
    safe = ["'=A1", "'+A1", "'-A1", "'@A1", "'\n=A1", "a,=A1", "a;=A1", "'-2+3", "-5", "é"]
    assert [row[0] for row in rows] == safe * 6
    assert {row[1] for row in rows} == {"'=1+1", "'@A1"}


def test_a_file_is_written_whole_and_replaces_none_unasked():
    train(f"{write(CLEAN)} {QUICK} --out run")
    assert predict("run data --out new/answers.csv") == []
    saved = Path("new/answers.csv").read_text()
    assert saved == run("predict run data").stdout
    assert "give --overwrite" in refusal("predict run data --out data")
    model = Path("run/model.safetensors").read_bytes()
    write(model[:-4] + np.float32("nan").tobytes(), "spoilt")
    assert "not finite" in refusal("predict spoilt data --out new/answers.csv --overwrite")
    assert [path.read_text() for path in Path("new").iterdir()] == [saved]
    for damaged in model[:-1], model[:40], b"\xff" * 8 + model[8:], model.replace(b"F32", b"I32"):
        assert "truncated" in refusal(f"predict {write(damaged, 'spoilt')} data")
    assert "no finished run" in refusal("predict new data")
    train("synthetic:least-squares --rounds 2 --out other")
    assert "synthetic" in refusal("predict other data")
