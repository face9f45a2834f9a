"""Loading files beside scikit-learn and pandas."""

import argparse
import io
import os
import resource
import statistics
import subprocess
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


def census_rows() -> str:
    """Twelve categories and twelve numbers in turn, with one cell in twenty empty, and a label."""
    letters = list("abcdefghijklmnopqrstuvwxyz")
    columns = []
    for _ in range(12):
        words = ["".join(random.choice(letters, random.integers(3, 14))) for _ in range(8)]
        columns += [random.choice(words, ROWS), random.integers(1000, size=ROWS).astype(str)]
    cells = np.where(random.random((ROWS, len(columns))) < 0.05, "", np.transpose(columns))
    return "".join(f"{','.join(row)},{random.choice(['yes', 'no'])}\n" for row in cells)


def ours(path: Path) -> int:
    # Idle threads of the linked BLAS would spin, where the command stops them.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return int(subprocess.check_output([LOAD, path], env=environment))


def scikit_learn(path: Path) -> int:
    return len(load_svmlight_file(path, dtype=np.float32, zero_based=False)[1])


def pandas_c(path: Path, dtype: type | None, gaps: bool) -> int:
    return len(pd.read_csv(path, header=None, dtype=dtype, na_filter=gaps, memory_map=True))


def pandas_pyarrow(path: Path) -> int:
    return len(pd.read_csv(path, header=None, engine="pyarrow", dtype_backend="pyarrow"))


def for_csv(dtype: type | None, gaps: bool = False) -> dict[str, Loader]:
    """`dtype` is the one that was quickest in trials."""
    return {
        "pandas": partial(pandas_c, dtype=dtype, gaps=gaps),
        "pandas with pyarrow": pandas_pyarrow,
    }


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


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
    own_cpu, own_wall = medians["ours"]
    for name in peers:
        cpu, wall = medians[name]
        ratios = [f"{cpu / own_cpu:.1f}", f"{wall / own_wall:.1f}"]
        print_row(title, [f"{own_cpu:.2f}", name, f"{cpu:.2f}", *ratios])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100, help="of each file")
    size = 1e6 * parser.parse_args().megabytes
    for_libsvm: dict[str, Loader] = {"scikit-learn": scikit_learn}
    files = {
        "LIBSVM, 6 digits": (libsvm_rows(lambda: f"{random.random():g}"), for_libsvm),
        "LIBSVM, 17 digits": (libsvm_rows(lambda: repr(random.random())), for_libsvm),
        "LIBSVM, ones": (libsvm_rows(lambda: "1"), for_libsvm),
        "CSV, 6 digits": (csv_rows("%g"), for_csv(np.float64)),
        "CSV, 17 digits": (csv_rows("%.17g"), for_csv(np.float64)),
        "CSV, small integers": (csv_rows("%d", whole=True), for_csv(np.int32)),
        "CSV, text first": (with_text_first(csv_rows("%g")), for_csv(None)),
        "CSV, half text, with gaps": (census_rows(), for_csv(None, gaps=True)),
    }
    print_row("File", ["Ours", "Peer", "Its time", "Over ours", "By the clock"])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "data"
        for title, (block, peers) in files.items():
            repeats = max(round(size / len(block)), 1)
            path.write_text(block * repeats)
            race(title, path, ROWS * repeats, peers)


if __name__ == "__main__":
    main()
