"""Times clients and servers through the package on varied gradients, beside passes and peers."""

import argparse
import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

import econtrol
import wide_peers
from tables import print_head, print_row
from timing import Prepared, Step, median_seconds, streaming_pass, use_one_thread
from wide_inputs import INPUTS, Input
from wide_peers import Peer

CLIENTS = 8
ROUNDS_TO_EVOLVE = 30


class Codec(NamedTuple):
    method: str
    compressor: str
    peers: Callable[[Input, econtrol.Client], list[Peer]]


CODECS = {
    "Top-K": Codec(
        "econtrol",
        "topk:1%",
        lambda given, ours: [
            wide_peers.econtrol_top_k(given, 0.01, ours.error(), ours.estimator())
        ],
    ),
    "signs": Codec(
        "ec",
        "topk:3%,values=sign",
        lambda given, ours: [wide_peers.ec_top_k_signs(given, 0.03, ours.error())],
    ),
    "natural": Codec(
        "diana",
        "natural",
        lambda given, ours: [wide_peers.diana_natural(given, ours.description.beta)],
    ),
    "flat default": Codec(
        "damped",
        "topk:30%,values=q4",
        lambda given, ours: [wide_peers.econtrol_top_k(given, 0.3, ours.error(), ours.estimator())],
    ),
    "default": Codec(
        "auto", "auto", lambda given, _: [wide_peers.power_sgd(given, rank) for rank in (4, 16)]
    ),
}


class Result(NamedTuple):
    seconds: float
    passes: float
    peers: list[float]  # their times over ours

    def cells(self) -> list[str]:
        peers = ", ".join(f"{ratio:.1f}x" for ratio in self.peers)
        return [f"{self.seconds * 1e3:.3g}", f"{self.passes:.1f}", peers]


def compare(ours: Step | Prepared, limit: Step, peers: list[Step]) -> Result:
    steps = {str(number): step for number, step in enumerate([ours, limit, *peers])}
    own, least, *theirs = median_seconds(steps).values()
    return Result(own, own / least, [seconds / own for seconds in theirs])


def parties(
    given: Input, codec: Codec, count: int, isa: str | None
) -> tuple[list[econtrol.Client], econtrol.Server]:
    """Only the first client and the server run on that instruction set."""
    settings: dict[str, Any] = {
        "method": codec.method,
        "compressor": codec.compressor,
        "threads": 1,
    }
    clients = [
        econtrol.Client(given.shapes, rank=rank, isa=None if rank else isa, **settings)
        for rank in range(count)
    ]
    return clients, econtrol.Server(given.shapes, count, isa=isa, **settings)


def time_server(
    given: Input, codec: Codec, count: int, isa: str | None, peers: list[Peer]
) -> Result:
    """The second round, again and again, into tensors of the gradient's type."""
    clients, server = parties(given, codec, count, isa)
    direction = [torch.zeros_like(tensor) for tensor in given.tensors[0]]
    server.aggregate([c.encode(given.tensors[i]) for i, c in enumerate(clients)], direction)
    messages = [client.encode(given.tensors[i - 1]) for i, client in enumerate(clients)]
    del clients
    limit = streaming_pass(
        sum(map(len, messages)),
        4 * server.description.dim * server.description.keeps_estimator,
        sum(tensor.nbytes for tensor in direction),
    )
    return compare(
        Prepared(
            partial(server.load_state, server.state()),
            lambda _: server.aggregate(messages, direction),
        ),
        limit,
        [lambda _, peer=peer: peer.aggregate(count) for peer in peers],  # type: ignore[misc]
    )


def time_codec(given: Input, codec: Codec, isa: str | None) -> dict[str, Result]:
    (client,), _ = parties(given, codec, 1, isa)
    room = np.empty(2 * client.message_bound, np.uint8)

    def encode(shift: int) -> int:
        return client.encode_into(given.tensors[shift % len(given.tensors)], room)

    sizes = [*map(encode, range(ROUNDS_TO_EVOLVE if "topk" in codec.compressor else 2))]
    described, peers = client.description, codec.peers(given, client)
    limit = streaming_pass(
        sum(tensor.nbytes for tensor in given.tensors[0]),
        4 * described.dim * (described.keeps_error + described.keeps_estimator),
        sizes[-1],
    )
    return {
        "encode": compare(encode, limit, [peer.encode for peer in peers]),
        "aggregate 1": time_server(given, codec, 1, isa, peers),
        f"aggregate {CLIENTS}": time_server(given, codec, CLIENTS, isa, peers),
    }


def time_saving(party: econtrol.Client | econtrol.Server, vectors: int) -> dict[str, Result]:
    """The peers go through a file in memory, and load into arrays that exist, as we do."""
    state, arrays = party.state(), np.ones((vectors, party.description.dim), np.float32)
    tensors = torch.from_numpy(arrays)
    by_numpy, by_torch = io.BytesIO(), io.BytesIO()
    np.save(by_numpy, arrays)
    torch.save(tensors, by_torch)
    limit = streaming_pass(len(state), 0, len(state))
    return {
        "save": compare(
            lambda _: party.state(),
            limit,
            [lambda _: np.save(io.BytesIO(), arrays), lambda _: torch.save(tensors, io.BytesIO())],
        ),
        "load": compare(
            lambda _: party.load_state(state),
            limit,
            [
                lambda _: np.copyto(arrays, np.load(io.BytesIO(by_numpy.getvalue()))),
                lambda _: tensors.copy_(torch.load(io.BytesIO(by_torch.getvalue()))),
            ],
        ),
    }


def report(title: str, results: dict[str, Result]) -> dict[str, Result]:
    print_row(title, [cell for result in results.values() for cell in result.cells()])
    return {f"{title} | {step}": result for step, result in results.items()}


def report_saving(name: str) -> dict[str, Result]:
    given = INPUTS[name]()
    results: dict[str, Result] = {}
    for codec in ("Top-K", "default"):
        (client,), server = parties(given, CODECS[codec], 1, None)
        for gradient in given.tensors[:2]:
            server.aggregate([client.encode(gradient)])
        keeps_h = client.description.keeps_estimator
        results |= report(f"{name} | {codec}, client", time_saving(client, 1 + keeps_h))
        if keeps_h:
            results |= report(f"{name} | {codec}, server", time_saving(server, 1))
    return results


def slower_sets() -> list[str]:
    fastest = econtrol.Client(1).description.isa
    return {"avx512": ["avx2", "scalar"], "scalar": []}.get(fastest, ["scalar"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="*", choices=INPUTS, default=[*INPUTS])
    parser.add_argument("--codecs", nargs="*", choices=CODECS, default=[*CODECS])
    parser.add_argument("--isas", nargs="*", default=slower_sets(), help="for the transformer")
    parser.add_argument("--saved", nargs="*", choices=INPUTS, default=["transformer", "small"])
    options = parser.parse_args()
    use_one_thread()

    results: dict[str, Result] = {}
    steps = ("Encode", "Aggregate 1", f"Aggregate {CLIENTS}")
    print_head(" | ".join(["Input | Codec", *(f"{s}, ms | Passes | Peer" for s in steps)]), 2)
    cases = [(name, None) for name in options.inputs]
    for name, isa in [*cases, *(("transformer", isa) for isa in options.isas)]:
        given, title = INPUTS[name](), f"{name}, {isa}" if isa else name
        for codec in options.codecs:
            # It is slow to set up, and arrays with shapes do not get it.
            if codec == "flat default" and title != "one tensor":
                continue
            results |= report(f"{title} | {codec}", time_codec(given, CODECS[codec], isa))
    print_head("Input | State | Save, ms | Passes | Peers | Load, ms | Passes | Peers", 2)
    for name in options.saved:
        results |= report_saving(name)

    print_head("Furthest from its peer | Codec | Step | ms | Passes | Peer", 3)
    for title in sorted(results, key=lambda title: min(results[title].peers))[:12]:
        print_row(title, results[title].cells())
    print_head("Furthest from a pass | Codec | Step | ms | Passes | Peer", 3)
    for title in sorted(results, key=lambda title: -results[title].passes)[:12]:
        print_row(title, results[title].cells())


if __name__ == "__main__":
    main()
