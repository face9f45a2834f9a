"""Accuracy and bytes of the Flower example, beside the plain strategy."""

import argparse
import logging
import os
from typing import NamedTuple

import numpy as np
from flwr.app import Array, ArrayRecord, MetricRecord
from flwr.serverapp.strategy import FedAdam, FedAvg, FedAvgM, FedMedian, Strategy

from econtrol.flower import Compressed
from fashion_app import client, task
from local_grid import Faults, LocalGrid
from tables import print_row

FOLDER = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
NODES, LAST_ROUNDS = 20, 10


class Case(NamedTuple):
    strategy: type[FedAvg] = FedAvg
    fraction: float = 1
    faults: Faults = Faults()
    options: tuple[tuple[str, float], ...] = ()
    cnn: bool = False

    def plain(self) -> Strategy:
        options = dict(self.options, fraction_train=self.fraction, fraction_evaluate=0)
        return self.strategy(**options)  # type: ignore[arg-type]


CASES = {
    "all": Case(),
    "half": Case(fraction=0.5),
    "faults": Case(faults=Faults(lost_replies=0.2, duplicates=0.1, restarts=0.05)),
    "CNN": Case(fraction=0.5, cnn=True),
    "FedAdam": Case(FedAdam, 0.5, options=(("eta", 0.01),)),
    "FedAvgM": Case(FedAvgM, 0.5, options=(("server_momentum", 0.7),)),
    "FedMedian": Case(FedMedian, 0.5),
}


class Outcome(NamedTuple):
    final: float
    settled: float  # the mean over the last rounds, since sampling makes accuracy jump
    traffic: int


def _new_mlp(seed: int) -> ArrayRecord:
    return ArrayRecord({name: Array(values) for name, values in task.new_model(seed).items()})


def _accuracy_of_mlp(arrays: ArrayRecord, rows: task.Rows) -> float:
    return task.accuracy({name: array.numpy() for name, array in arrays.items()}, rows)


def run(strategy: Strategy, case: Case, seed: int, rounds: int) -> Outcome:
    app, new_model, accuracy = client.app, _new_mlp, _accuracy_of_mlp
    if case.cnn:
        import federated_cnn as cnn

        app, new_model, accuracy = cnn.app, cnn.new_model, cnn.accuracy
    grid = LocalGrid(app, NODES, case.faults, seed, {"data": FOLDER, "seed": seed})
    scores = []

    def evaluate(server_round: int, arrays: ArrayRecord) -> MetricRecord | None:
        if server_round > rounds - LAST_ROUNDS:
            scores.append(accuracy(arrays, task.load(FOLDER, "t10k")))
        return None

    strategy.start(grid, new_model(seed), rounds, evaluate_fn=evaluate)
    return Outcome(scores[-1], float(np.mean(scores)), grid.bytes_up + grid.bytes_down)


def cells(name: str, seeds: list[int], rounds: int) -> list[str]:
    case = CASES[name]
    plain = np.array([run(case.plain(), case, s, rounds) for s in seeds])
    ours = np.array([run(Compressed(case.plain()), case, s, rounds) for s in seeds])
    gaps = ours - plain
    columns = [("{:.1f}", plain[:, 0]), ("{:+.2f}", gaps[:, 0]), ("{:+.2f}", gaps[:, 1])]
    columns.append(("{:.0f}x", plain[:, 2] / ours[:, 2]))
    return [", ".join(map(form.format, values)) for form, values in columns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    logging.getLogger("flwr").setLevel(logging.ERROR)
    print_row("Case", ["Plain", "Gap at the end", f"Over the last {LAST_ROUNDS}", "Fewer bytes"])
    for name in options.cases:
        print_row(name, cells(name, options.seeds, options.rounds))


if __name__ == "__main__":
    main()
