"""Times Client.encode beside the same rounds in a C loop."""

import ctypes as c
import statistics

import torch

import econtrol
import libecontrol
from timing import Gradients, Step, median_seconds, passes

TRIALS = 7


def microseconds(dim: int, rounds: int) -> dict[str, float]:
    gradients = Gradients(dim)
    arrays = gradients.arrays[:rounds]
    tensors = [torch.from_numpy(array) for array in arrays]
    addresses = (c.c_void_p * rounds)(*gradients.addresses[:rounds])
    settings = libecontrol.settings("econtrol", "topk:1%", dim, threads=1)
    in_c = libecontrol.Client(settings)
    clients = [econtrol.Client(dim, "econtrol", "topk:1%", threads=1) for _ in range(2)]

    def encode_all(client: econtrol.Client, inputs: list[object]) -> None:
        for each in inputs:
            client.encode(each)

    steps: dict[str, Step] = {
        "C": lambda _: libecontrol.check(
            passes.encode_all(*in_c.arguments, addresses, c.c_size_t(rounds))
        ),
        "NumPy": lambda _: encode_all(clients[0], [*arrays]),
        "torch": lambda _: encode_all(clients[1], [*tensors]),
    }
    median_seconds(steps)
    return {name: 1e6 * seconds / rounds for name, seconds in median_seconds(steps).items()}


def compare(dim: int, rounds: int) -> None:
    """A single trial can be a quarter off, so it takes the median of several, with new clients."""
    trials = [microseconds(dim, rounds) for _ in range(TRIALS)]
    micros = {name: statistics.median(trial[name] for trial in trials) for name in trials[0]}
    cells = [f"{micros[name]:.2f} ({micros[name] / micros['C']:.2f}x)" for name in micros]
    print(f"| {dim:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print("| Entries | C, us | NumPy array | torch tensor |")
    compare(100, 1000)
    compare(1_000_000, 50)
