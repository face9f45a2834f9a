"""The examples, and the code in the guides."""

import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from federating import federate
from guides import code_in

ROOT = Path(__file__).parents[2]


def output_of(*words):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, timeout=200, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_training_script():
    launcher = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    printed = output_of(*launcher.split(), ROOT / "examples/train_torch.py")
    loss, saving = re.search(r"loss (\S+), with (\d+) times", printed).groups()
    assert float(loss) < 0.03
    assert int(saving) >= 100


def test_the_cifar_example_learns_images_whose_brightness_is_their_class(tmp_path):
    labels = np.arange(200, dtype="u1")[:, None] % 10
    pixels = 20 * labels + np.random.default_rng(0).integers(30, size=(200, 3072), dtype="u1")
    records = np.hstack([labels, pixels]).tobytes()
    (tmp_path / "data_batch_1.bin.xz").write_bytes(lzma.compress(records))
    (tmp_path / "test_batch.bin").write_bytes(records)
    flags = "--width 2 --epochs 4 --batch 10 --steps 0.1 --out"
    output_of(ROOT / "examples/cifar.py", tmp_path, *flags.split(), tmp_path)
    losses = np.loadtxt(tmp_path / "resnet18.csv", delimiter=",", skiprows=1, usecols=3).reshape(
        3, 4
    )
    assert np.all(losses[:, -1] < losses[:, 0])
    assert "econtrol, step 0.1" in (tmp_path / "resnet18.svg").read_text()


def names_after(page):
    names = {}
    exec(code_in(page), names)
    return names


def test_the_guides_code_runs():
    names = names_after("python.md")
    np.testing.assert_allclose(names["x"], names["optima"].mean(0), atol=1e-3)


def test_the_flower_guides_strategy_compresses():
    result, _ = federate(names_after("flower.md")["strategy"])
    metrics = result.train_metrics_clientapp[3]
    assert metrics["bytes_up"] < metrics["bytes_dense_up"] / 2
