"""Times a whole MNIST run of `econtrol train` beside the same run in NumPy and in PyTorch."""

import argparse
import json
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

import mnist_peers as peers
from timing import BUILD, Floats


class Run(NamedTuple):
    rounds: float  # seconds, as is the next
    end_to_end: float
    accuracy: float


def run_command(folder: Path, threads: int) -> Run:
    """The whole process is timed, where a peer's start-up and imports are not."""
    flags = (
        f"--model logistic --clients {peers.CLIENTS} --split label:0.5 --method econtrol "
        f"--compressor topk:10% --batch {peers.BATCH} --step {peers.STEP} --rounds {peers.ROUNDS} "
        f"--threads {threads} --json"
    )
    command = [str(BUILD / "econtrol"), "train", str(folder), *flags.split()]
    start = time.perf_counter()
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Run(summary["seconds"], time.perf_counter() - start, summary["test_accuracy"])


def run_two_commands(folder: Path) -> Run:
    """Two runs that share nothing show how much the machine lets a second thread gain."""
    with ThreadPoolExecutor(2) as pool:
        slower = max(pool.map(run_command, [folder] * 2, [1] * 2))
    return Run(slower.rounds / 2, slower.end_to_end / 2, slower.accuracy)


def run_peer(folder: Path, train: Callable[[peers.Task], Floats]) -> Run:
    start = time.perf_counter()
    task = peers.load(folder)
    loaded = time.perf_counter()
    x = train(task)
    trained = time.perf_counter()
    accuracy = peers.accuracy(folder, x)
    return Run(trained - loaded, time.perf_counter() - start, accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="in MNIST's layout, plain or gz")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")

    contenders = {
        "econtrol": partial(run_command, options.folder, 1),
        "econtrol, two threads": partial(run_command, options.folder, 2),
        "two runs at once, halved": partial(run_two_commands, options.folder),
        "NumPy": partial(run_peer, options.folder, peers.train_numpy),
        "PyTorch": partial(run_peer, options.folder, peers.train_torch),
    }
    turns = [{name: run() for name, run in contenders.items()} for _ in range(options.turns)]
    medians = {
        name: Run(*map(statistics.median, zip(*(turn[name] for turn in turns), strict=True)))
        for name in contenders
    }
    ours = medians["econtrol"]
    print("| | Rounds, s | Over ours | End to end, s | Over ours | Test accuracy |")
    print("|---" + "|---:" * 5 + "|")
    for name, run in medians.items():
        print(
            f"| {name} | {run.rounds:.3f} | {run.rounds / ours.rounds:.2f}x | {run.end_to_end:.3f} "
            f"| {run.end_to_end / ours.end_to_end:.2f}x | {run.accuracy:.1%} |"
        )


if __name__ == "__main__":
    main()
