"""A slow link between two network namespaces. Making them needs root."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

# Page faults on memory that malloc gave back would add tens of milliseconds, at random.
KEEPS_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


@contextlib.contextmanager
def linked_namespaces() -> Iterator[list[str]]:
    names = [f"econtrol-{os.getpid()}-{rank}" for rank in range(2)]
    commands = [f"netns add {name}" for name in names]
    commands.append(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}")
    for rank, name in enumerate(names):
        commands += [
            f"-n {name} addr add 10.9.0.{rank + 1}/24 dev wire",
            f"-n {name} link set wire up",
            f"-n {name} link set lo up",
        ]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def limit_link(rate: str, namespace: str | None = None) -> None:
    """Of what leaves that namespace, or this one."""
    limit = ["rate", rate, "burst", "32kb", "latency", "400ms"]
    where = ["-n", namespace] if namespace else []
    subprocess.run(
        ["tc", *where, "qdisc", "replace", "dev", "wire", "root", "tbf", *limit], check=True
    )


def on_two_ranks(*flags: str, **environment: str) -> Any:
    """Runs this script again in each namespace, and returns the JSON that rank 0 prints."""
    environment |= {
        "MASTER_ADDR": "10.9.0.1",
        "MASTER_PORT": "29500",
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "wire",
        "TORCH_CPP_LOG_LEVEL": "ERROR",
    }
    with linked_namespaces() as names:
        ranks = [
            subprocess.Popen(
                ["ip", "netns", "exec", name, sys.executable, *sys.argv, *flags],
                stdout=subprocess.PIPE,
                env=os.environ | environment | {"RANK": str(rank), "OMP_NUM_THREADS": "1"},
            )
            for rank, name in enumerate(names)
        ]
        outputs = [rank.communicate()[0] for rank in ranks]
    return json.loads(outputs[0])
