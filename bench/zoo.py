"""Times every compressor beside streaming passes, NumPy and pypiquant, on one thread."""

import argparse

import numpy as np
import piquant

import econtrol
from tables import print_head, print_row
from timing import (
    Encoder,
    Gradients,
    Step,
    median_seconds,
    on_cache_lines,
    streaming_pass,
    use_one_thread,
)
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
    def __init__(self, gradients: Gradients, spec: str, isa: str | None) -> None:
        self.dim = gradients.dim
        encode = Encoder(self.dim, "compressed-sgd", spec, isa=isa)
        self.message = encode.client.encode(gradients.arrays[0])
        self.output = on_cache_lines(gradients.arrays[0])
        self.steps: dict[str, Step] = {
            "encode": lambda shift: encode(gradients.arrays[shift]),
            "decode": lambda _: econtrol.decompress(self.message, self.output),
        }

    def bits(self) -> str:
        return f"{8 * len(self.message) / self.dim:.2g}"


def beside_numpy(gradients: Gradients, spec: str, isa: str | None) -> list[str]:
    ours = Ours(gradients, spec, isa)
    vector, message = 4 * ours.dim, len(ours.message)
    stateful = Encoder(ours.dim, "econtrol", spec, isa=isa)
    seconds = median_seconds(
        {
            **ours.steps,
            "read": streaming_pass(vector, 0, message),
            "write": streaming_pass(message, 0, vector),
            "NumPy": lambda shift: PEERS[spec](gradients.arrays[shift]),
            "step": lambda shift: stateful(gradients.arrays[shift]),
            "stream": streaming_pass(vector, 2 * vector, 0),
        }
    )
    return [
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
    addresses = [array.ctypes.data for array in gradients.arrays]

    def measure(shift: int) -> tuple[float, int]:
        found: tuple[float, int] = context.compute_quant_params_ptr_float32(
            addresses[shift], codes, dim
        )
        return found

    known = measure(0)

    def quantise(shift: int) -> None:
        """It finds its scale only where we too must."""
        scale = known if mode == piquant.RoundMode.NEAREST else measure(shift)
        context.quantize_ptr(addresses[shift], floats, packed, codes, dim, *scale, mode)

    def restore(_: int) -> None:
        context.dequantize_ptr(packed, codes, output, floats, dim, *known, piquant.ReduceOp.SET)

    seconds = median_seconds({**ours.steps, "quantise": quantise, "restore": restore})
    return [
        ours.bits(),
        f"{bits}, {mode.name.lower()}",
        f"{seconds['quantise'] / seconds['encode']:.2f}x",
        f"{seconds['restore'] / seconds['decode']:.2f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dim", type=int, default=11_200_000)
    parser.add_argument("--specs", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--isa", help="for encoding; it leaves pypiquant out")
    options = parser.parse_args()
    use_one_thread()
    gradients = Gradients(options.dim)

    print(f"pypiquant {piquant.__version__}.")
    print_head("SPEC | Bits | Encode, ms | Passes | Decode, ms | Passes | EControl passes | NumPy")
    for spec in options.specs:
        print_row(f"`{spec}`", beside_numpy(gradients, spec, options.isa))
    if options.isa:
        return
    print_head("SPEC | Bits | pypiquant's bits | Its encode | Its decode")
    for bits, spec, mode in QUANTISERS:
        print_row(f"`{spec}`", beside_piquant(gradients, bits, spec, mode))


if __name__ == "__main__":
    main()
