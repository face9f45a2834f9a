"""Times Client.encode beside the same rounds in a C loop."""

import ctypes as c
import statistics

import torch

import econtrol
from tables import print_head, print_row
from timing import Gradients, Step, median_seconds, passes, use_one_thread

TRIALS = 5

passes.new_client.restype = c.c_void_p


def microseconds(dim: int, rounds: int) -> dict[str, float]:
    gradients = Gradients(dim)
    arrays = gradients.arrays[:rounds]
    tensors = [torch.from_numpy(array) for array in arrays]
    addresses = (c.c_void_p * rounds)(*(array.ctypes.data for array in arrays))
    in_c = c.c_void_p(passes.new_client(b"econtrol", b"topk:1%", c.c_uint64(dim)))
    clients = [econtrol.Client(dim, "econtrol", "topk:1%", threads=1) for _ in range(2)]
    room = c.create_string_buffer(clients[0].message_bound)
    arguments = in_c, addresses, c.c_size_t(rounds), c.c_uint64(dim), room, c.c_size_t(len(room))

    def encode_all_in_c(_: int) -> None:
        if passes.encode_all(*arguments):
            raise RuntimeError("a round failed")

    def encode_all(client: econtrol.Client, inputs: list[object]) -> None:
        for each in inputs:
            client.encode(each)

    steps: dict[str, Step] = {
        "C": encode_all_in_c,
        "NumPy": lambda _: encode_all(clients[0], [*arrays]),
        "torch": lambda _: encode_all(clients[1], [*tensors]),
    }
    median_seconds(steps)
    medians = median_seconds(steps)
    passes.ectl_client_destroy(in_c)
    return {name: 1e6 * seconds / rounds for name, seconds in medians.items()}


def compare(dim: int, rounds: int) -> None:
    """A single trial can be a quarter off, so it takes the median of several, with new clients."""
    trials = [microseconds(dim, rounds) for _ in range(TRIALS)]
    micros = {name: statistics.median(trial[name] for trial in trials) for name in trials[0]}
    print_row(f"{dim:,}", [f"{each:.3g}" for each in micros.values()])


if __name__ == "__main__":
    use_one_thread()
    print_head("Entries | C | NumPy array | torch tensor", 0)
    compare(100, 1000)
    compare(1_000_000, 50)
