"""How the command's time and memory grow with ten times the data, in each direction."""

import gzip
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from tables import print_row

COMMAND = Path(__file__).resolve().parents[1] / "build" / "econtrol"
TRAIN = "train data --rounds 5 --threads 1"
TURNS = 3

# A child's peak memory starts at its parent's, so files are written in pieces.
Pieces = Iterator[str]


def table(rows: int, columns: int = 20) -> Pieces:
    lines = [
        "".join(f"{row * column % 97 / 8}," for column in range(columns)) + f"{row % 2}\n"
        for row in range(1, 5)
    ]
    return (lines[row % 4] for row in range(rows))


def libsvm(rows: int, values: int = 20, gap: int = 5, classes: int = 2) -> Pieces:
    cells = "".join(f" {i * gap + 1}:0.25" for i in range(values))
    return (f"{row % classes}{cells}\n" for row in range(rows))


def categories(count: int) -> Pieces:
    return (f"w{row // 2},{row % 7},{row % 2}\n" for row in range(2 * count))


def sites(count: int) -> Pieces:
    return (f"{row // 20},{row % 7},{row % 2}\n" for row in range(20 * count))


def long_cell(size: int) -> Pieces:
    yield '1,b,0\n2,"'
    yield from ("a" * 99 + "\n" for _ in range(size // 100))
    yield '",1\n'


# The usual size, the file, and the commands, of which the last is measured.
CASES: dict[str, tuple[int, Callable[[int], Pieces], list[str]]] = {
    "rows of a table": (200_000, table, [TRAIN]),
    "rows of a table in gzip": (200_000, table, [TRAIN]),
    "columns": (20_000, lambda count: table(100, count), [TRAIN]),
    "categories": (100_000, categories, [TRAIN]),
    "sites": (2_000, sites, [f"{TRAIN} --split column:1"]),
    "bytes in a cell": (10**7, long_cell, [f"{TRAIN} --header 0"]),
    "rows of LIBSVM": (200_000, libsvm, [TRAIN]),
    "values in a line": (20_000, lambda count: libsvm(100, count), [TRAIN]),
    "as the last index": (10**6, lambda last: libsvm(100, gap=last // 19), [TRAIN]),
    "classes": (500, lambda count: libsvm(20_000, classes=count), [f"{TRAIN} --model logistic"]),
    "rows to predict": (200_000, table, [f"{TRAIN} --out run --overwrite", "predict run data"]),
}


def cost(line: str) -> tuple[float, float]:
    """CPU seconds, and the peak in megabytes."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([COMMAND, *line.split()], stdout=quiet, stderr=quiet) as child:
        _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, line
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure(title: str, size: int) -> tuple[float, float]:
    _, pieces, lines = CASES[title]
    with gzip.open("data", "wt", 1) if "gzip" in title else Path("data").open("w") as file:
        file.writelines(pieces(size))
    for line in lines[:-1]:
        cost(line)
    return min(cost(lines[-1]) for _ in range(TURNS))


def main() -> None:
    print_row("Usual size", ["CPU seconds", "Growth", "Peak MB", "Growth"])
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for title, (size, _, _) in CASES.items():
            cells = []
            for usual, tenfold in zip(measure(title, size), measure(title, 10 * size), strict=True):
                cells += [f"{usual:.3g}", f"{tenfold / usual:.1f}"]
            print_row(f"{size:,} {title}", cells)


if __name__ == "__main__":
    main()
