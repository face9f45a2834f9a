"""Running the command, and making files for it."""

import json
import os
import shlex
import struct
import subprocess
from pathlib import Path

import numpy as np

COMMAND = Path(os.environ.get("ECONTROL_BUILD", Path(__file__).parents[2] / "build")) / "econtrol"
COMMAND = COMMAND.resolve()
FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def run(line):
    command = [COMMAND, *shlex.split(line)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def report(line):
    result = run(f"{line} --json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def train(line):
    return report(f"train {line}")


def refusal(line, code=2):
    """The one line that says why."""
    result = run(line)
    assert (result.returncode, result.stdout) == (code, ""), result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("econtrol: ")
    return last


def libsvm_text(features, labels, first_index=1):
    return "".join(
        f"{label:g}" + "".join(f" {j + first_index}:{row[j]:g}" for j in np.flatnonzero(row)) + "\n"
        for row, label in zip(features, labels, strict=True)
    )


def idx_bytes(array):
    code = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}[array.dtype.str[1:]]
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def make_data(path, classes, density=1.0, rows=300, columns=20):
    """Writes a LIBSVM file that a linear model fits well. No classes means regression."""
    random = np.random.default_rng(0)
    features = np.round(random.standard_normal((rows, columns)), 2)
    features *= random.random(features.shape) < density
    features[0] = 1
    scores = features @ random.standard_normal((columns, max(classes, 1)))
    scores += 0.3 * random.standard_normal(scores.shape)
    labels = scores.argmax(1) if classes else np.round(scores[:, 0] + 5, 2)
    Path(path).write_text(libsvm_text(features, labels))
    return features, labels
