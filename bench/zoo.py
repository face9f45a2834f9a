"""Times every compressor beside streaming passes, NumPy and pypiquant, on one thread."""

import argparse
import ctypes as c

import numpy as np
import piquant
from threadpoolctl import threadpool_limits

import libecontrol
from libecontrol import Client, address, decode
from timing import Gradients, Step, median_seconds, on_cache_lines, passes
from zoo_peers import PEERS

# Our rounding to the nearest and without bias, at widths that pypiquant has.
QUANTISERS = [
    (8, "round-int:20", piquant.RoundMode.NEAREST),
    (4, "round-int:1.25", piquant.RoundMode.NEAREST),
    (2, "round-int:0.25", piquant.RoundMode.NEAREST),
    (8, "dither-exp:127,base=1.1,norm=inf", piquant.RoundMode.STOCHASTIC),
    (4, "dither-natural:7,norm=inf", piquant.RoundMode.STOCHASTIC),
    (2, "dither-natural:1,norm=inf", piquant.RoundMode.STOCHASTIC),
]


class Ours:
    def __init__(self, gradients: Gradients, spec: str, isa: bytes | None) -> None:
        self.dim = dim = gradients.arrays[0].size
        self.client = Client(libecontrol.settings("compressed-sgd", spec, dim, threads=1, isa=isa))
        self.message = self.client.encode(gradients.arrays[0])
        self.output = on_cache_lines(gradients.arrays[0])
        self.steps: dict[str, Step] = {
            "encode": lambda shift: self.client.encode_at(gradients.addresses[shift]),
            "decode": lambda _: decode(self.message, dim, self.output),
        }

    def bits(self) -> str:
        return f"{8 * len(self.message) / self.dim:.2g}"


def beside_numpy(gradients: Gradients, spec: str, isa: bytes | None) -> list[str]:
    ours = Ours(gradients, spec, isa)
    vector, message = c.c_size_t(4 * ours.dim), c.c_size_t(len(ours.message))
    e, h = on_cache_lines(ours.output), on_cache_lines(ours.output)
    stateful = Client(libecontrol.settings("econtrol", spec, ours.dim, threads=1, isa=isa))

    def at(shift: int) -> c.c_void_p:
        return c.c_void_p(gradients.addresses[shift])

    seconds = median_seconds(
        {
            **ours.steps,
            "read": lambda shift: passes.transfer(at(shift), vector, address(e), message),
            "write": lambda _: passes.transfer(ours.message, message, address(ours.output), vector),
            "NumPy": lambda shift: PEERS[spec](gradients.arrays[shift]),
            "step": lambda shift: stateful.encode_at(gradients.addresses[shift]),
            "stream": lambda shift: passes.streaming_pass(
                at(shift), address(e), address(h), c.c_size_t(ours.dim)
            ),
        }
    )
    return [
        f"`{spec}`",
        ours.bits(),
        f"{seconds['encode'] * 1e3:.3g}",
        f"{seconds['encode'] / seconds['read']:.2f}",
        f"{seconds['decode'] * 1e3:.3g}",
        f"{seconds['decode'] / seconds['write']:.2f}",
        f"{seconds['step'] / seconds['stream']:.2f}",
        f"{seconds['NumPy'] / seconds['encode']:.1f}x",
    ]


def beside_piquant(
    gradients: Gradients, bits: int, spec: str, mode: piquant.RoundMode
) -> list[str]:
    ours, context = Ours(gradients, spec, None), piquant.Context(1)
    floats, codes = piquant.DataType.F32, piquant.DataType[f"UINT{bits}"]
    room = np.zeros(ours.dim, np.uint8)
    dim, packed, output = ours.dim, room.ctypes.data, ours.output.ctypes.data

    def measure(shift: int) -> tuple[float, int]:
        found: tuple[float, int] = context.compute_quant_params_ptr_float32(
            gradients.addresses[shift], codes, dim
        )
        return found

    known = measure(0)

    def quantise(shift: int) -> None:
        """It finds its scale only where we too must."""
        scale = known if mode == piquant.RoundMode.NEAREST else measure(shift)
        context.quantize_ptr(gradients.addresses[shift], floats, packed, codes, dim, *scale, mode)

    def restore(_: int) -> None:
        context.dequantize_ptr(packed, codes, output, floats, dim, *known, piquant.ReduceOp.SET)

    seconds = median_seconds({**ours.steps, "quantise": quantise, "restore": restore})
    return [
        f"`{spec}`",
        ours.bits(),
        f"{bits}, {mode.name.lower()}",
        f"{seconds['quantise'] / seconds['encode']:.2f}x",
        f"{seconds['restore'] / seconds['decode']:.2f}x",
    ]


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(titles: str) -> None:
    print(f"\n| {titles} |\n|---" + "|---:" * titles.count("|") + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dim", type=int, default=11_200_000)
    parser.add_argument("--specs", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--isa", type=str.encode, help="for encoding; it leaves pypiquant out")
    options = parser.parse_args()
    threadpool_limits(1)
    gradients = Gradients(options.dim)

    print(f"NumPy {np.__version__}, pypiquant {piquant.__version__}. Peers: their time over ours.")
    print_head("SPEC | Bits | Encode, ms | Passes | Decode, ms | Passes | EControl passes | NumPy")
    for spec in options.specs:
        print_row(beside_numpy(gradients, spec, options.isa))
    if options.isa:
        return
    print_head("SPEC | Bits | pypiquant's bits | Its encode | Its decode")
    for case in QUANTISERS:
        print_row(beside_piquant(gradients, *case))


if __name__ == "__main__":
    main()
