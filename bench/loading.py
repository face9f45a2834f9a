"""Loading files beside scikit-learn and pandas: python bench/loading.py [MEGABYTES]"""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from tables import print_row

LOAD = Path(__file__).parents[1] / "build" / "load"
TURNS = 3
ROWS, COLUMNS = 20000, 50

# Each returns the number of rows.
Loader = Callable[[Path], int]

random = np.random.default_rng(0)


def libsvm_rows(value: Callable[[], str]) -> str:
    def row() -> str:
        indices = np.unique(random.integers(1, 50000, size=random.integers(20, 80)))
        return " ".join([f"{random.choice([-1, 1]):+}", *(f"{i}:{value()}" for i in indices)])

    return "".join(f"{row()}\n" for _ in range(ROWS))


def csv_rows(form: str, whole: bool = False) -> str:
    values = random.standard_normal((ROWS, COLUMNS)) * 10 ** random.uniform(-1, 2, COLUMNS)
    text = io.StringIO()
    np.savetxt(text, values.astype(int) if whole else values, fmt=form, delimiter=",")
    return text.getvalue()


def with_text_first(rows: str) -> str:
    return "".join(f'w{i % 7},"a b",{row}' for i, row in enumerate(rows.splitlines(keepends=True)))


def ours(path: Path) -> int:
    # Idle threads of the linked BLAS would spin, where the command stops them.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return int(subprocess.check_output([LOAD, path], env=environment))


def scikit_learn(path: Path) -> int:
    return len(load_svmlight_file(path, dtype=np.float32, zero_based=False)[1])


def pandas_c(path: Path, dtype: type | None) -> int:
    return len(pd.read_csv(path, header=None, dtype=dtype, na_filter=False, memory_map=True))


def pandas_pyarrow(path: Path) -> int:
    return len(pd.read_csv(path, header=None, engine="pyarrow", dtype_backend="pyarrow"))


def for_csv(dtype: type | None) -> dict[str, Loader]:
    """`dtype` is the one that was quickest in trials."""
    return {"pandas": partial(pandas_c, dtype=dtype), "pandas with pyarrow": pandas_pyarrow}


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def race(title: str, path: Path, rows: int, peers: dict[str, Loader]) -> None:
    loaders = {"ours": ours, **peers}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in loaders}
    for _ in range(TURNS):
        for name, load in loaders.items():
            cpu, wall = cpu_seconds(), time.perf_counter()
            assert load(path) == rows
            times[name].append((cpu_seconds() - cpu, time.perf_counter() - wall))
    medians = {
        name: [statistics.median(clock) for clock in zip(*turns, strict=True)]
        for name, turns in times.items()
    }
    for name in peers:
        cells = [name]
        for own, peer in zip(medians["ours"], medians[name], strict=True):
            cells += [f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}"]
        print_row(title, cells)


def main() -> None:
    size = 1e6 * float(sys.argv[1] if len(sys.argv) > 1 else 500)
    for_libsvm: dict[str, Loader] = {"scikit-learn": scikit_learn}
    files = {
        "LIBSVM, 6 digits": (libsvm_rows(lambda: f"{random.random():g}"), for_libsvm),
        "LIBSVM, 17 digits": (libsvm_rows(lambda: repr(random.random())), for_libsvm),
        "LIBSVM, ones": (libsvm_rows(lambda: "1"), for_libsvm),
        "CSV, 6 digits": (csv_rows("%g"), for_csv(np.float64)),
        "CSV, 17 digits": (csv_rows("%.17g"), for_csv(np.float64)),
        "CSV, small integers": (csv_rows("%d", whole=True), for_csv(np.int32)),
        "CSV, text first": (with_text_first(csv_rows("%g")), for_csv(None)),
    }
    print_row("File", ["Peer", "Ours, CPU", "Peer", "Ratio", "Ours, wall", "Peer", "Ratio"])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "data"
        for title, (block, peers) in files.items():
            repeats = max(round(size / len(block)), 1)
            path.write_text(block * repeats)
            race(title, path, ROWS * repeats, peers)


if __name__ == "__main__":
    main()
