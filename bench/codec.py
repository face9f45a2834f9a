"""Times one EControl client step beside NumPy, PyTorch and a streaming pass, on one thread."""

import argparse
import ctypes
import math
import time

import numpy as np
import torch

import libecontrol
from codec_peers import NumPyStep, TorchStep
from timing import SHIFTS, Gradients, median_seconds, on_cache_lines, passes, random

SECONDS_TO_EVOLVE = 12


def evolved_client(
    gradients: Gradients, percent: float, isa: bytes | None, rollback: bool
) -> libecontrol.Client:
    """Runs until each entry has been sent about three times, or time is up."""
    spec, dim = f"topk:{percent:g}%", gradients.arrays[0].size
    chosen = libecontrol.settings("econtrol", spec, dim, threads=1, isa=isa, rollback=rollback)
    client = libecontrol.Client(chosen)
    deadline = time.perf_counter() + SECONDS_TO_EVOLVE
    for shift in random.integers(SHIFTS, size=max(round(300 / percent), 100)):
        client.encode_at(gradients.addresses[shift])
        if time.perf_counter() > deadline:
            break
    return client


def check_peers(client: libecontrol.Client, gradients: Gradients, keep: int) -> None:
    """From our state, each peer must pick our entries, but for rounding at the cut."""
    e, h = client.read()
    ours = libecontrol.decode(client.encode(gradients.arrays[0]), client.dim) != 0
    for version in ("plain", "sampled"):
        step = NumPyStep(e.copy(), h.copy(), keep)
        picked = getattr(step, version)(gradients.arrays[0])
        step.e[:], step.h[:] = e, h
        tensor = torch.from_numpy(gradients.arrays[0])
        for indices in (picked, getattr(TorchStep(step), version)(tensor).numpy()):
            if ours[indices].sum() < 0.999 * keep or indices.size > 1.001 * keep:
                raise AssertionError(f"a {version} peer picks other entries than we do")


def measure(gradients: Gradients, percent: float, isa: bytes | None) -> dict[str, float]:
    client = evolved_client(gradients, percent, isa, rollback=False)
    with_rollback = evolved_client(gradients, percent, isa, rollback=True)
    keep = math.ceil(round(client.dim * percent / 100, 6))
    check_peers(client, gradients, keep)
    e, h = client.read()
    numpy_step = NumPyStep(on_cache_lines(e), on_cache_lines(h), keep)
    torch_step = TorchStep(numpy_step)
    e, h = on_cache_lines(e), on_cache_lines(h)
    rest = libecontrol.address(e), libecontrol.address(h), ctypes.c_size_t(client.dim)
    addresses = gradients.addresses
    tensors = [torch.from_numpy(array) for array in gradients.arrays]
    streaming_pass = passes.streaming_pass

    def confirmed_round(shift: int) -> None:
        with_rollback.confirm()
        with_rollback.encode_at(addresses[shift])

    return median_seconds(
        {
            "ours": lambda shift: client.encode_at(addresses[shift]),
            "stream": lambda shift: streaming_pass(ctypes.c_void_p(addresses[shift]), *rest),
            "rollback": confirmed_round,
            "NumPy plain": lambda shift: numpy_step.plain(gradients.arrays[shift]),
            "NumPy sampled": lambda shift: numpy_step.sampled(gradients.arrays[shift]),
            "PyTorch plain": lambda shift: torch_step.plain(tensors[shift]),
            "PyTorch sampled": lambda shift: torch_step.sampled(tensors[shift]),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [7850, 1_000_000, 11_200_000, 124_000_000]
    parser.add_argument("--dims", type=int, nargs="+", default=sizes)
    parser.add_argument("--percents", type=float, nargs="+", default=[10, 1, 0.1])
    parser.add_argument("--isa", type=str.encode)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)

    peers = ["NumPy plain", "NumPy sampled", "PyTorch plain", "PyTorch sampled"]
    print(f"NumPy {np.__version__}, PyTorch {torch.__version__}. Peers: their time over ours.\n")
    print("| Entries | Kept | Ours, ms | Passes | With rollback |", " | ".join(peers), "|")
    print("|---:" * (5 + len(peers)) + "|")
    for dim in options.dims:
        gradients = Gradients(dim)
        for percent in options.percents:
            seconds = measure(gradients, percent, options.isa)
            cells = [f"{dim:,}", f"{percent:g}%", f"{seconds['ours'] * 1e3:.3g}"]
            cells += [f"{seconds[name] / seconds['stream']:.2f}" for name in ("ours", "rollback")]
            cells += [f"{seconds[name] / seconds['ours']:.1f}x" for name in peers]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
