"""The EControl paper's Figure 5: ten simulated clients train a network on CIFAR-10.

DATA is a folder with the binary version of CIFAR-10, whose files may be compressed by xz. The plot
needs matplotlib.
"""

import argparse
import csv
import lzma
import math
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

import econtrol
from cifar_models import resnet18, vgg13

CLIENTS = 10
MODELS = {"resnet18": resnet18, "vgg13": vgg13}
METHODS = {"ef21": None, "ef21-sgdm": 0.1, "econtrol": 0.1}  # with their eta
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Examples = tuple[Tensor, Tensor]
Curve = list[tuple[float, float]]  # each epoch's training loss and test accuracy


def read(folder: Path, pattern: str) -> Examples:
    paths = sorted(folder.glob(pattern))
    data = b"".join(
        lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        for path in paths
    )
    if not data or len(data) % 3073:
        raise SystemExit(f"{folder} must hold {pattern} of CIFAR-10's binary version")
    records = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(-1, 3073).to(DEVICE)
    return records[:, 1:].view(-1, 3, 32, 32) / 64 - 2, records[:, 0].long()


def split(labels: Tensor) -> list[Tensor]:
    """Half the rows go to the client of their class, and the rest are dealt at random."""
    by_label, dealt = torch.randperm(len(labels), device=DEVICE).chunk(2)
    return [torch.cat([by_label[labels[by_label] == i], dealt[i::CLIENTS]]) for i in range(CLIENTS)]


def batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    while True:
        yield from rows[torch.randperm(len(rows))].split(size)[: max(len(rows) // size, 1)]


@torch.no_grad()
def accuracy(model: nn.Module, test: Examples) -> float:
    guesses = torch.cat([model.eval()(images).argmax(1) for images in test[0].split(250)])
    return 100 * float((guesses == test[1]).float().mean())


def run(
    options: argparse.Namespace, method: str, step: float, train: Examples, test: Examples
) -> Curve:
    """It ends early if it diverges."""
    torch.manual_seed(options.seed)
    model = MODELS[options.model](options.width).to(DEVICE)
    parameters = list(model.parameters())
    dim, eta = sum(each.numel() for each in parameters), METHODS[method]
    clients = [econtrol.Client(dim, method, "topk:10%", rank=i, eta=eta) for i in range(CLIENTS)]
    server = econtrol.Server(dim, CLIENTS, method, "topk:10%", eta=eta)
    streams = [batches(rows, options.batch) for rows in split(train[1])]
    rounds, curve = math.ceil(len(train[1]) / (CLIENTS * options.batch)), Curve()
    for _ in range(options.epochs):
        total = 0.0
        for _ in range(rounds):
            messages = []
            for client, rows in zip(clients, map(next, streams), strict=True):
                loss = nn.functional.cross_entropy(model.train()(train[0][rows]), train[1][rows])
                total += loss.item()
                try:
                    messages.append(client.encode(torch.autograd.grad(loss, parameters)))
                except (econtrol.NotFiniteError, econtrol.TooLargeError):
                    return curve
            direction = torch.from_numpy(server.aggregate(messages)).to(DEVICE)
            for parameter, piece in zip(
                parameters, direction.split([each.numel() for each in parameters]), strict=True
            ):
                parameter.detach().sub_(piece.view_as(parameter), alpha=step)
        curve.append((total / (rounds * CLIENTS), accuracy(model, test)))
        scores = "loss {:.3f}, accuracy {:.1f}%".format(*curve[-1])
        print(f"{method}, step {step}, epoch {len(curve)}: {scores}", flush=True)
    return curve


def save(options: argparse.Namespace, curves: dict[tuple[str, float], Curve], images: int) -> None:
    with (options.out / f"{options.model}.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["method", "step", "epoch", "train_loss", "test_accuracy"])
        for setting, curve in curves.items():
            table.writerows([*setting, epoch, *scores] for epoch, scores in enumerate(curve, 1))
    plt.rcParams["svg.fonttype"] = "none"
    figure, plots = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
    for method in METHODS:
        # As in the paper, the step is chosen on the test set.
        ends = {
            step: (len(c), c[-1][1]) for (name, step), c in curves.items() if name == method and c
        }
        for step in sorted(ends, key=ends.__getitem__)[-1:]:
            for plot, values in zip(plots, zip(*curves[method, step], strict=True), strict=True):
                plot.plot(range(1, len(values) + 1), values, label=f"{method}, step {step:g}")
    plots[0].set(xlabel="epochs", ylabel="training loss")
    plots[1].set(xlabel="epochs", ylabel="test accuracy (%)")
    plots[0].legend()
    figure.suptitle(
        f"{options.model} of width {options.width}, {images:,} images, batches of {options.batch}"
    )
    figure.savefig(options.out / f"{options.model}.svg")
    plt.close(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", choices=MODELS, default="resnet18")
    parser.add_argument("--width", type=int, default=64, help="of the first layer")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--batch", type=int, default=32, help="of each client")
    parser.add_argument("--steps", type=float, nargs="+", default=[1, 0.1, 0.01])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("build/figures/econtrol-5"))
    options = parser.parse_args()
    train, test = read(options.data, "data_batch_*.bin*"), read(options.data, "test_*.bin*")
    options.out.mkdir(parents=True, exist_ok=True)
    curves = {}
    for step in options.steps:
        for method in METHODS:
            curves[method, step] = run(options, method, step, train, test)
            save(options, curves, len(train[1]))


if __name__ == "__main__":
    main()
