"""Models from real files beside scikit-learn's, on the same features and split.

    python bench/accuracy.py FOLDER

docs/measurements.md lists the files that FOLDER must have, in csv/ and libsvm/.
"""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tables import print_row

COMMAND = Path(__file__).parents[1] / "build" / "econtrol"
L2 = 0.01
UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


@dataclass
class Case:
    path: str
    test: str = ""  # otherwise a random fifth of the rows
    label: int = -1
    ignore: int | None = None
    has_header: bool = False
    separator: str = ","
    regression: bool = False

    def flags(self) -> list[str]:
        return [
            *(["--label", str(self.label + 1)] if self.label >= 0 else []),
            *(["--ignore", str(self.ignore + 1)] if self.ignore is not None else []),
            *(["--model", "linear"] if self.regression else []),
        ]


CASES = [
    Case("csv/iris.csv"),
    Case("csv/penguins.csv", label=0, has_header=True),
    Case("csv/breast-cancer-wisconsin.data", ignore=0),
    Case("csv/winequality-red.csv", has_header=True, separator=";"),
    Case("csv/winequality-red.csv", has_header=True, separator=";", regression=True),
    Case("csv/abalone.csv"),
    Case("csv/abalone.csv", regression=True),
    Case("libsvm/heart_scale"),
    Case("libsvm/mushrooms.gz"),
    Case("libsvm/splice", "libsvm/splice.t.bz2"),
    Case("libsvm/a9a.bz2", "libsvm/a9a.t.xz"),
    Case("libsvm/w8a.bz2"),
    Case("libsvm/sofia-demo.train.xz", "libsvm/sofia-demo.test.xz"),
]


def contents(path: Path) -> bytes:
    return UNPACKERS.get(path.suffix, bytes)(path.read_bytes())


def split(folder: Path, case: Case, seed: int) -> list[bytes]:
    if case.test:
        return [contents(folder / case.path), contents(folder / case.test)]
    lines = contents(folder / case.path).splitlines()
    header, rows = lines[: case.has_header], lines[case.has_header :]
    held = np.random.default_rng(seed).permutation(len(rows)) < len(rows) // 5
    return [
        b"\n".join(header + [row for row, out in zip(rows, held, strict=True) if out == wanted])
        for wanted in (False, True)
    ]


def libsvm_features(parts: list[bytes]) -> list[tuple[Any, Any]]:
    loaded = [load_svmlight_file(io.BytesIO(part), zero_based=False) for part in parts]
    for x, _ in loaded:
        x.resize(x.shape[0], loaded[0][0].shape[1])
    return loaded


def table_features(parts: list[bytes], case: Case) -> list[tuple[Any, Any]]:
    frames = [
        pd.read_csv(
            io.BytesIO(part),
            sep=case.separator,
            header=0 if case.has_header else None,
            na_values="?",
        )
        for part in parts
    ]
    label = frames[0].columns[case.label]
    used = [i for i, name in enumerate(frames[0]) if name != label and i != case.ignore]
    numbers = [i for i in used if pd.api.types.is_numeric_dtype(frames[0].iloc[:, i])]
    words = [i for i in used if i not in numbers]
    categories = [sorted(frames[0].iloc[:, i].dropna().unique()) for i in words]
    encoder = ColumnTransformer(
        [
            ("numbers", make_pipeline(StandardScaler(), SimpleImputer()), numbers),
            ("words", OneHotEncoder(categories=categories, handle_unknown="ignore"), words),
        ]
    ).fit(frames[0])
    return [(encoder.transform(frame), frame[label].to_numpy()) for frame in frames]


def train(*words: str | Path) -> Any:
    done = subprocess.run([COMMAND, "train", *words, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def best_objective(x: Any, y: Any, regression: bool) -> float:
    if regression:
        model = Ridge(alpha=L2 * len(y)).fit(x, y)
        loss = np.mean((model.predict(x) - y) ** 2) / 2
    else:
        model = LogisticRegression(alpha=L2 * len(y), tol=1e-10, max_iter=10000).fit(x, y)
        loss = log_loss(y, model.predict_proba(x))
    return float(loss + L2 / 2 * np.sum(model.coef_**2))


def compare(folder: Path, case: Case, seed: int, scratch: Path) -> list[str]:
    parts = split(folder, case, seed)
    is_table = case.path.startswith("csv")
    (x, y), (test_x, test_y) = table_features(parts, case) if is_table else libsvm_features(parts)
    paths = [scratch / "train", scratch / "test"]
    for path, part in zip(paths, parts, strict=True):
        path.write_bytes(part)
    ours = train(paths[0], "--test", paths[1], *case.flags())
    if case.regression:
        error = np.mean((Ridge().fit(x, y).predict(test_x) - test_y) ** 2)
        scores = [f"{2 * ours['test_loss']:.4f}", f"{error:.4f}"]
        close = 2 * ours["test_loss"] <= 1.01 * error
    else:
        accuracy = LogisticRegression(max_iter=10000).fit(x, y).score(test_x, test_y)
        scores = [f"{ours['test_accuracy']:.2%}", f"{accuracy:.2%}"]
        close = ours["test_accuracy"] >= accuracy - max(0.01, 2 / len(test_y)) - 1e-9
    full = train(paths[0], "--batch", "full", "--l2", str(L2), *case.flags())
    excess = full["objective"] - best_objective(x, y, case.regression)
    met = close and abs(excess) <= 1e-4
    return [str(len(test_y)), *scores, f"{excess:.1e}", "yes" if met else "no"]


def main() -> None:
    folder = Path(sys.argv[1])
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    print_row("File", ["Test rows", "Ours", "scikit-learn", "Objective less its optimum", "Close"])
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            title = Path(case.path).name + (", `--model linear`" if case.regression else "")
            print_row(title, compare(folder, case, seed, Path(scratch)))


if __name__ == "__main__":
    main()
