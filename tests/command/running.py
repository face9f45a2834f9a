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


# Shared memory and loopback alone. Open MPI leaks by design.
MPIRUN = shlex.split(
    "env ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe -q "
    "--mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 -n"
)


def words(line, ranks=0):
    return [*([*MPIRUN, str(ranks)] if ranks else []), COMMAND, *shlex.split(line)]


def run(line, ranks=0, **how):
    return subprocess.run(words(line, ranks), capture_output=True, text=True, timeout=60, **how)


def report(line, ranks=0):
    result = run(f"{line} --json", ranks)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def train(line, ranks=0):
    return report(f"train {line}", ranks)


def refusal(line, code=2, ranks=0, **how):
    """The one line that says why."""
    result = run(line, ranks, **how)
    assert (result.returncode, result.stdout) == (code, ""), result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("econtrol: ")
    assert result.stderr.count("econtrol: ") == 1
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
