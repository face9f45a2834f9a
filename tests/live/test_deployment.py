"""The example app under `flwr run`, on a real SuperLink and SuperNodes on loopback."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from running import FASHION_MNIST

APP = Path(__file__).parents[2] / "examples" / "flower"
PROGRAMS = Path(sys.executable).parent
LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def wait_for(port, process):
    for _ in range(600):
        assert process.poll() is None
        with (
            contextlib.suppress(ConnectionRefusedError),
            socket.create_connection((LOOPBACK, port)),
        ):
            return
        time.sleep(0.1)
    raise TimeoutError(f"nothing listens on port {port}")


@pytest.fixture
def start(tmp_path):
    """Starts one of Flower's programs, and ends it and its children after the test."""
    started = []
    environment = os.environ | {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "FLWR_HOME": str(tmp_path),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
        "COLUMNS": "200",
    }

    def start(program, *arguments, **pipes):
        command = [PROGRAMS / program, *map(str, arguments)]
        started.append(subprocess.Popen(command, env=environment, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_example_trains_on_a_real_deployment(start, tmp_path):
    port = free_port()
    listening = "--insecure", "--host", LOOPBACK, "--port"
    link = start("flower-superlink", *listening, port)
    wait_for(port, link)
    for number, more in enumerate(["", f' econtrol-state-dir="{tmp_path / "state"}"']):
        start(
            *("flower-supernode", *listening, free_port(), "--superlink", f"{LOOPBACK}:{port}"),
            *("--node-config", f"partition-id={number} num-partitions=2{more}"),
        )
    (tmp_path / "config.toml").write_text(
        f'[superlink]\ndefault = "test"\n\n[superlink.test]\naddress = "{LOOPBACK}:{port}"\n'
        "insecure = true\n"
    )
    run = start(
        *(
            "flwr",
            "run",
            APP,
            "test",
            "--stream",
            "--run-config",
            f'rounds=2 data="{FASHION_MNIST}"',
        ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    log = run.communicate(timeout=400)[0]
    print(log)

    def metric(name):
        return [float(value) for value in re.findall(rf"'{name}': '?([-+.e\d]+)", log)][:4]

    assert log.count("Received 2 results and 0 failures") == 4
    assert metric("replies_dropped") == [0] * 4
    assert float(re.search(r"test accuracy: ([.\d]+)%", log)[1]) > 60
    assert metric("bytes_dense_up")[2] > 10 * metric("bytes_up")[2]
    assert metric("bytes_dense_down")[3] > 10 * metric("bytes_down")[3]
    assert len(list((tmp_path / "state").iterdir())) == 1
