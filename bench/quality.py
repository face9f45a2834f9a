"""Quality against bytes, for the defaults and their peers. docs/quality.md has the method.

Each result is added to a journal, so a run that is stopped goes on where it was.
"""

import argparse
import functools
import json
import math
import sys
from pathlib import Path

from quality_peers import CONTENDERS, with_optimizer
from quality_report import Table, draw, print_table
from quality_tasks import fashion_folder
from quality_training import CommandCell, Result, TorchCell, run_command, run_on_ranks

Cell = TorchCell | CommandCell

_IMAGES = f"{fashion_folder()} --clients 10 --rounds 1000 --schedule cosine --ramp 20"
_MLP = f"{_IMAGES} --model mlp:64"
_SPLITS = {"shuffled": "iid", "half skewed": "label:0.5", "one class each": "label:1"}
CELLS: dict[str, Cell] = {
    "least squares": CommandCell(
        "synthetic:least-squares,d=50000,zeta=10,sigma=100 --clients 5 --rounds 1000 "
        "--schedule cosine",
        "suboptimality",
        0.005,
    ),
    "logistic, one class each": CommandCell(f"{_IMAGES} --split label:1", "test_accuracy", 0.3),
    **{
        f"mlp:64, {name}, {optimizer}": CommandCell(
            f"{_MLP} --split {split} {flags}", "test_accuracy", rate
        )
        for name, split in _SPLITS.items()
        for optimizer, flags, rate in [
            ("SGD", "--momentum 0.9", 0.1),
            ("AdamW", "--optimizer adamw", 0.01),
        ]
    },
    "MLP, shuffled, AdamW": TorchCell("MLP", 4, 0, True, 0.012),
    "MLP, one class each, AdamW": TorchCell("MLP", 10, 1, True, 0.024),
    "CNN, half skewed, SGD": TorchCell("CNN", 5, 0.5, False, 0.05),
    "CNN, half skewed, AdamW": TorchCell("CNN", 5, 0.5, True, 0.003),
    "transformer, shuffled, AdamW": TorchCell("transformer", 4, 0, True, 0.004),
}
HELD_OUT: dict[str, Cell] = {"LSTM, two classes each, AdamW": TorchCell("LSTM", 5, 1, True, 0.01)}
FLAGS = {
    "dense": "--method sgd",
    "command": "",
    "Top-K ec": "--method ec --compressor topk:3.8%,values=sign",
    "EControl": "--method econtrol --compressor topk:3.5%,values=sign",
}


class Journal:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.path = path
        lines = (json.loads(line) for line in path.read_text().splitlines())
        self.known = {key: Result(*result) for key, result in lines}

    def result(self, cell: Cell, contender: str, seed: int) -> Result:
        key = f"{contender} | {seed} | {cell}"
        if key not in self.known:
            self.known[key] = _run(cell, contender, seed)
            print(key, self.known[key], file=sys.stderr)
            with self.path.open("a") as file:
                print(json.dumps([key, self.known[key]]), file=file)
        return self.known[key]


def _run(cell: Cell, contender: str, seed: int) -> Result:
    method, _, compressor = contender.partition(" ")
    if isinstance(cell, CommandCell):
        flags = FLAGS.get(contender, f"--method {method} --compressor {compressor}")
        return run_command(cell, flags, seed)
    tried = functools.partial(with_optimizer, method=method, compressor=compressor)
    return run_on_ranks(cell, CONTENDERS.get(contender, tried), seed)


def at_dense_rate(journal: Journal, cell: Cell) -> Cell:
    """The best of three rates for dense training, which all contenders then take."""

    def merit(tried: Cell) -> float:
        score = journal.result(tried, "dense", 0).score
        return -math.inf if math.isnan(score) else -score if cell.by_loss else score

    return max((cell._replace(rate=cell.rate * factor) for factor in (0.5, 1, 2)), key=merit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="all peers, three seeds, every task")
    parser.add_argument("--peer-seeds", type=int, default=3, help="with --full; 0 leaves them out")
    parser.add_argument("--also", nargs="+", default=[], metavar="'METHOD SPEC'")
    parser.add_argument("--cells", default="", help="only those whose name has this text")
    parser.add_argument("--journal", type=Path, default=Path("build/quality.jsonl"))
    parser.add_argument("--figure", type=Path, help="an SVG file for the plot")
    options = parser.parse_args()
    journal = Journal(options.journal)
    tables: dict[type, Table] = {CommandCell: {}, TorchCell: {}}
    for name, usual in (CELLS | HELD_OUT if options.full else CELLS).items():
        if options.cells not in name:
            continue
        cell = at_dense_rate(journal, usual)
        everyone = [*(FLAGS if isinstance(cell, CommandCell) else CONTENDERS)]
        seeds = dict.fromkeys(everyone[:2] + options.also, 3 if options.full else 1)
        if options.full and options.peer_seeds > 0:
            seeds = dict.fromkeys(everyone, options.peer_seeds) | seeds
        tables[type(cell)][name, cell] = {
            contender: [journal.result(cell, contender, seed) for seed in range(count)]
            for contender, count in seeds.items()
        }
    for table in filter(None, tables.values()):
        print_table(table)
    if options.figure:
        draw(tables[TorchCell], options.figure)


if __name__ == "__main__":
    main()
