"""The default beside dense training on models of 11 M parameters. The clients share one device."""

import argparse
import itertools
import sys

import torch
from torch import Tensor

import econtrol
from quality_report import Table, print_table
from quality_tasks import TASKS, loss_on, score
from quality_training import Result, TorchCell, batches, optimizer_for, rate_at

CELLS = {
    "ResNet-18, half skewed, SGD": TorchCell("ResNet-18", 4, 0.5, False, 0.05),
    "ResNet-18, half skewed, AdamW": TorchCell("ResNet-18", 4, 0.5, True, 0.001),
    "11 M transformer, shuffled, AdamW": TorchCell("11 M transformer", 4, 0, True, 0.001),
}


def train(cell: TorchCell, compresses: bool, seed: int, device: str) -> Result:
    task = TASKS[cell.task]
    torch.manual_seed(seed)
    model = task.model().to(device)
    optimizer = optimizer_for(cell, model)
    parameters = list(model.parameters())
    shapes = {name: each.shape for name, each in model.named_parameters()}
    clients = [econtrol.Client(shapes, rank=i, device=device) for i in range(cell.ranks)]
    server = econtrol.Server(shapes, cell.ranks, device=device)
    direction = [torch.zeros_like(each) for each in parameters]
    streams = [batches(cell, seed, rank) for rank in range(cell.ranks)]

    def gradient_of(rank: int) -> tuple[Tensor, ...]:
        batch = (each.to(device, non_blocking=True) for each in next(streams[rank]))
        return torch.autograd.grad(loss_on(model, *batch), parameters)

    for step in range(task.steps):
        gradients = [gradient_of(rank) for rank in range(cell.ranks)]
        if compresses:
            server.aggregate([*map(econtrol.Client.encode, clients, gradients)], direction)
        else:
            torch._foreach_zero_(direction)
            for gradient in gradients:
                torch._foreach_add_(direction, gradient, alpha=1 / cell.ranks)
        for parameter, part in zip(parameters, direction, strict=True):
            parameter.grad = part
        optimizer.param_groups[0]["lr"] = rate_at(cell, step, task.steps)
        optimizer.step()
    codec = server.description
    up = 4 * codec.dim / codec.message_bytes if compresses else 1
    return Result(score(task, model), up, up / (cell.ranks - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--cells", default="", help="only those whose name has this text")
    options = parser.parse_args()
    torch.set_float32_matmul_precision("high")
    cells = [(name, cell) for name, cell in CELLS.items() if options.cells in name]
    table: Table = {each: {"dense": [], "default": []} for each in cells}
    for seed, (name, cell) in itertools.product(range(options.seeds), cells):
        for contender, results in table[name, cell].items():
            results.append(train(cell, contender == "default", seed, options.device))
            print(name, contender, seed, results[-1], file=sys.stderr)
    print_table(table)


if __name__ == "__main__":
    main()
