"""A slow link between two network namespaces. Making them needs root."""

import contextlib
import os
import subprocess
from collections.abc import Iterator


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
