"""Bytes and accuracy from 8 to 1,024 simulated clients, and the memory of 10,000."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any

from tables import print_row

COMMAND = Path(__file__).resolve().parents[1] / "build" / "econtrol"
ROWS_IN_A_ROUND = 1024
TASK = "--model mlp:64 --split label:0.5 --rounds 600"
CODECS = [
    "--method ec --compressor topk:3%,values=sign --downlink topk:5%,values=q2",
    "--method econtrol --compressor topk:10% --downlink topk:25%,values=q2",
]


def train(flags: str) -> tuple[dict[str, Any], float]:
    """The summary, and the peak of memory in GB."""
    command = [str(COMMAND), "train", "--json", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        return json.load(process.stdout), os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9


def cells(flags: str, seeds: int) -> tuple[float, float]:
    """Bytes per client and round, and the accuracy in percent."""
    runs = [train(f"{flags} --seed {seed}")[0] for seed in range(seeds)]
    traffic = (runs[0]["bytes_up"] + runs[0]["bytes_down"]) / runs[0]["clients"] / runs[0]["rounds"]
    return traffic, 100 * statistics.mean(run["test_accuracy"] for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder in MNIST's layout")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    for codec in CODECS:
        print_row(codec, ["bytes", "accuracy", "bytes, exact downlink", "its accuracy"])
        for clients in 8, 64, 1024:
            batch = ROWS_IN_A_ROUND // clients
            flags = f"{options.data} {TASK} {codec} --clients {clients} --batch {batch}"
            both = cells(flags, options.seeds), cells(f"{flags} --downlink none", options.seeds)
            print_row(
                f"{clients} clients",
                [text for traffic, score in both for text in (f"{traffic:.0f}", f"{score:.2f}")],
            )
    print(f"10,000 clients take {train(f'{options.data} --clients 10000 --rounds 20')[1]:.2f} GB")


if __name__ == "__main__":
    main()
