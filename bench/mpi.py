"""An MLP of a million parameters on two ranks across a slow link, beside plain MPI_Allreduce.

It makes two network namespaces joined by a veth pair, so it must run as root.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from link import limit_link, linked_namespaces
from tables import print_row

BUILD = Path(__file__).resolve().parents[1] / "build"
TASK = "--model mlp:800,460 --batch 64 --split label:0.5 --threads 1 --log-every 20"
CONTENDERS = ["--method ec --compressor topk:3%,values=sign", "--method econtrol", "--method auto"]

# With Open MPI's own limits the link's directions take turns, and the peer takes 1.7 times as long.
EAGER = " ".join(
    f"--mca btl_tcp_{limit} 8388608"
    for limit in ["eager_limit", "rndv_eager_limit", "max_send_size"]
)

# It stands in for ssh. The second namespace gets a host name of its own, as another machine has.
AGENT = """#!/bin/sh
shift
exec ip netns exec {namespace} unshare --uts sh -c "hostname second; $*"
"""


class Point(NamedTuple):
    round: int
    seconds: float
    accuracy: float


class Link:
    def __init__(self, namespaces: list[str], folder: Path) -> None:
        self._namespaces, self._agent = namespaces, folder / "agent"
        self._agent.write_text(AGENT.format(namespace=namespaces[1]))
        self._agent.chmod(0o700)

    def counters(self) -> tuple[int, int]:
        """The bytes and packets that have crossed it, with all headers."""
        shown = [
            subprocess.check_output(["tc", "-n", name, "-s", "-j", "qdisc", "show", "dev", "wire"])
            for name in self._namespaces
        ]
        queues = [json.loads(each)[0] for each in shown]
        return sum(each["bytes"] for each in queues), sum(each["packets"] for each in queues)

    def run(self, program: str, flags: str, tuning: str = "") -> str:
        launch = (
            f"ip netns exec {self._namespaces[0]} mpirun --allow-run-as-root --bind-to none "
            f"--host 10.9.0.1,10.9.0.2 --mca plm_rsh_agent {self._agent} --mca pml ob1 "
            "--mca btl self,tcp --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire"
        )
        return subprocess.check_output(
            [*launch.split(), *tuning.split(), BUILD / program, "train", *flags.split()], text=True
        )


def dense_curve(link: Link, flags: str) -> list[Point]:
    rows = map(str.split, link.run("allreduce", f"{flags} --method sgd", EAGER).splitlines())
    return [Point(int(number), float(seconds), float(score)) for number, seconds, score in rows]


def our_curve(link: Link, flags: str, out: Path) -> list[Point]:
    link.run("econtrol", f"{flags} --out {out} --overwrite")
    with (out / "metrics.csv").open() as file:
        return [
            Point(int(row["round"]), float(row["seconds"]), float(row["test_accuracy"]))
            for row in csv.DictReader(file)
        ]


def compare_bytes(link: Link, flags: str) -> None:
    """The difference of two runs leaves out MPI's start and the scoring."""
    found = []
    for rounds in 100, 600:
        before = link.counters()
        reported = json.loads(link.run("econtrol", f"{flags} --rounds {rounds} --json"))
        after = link.counters()
        found.append([reported["bytes_network"], after[0] - before[0], after[1] - before[1]])
    reported, counted, packets = (long - short for short, long in zip(*found, strict=True))
    headers = 14 + 20 + 32  # Ethernet, IP, and TCP with timestamps
    print(
        f"\n500 rounds: {reported} bytes reported; the link counted {counted} in {packets} packets"
    )
    print(f"Without their headers, that is {(counted - headers * packets) / reported:.4f} of ours")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="Fashion-MNIST's folder")
    parser.add_argument("--rate", default="100mbit")
    parser.add_argument("--rounds", type=int, default=800)
    options = parser.parse_args()
    task = f"{options.data} {TASK}"
    with linked_namespaces() as namespaces, tempfile.TemporaryDirectory() as folder:
        for name in namespaces:
            limit_link(options.rate, name)
        link = Link(namespaces, Path(folder))
        dense = dense_curve(link, f"{task} --rounds {options.rounds}")
        target = dense[-1].accuracy
        slow = next(point for point in dense if point.accuracy >= target)
        print_row(f"To {target:.2%}", ["planned rounds", "round", "seconds", "times sooner"])
        print_row(
            "MPI_Allreduce", [str(options.rounds), str(slow.round), f"{slow.seconds:.1f}", "1"]
        )
        for contender in CONTENDERS:
            # One that ends short of the target is given a longer schedule.
            for rounds in (options.rounds * quarters // 4 for quarters in (4, 5, 6, 8)):
                curve = our_curve(link, f"{task} {contender} --rounds {rounds}", Path(folder))
                if quick := next((point for point in curve if point.accuracy >= target), None):
                    figures = [
                        rounds,
                        quick.round,
                        round(quick.seconds, 1),
                        round(slow.seconds / quick.seconds, 1),
                    ]
                    print_row(contender, [*map(str, figures)])
                    break
                print_row(contender, [str(rounds), f"ends at {curve[-1].accuracy:.2%}", "", ""])
        compare_bytes(link, f"{task} {CONTENDERS[0]}")


if __name__ == "__main__":
    main()
