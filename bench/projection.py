"""One rank's work in a sharded round of 64 sites, and what it projects to for 10^9 parameters."""

import statistics
import time
from collections.abc import Callable

import numpy as np

from econtrol import Client, Server, plan_exchange
from econtrol._settings import Options
from tables import print_row

SITES, PROJECTED, MEASURED = 64, 10**9, 125 * 10**6
SETTINGS = "ec", "topk:3%,values=sign"
ROUNDS = 6
random = np.random.default_rng(0)


def timed(work: Callable[..., list[bytes]], *arguments: object) -> tuple[float, list[bytes]]:
    start = time.perf_counter()
    messages = work(*arguments)
    return time.perf_counter() - start, messages


def relay_seconds(options: Options) -> float:
    """Of one slice at its full size."""
    dim = PROJECTED // SITES
    relay = Server(dim, SITES, *SETTINGS, **options)
    clients = [Client(dim, *SETTINGS, rank=i, error_outside=True) for i in range(SITES)]
    noise = random.standard_normal(2 * dim, np.float32)
    times = []
    for _ in range(ROUNDS):
        messages = [client.encode(noise[random.integers(dim) :][:dim]) for client in clients]
        times.append(timed(lambda sent: [relay.relay(sent)], messages)[0])
    return statistics.median(times[1:])


def own_work(options: Options) -> list[float]:
    """The seconds to encode and to receive all slices, and the bytes up and down."""
    sliced: list[Options] = [{**options, "slices": SITES, "slice": i} for i in range(SITES)]
    receiving: list[Options] = [{**each, "receiver": True} for each in sliced]
    clients = [Client(MEASURED, *SETTINGS, **each) for each in sliced]
    relays = [Server(MEASURED, 1, *SETTINGS, **each) for each in sliced]
    receivers = [Server(MEASURED, 1, *SETTINGS, **each) for each in receiving]
    model, noise = (
        np.zeros(MEASURED, np.float32),
        random.standard_normal(MEASURED + 999, np.float32),
    )

    def receive(relayed: list[bytes]) -> list[bytes]:
        for receiver, message in zip(receivers, relayed, strict=True):
            receiver.apply([message], model, -1)
        return relayed

    rows = []
    for shift in range(ROUNDS):
        gradient = noise[99 * shift :][:MEASURED]
        encoding, up = timed(lambda g: [client.encode(g) for client in clients], gradient)
        receiving_time, down = timed(
            receive, [relay.relay([each]) for relay, each in zip(relays, up, strict=True)]
        )
        rows.append([encoding, receiving_time, sum(map(len, up)), sum(map(len, down))])
    return [statistics.median(column) for column in zip(*rows[1:], strict=True)]


def main() -> None:
    plan = plan_exchange(PROJECTED, SITES, *SETTINGS, downlink="auto")
    options: Options = {"downlink": plan.downlink, "threads": 1}
    encoding, receiving, up, down = (each * PROJECTED / MEASURED for each in own_work(options))
    relaying = relay_seconds(options)
    print(f"{plan.slices} slices, {plan.downlink}: {up / 1e6:.1f} MB up, {down / 1e6:.1f} MB down")
    print(f"One core, s: encode {encoding:.2f}, relay {relaying:.2f}, receive {receiving:.2f}")
    remote = (SITES - 1) / SITES
    print_row("Projected seconds", ["sharded", "of which the link", "dense all-reduce"])
    for bits_per_second in 1e8, 1e9, 1e10:
        link = 8 * remote * (up + down) / bits_per_second
        figures = [
            encoding + relaying + receiving + link,
            link,
            8 * remote * 2 * 4 * PROJECTED / bits_per_second,
        ]
        print_row(f"{bits_per_second / 1e9:g} Gbit/s", [f"{each:.2f}" for each in figures])


if __name__ == "__main__":
    main()
