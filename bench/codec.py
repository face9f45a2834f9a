"""Times one EControl client step beside NumPy, PyTorch and a streaming pass, on one thread."""

import argparse
import math
import time

import torch

import econtrol
from codec_peers import NumPyStep, TorchStep
from tables import print_head, print_row
from timing import (
    SHIFTS,
    Encoder,
    Gradients,
    Step,
    median_seconds,
    on_cache_lines,
    random,
    streaming_pass,
    use_one_thread,
)

SECONDS_TO_EVOLVE = 4
LONG = 50_000_000  # from here on, a step with torch.topk takes seconds and is left out
PEERS = ["NumPy plain", "NumPy sampled", "PyTorch plain", "PyTorch sampled"]


def evolve(encode: Encoder, gradients: Gradients, percent: float) -> None:
    """Runs until each entry has been sent about three times, or time is up."""
    deadline = time.process_time() + SECONDS_TO_EVOLVE
    for shift in random.integers(SHIFTS, size=max(round(300 / percent), 100)):
        encode(gradients.arrays[shift])
        if time.process_time() > deadline:
            break


def check_peers(client: econtrol.Client, gradients: Gradients, keep: int) -> None:
    """From our state, each peer must pick our entries, but for rounding at the cut."""
    e, h = client.error(), client.estimator()
    ours = econtrol.decompress(client.encode(gradients.arrays[0])) != 0
    for version in ("plain", "sampled"):
        step = NumPyStep(e.copy(), h.copy(), keep)
        picked = getattr(step, version)(gradients.arrays[0])
        step.e[:], step.h[:] = e, h
        tensor = torch.from_numpy(gradients.arrays[0])
        for indices in (picked, getattr(TorchStep(step), version)(tensor).numpy()):
            if ours[indices].sum() < 0.999 * keep or indices.size > 1.001 * keep:
                raise AssertionError(f"a {version} peer picks other entries than we do")


def measure(gradients: Gradients, percent: float, isa: str | None) -> dict[str, float]:
    dim, arrays, spec = gradients.dim, gradients.arrays, f"topk:{percent:g}%"
    ours = Encoder(dim, "econtrol", spec, isa=isa)
    evolve(ours, gradients, percent)
    with_rollback = Encoder(dim, "econtrol", spec, isa=isa, rollback=True)
    with_rollback.client.load_state(ours.client.state())
    keep = math.ceil(round(dim * percent / 100, 6))
    if dim < LONG:
        check_peers(ours.client, gradients, keep)
    e, h = on_cache_lines(ours.client.error()), on_cache_lines(ours.client.estimator())
    numpy_step = NumPyStep(e, h, keep)
    torch_step = TorchStep(numpy_step)
    tensors = [torch.from_numpy(array) for array in arrays]

    def confirmed_round(shift: int) -> None:
        with_rollback.client.confirm()
        with_rollback(arrays[shift])

    for shift in range(2):  # the first rounds fault its pages in
        confirmed_round(shift)
    steps: dict[str, Step] = {
        "ours": lambda shift: ours(arrays[shift]),
        "stream": streaming_pass(4 * dim, 8 * dim, 0),
        "rollback": confirmed_round,
        "NumPy plain": lambda shift: numpy_step.plain(arrays[shift]),
        "NumPy sampled": lambda shift: numpy_step.sampled(arrays[shift]),
        "PyTorch plain": lambda shift: torch_step.plain(tensors[shift]),
        "PyTorch sampled": lambda shift: torch_step.sampled(tensors[shift]),
    }
    if dim >= LONG:
        del steps["PyTorch plain"]
    return median_seconds(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [7850, 1_000_000, 11_200_000, 124_000_000]
    parser.add_argument("--dims", type=int, nargs="+", default=sizes)
    parser.add_argument("--percents", type=float, nargs="+", default=[10, 1, 0.1])
    parser.add_argument("--isa")
    options = parser.parse_args()
    use_one_thread()
    torch.set_grad_enabled(False)

    print_head(" | ".join(["Entries | Kept | Ours, ms | Passes | With `rollback`", *PEERS]), 0)
    for dim in options.dims:
        gradients = Gradients(dim)
        for percent in options.percents:
            seconds = measure(gradients, percent, options.isa)
            own = seconds["ours"]
            cells = [f"{percent:g}%", f"{own * 1e3:.3g}"]
            cells += [f"{seconds[name] / seconds['stream']:.2f}" for name in ("ours", "rollback")]
            cells += [f"{seconds[name] / own:.1f}x" if name in seconds else "" for name in PEERS]
            print_row(f"{dim:,}", cells)


if __name__ == "__main__":
    main()
