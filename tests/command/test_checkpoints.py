"""Runs that are killed, interrupted or short of disk, and go on."""

import contextlib
import csv
import functools
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from running import make_data, refusal, run, train, words

SLICED = "data --model mlp:300 --clients 6 --batch 8 --downlink topk:30% --compressor topk:20%"
LONG = f"{SLICED} --rounds 2500 --momentum 0.5 --participation 0.7"
CHECKPOINT = Path("run/checkpoint")


@pytest.fixture(autouse=True)
def _data(_in_an_empty_folder):
    make_data("data", 3, columns=40)


@contextlib.contextmanager
def running(flags, ranks=0):
    """Yields the process once it has read its data."""
    command = words(f"train {flags} --out run --resume", ranks)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr.readline().startswith(b"Training")
            yield process
            process.wait(60)
        finally:
            process.kill()


def ranks_of(launcher):
    lists = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def wait_for_a_checkpoint():
    deadline = time.monotonic() + 30
    while not CHECKPOINT.exists():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def interrupt(flags, how=signal.SIGTERM, ranks=0):
    with running(f"{flags} --checkpoint-every 0", ranks) as process:
        wait_for_a_checkpoint()
        os.kill(ranks_of(process)[-1] if ranks else process.pid, how)
        said = process.stderr.read().decode()
    assert process.returncode == 1
    assert "add --resume" in said


def result_of(flags, folder, ranks=0):
    summary = train(f"{flags} --out {folder} --resume", ranks)
    with Path(folder, "metrics.csv").open() as file:
        log = [(row["round"], row["bytes_up"], row["bytes_down"]) for row in csv.DictReader(file)]
    return summary["model_hash"], summary["bytes_dense"], summary["restarts"], log


@functools.cache
def unbroken_long_run():
    return result_of(LONG, "unbroken")


def test_fifty_kills_change_nothing():
    """Of the process or of one rank, with other numbers of ranks and threads each time."""
    expected = unbroken_long_run()
    chance = random.Random(0)
    kills, checkpoints = 0, set()
    while kills < 50:
        ranks = chance.choice([0, 0, 0, 2, 3])
        flags = f"{LONG} --threads {chance.randint(1, 3)} --checkpoint-every 0.002"
        with running(flags, ranks) as process:
            time.sleep(chance.uniform(0, 0.05))
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(chance.choice(ranks_of(process)) if ranks else process.pid, signal.SIGKILL)
        if process.returncode == 0:
            assert result_of(LONG, "run") == expected
            shutil.rmtree("run")
            continue
        assert process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
        kills += 1
        checkpoints |= {CHECKPOINT.read_bytes()[-8:]} if CHECKPOINT.exists() else set()
    assert len(checkpoints) > 10
    assert result_of(LONG, "run", 2) == expected
    assert len(list(Path("run").iterdir())) == 4


@pytest.mark.parametrize(
    "flags",
    [
        "data --method choco --topology ring --momentum 0.5",
        "data --optimizer adamw",
        "data --optimizer adamw --compress update",
        "data --method neolithic --compressor randk:30% --iterate random",
        "data --method ec-ideal --l2 0.1 --iterate weighted",
        "data --method ef21-sgd2m --estimator round-distributed:0.5",
        "data --method ec-approximate --participation 0.5",
        "synthetic:least-squares --eta 0.23",
    ],
)
def test_every_kind_of_state_is_saved(flags):
    flags += " --rounds 3000"
    interrupt(flags, signal.SIGINT)
    assert result_of(flags, "run") == result_of(flags, "unbroken")


def test_a_signal_to_one_rank_saves_all():
    interrupt(LONG, ranks=3)
    assert result_of(LONG, "run") == unbroken_long_run()


def test_a_full_disk_leaves_the_last_checkpoint():
    interrupt(LONG)
    before = CHECKPOINT.read_bytes()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, len(before) // 2))

    flags = f"train {LONG} --out run --resume --checkpoint-every 0"
    assert "cannot save run/checkpoint" in refusal(flags, 1, preexec_fn=little_room)
    assert [each.read_bytes() for each in Path("run").iterdir()] == [before]


def test_a_damaged_checkpoint_is_refused_and_left():
    interrupt(LONG)
    whole = CHECKPOINT.read_bytes()
    flipped = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
    for damaged in b"", whole[:7], whole[:-1], whole + b"\0", flipped:
        CHECKPOINT.write_bytes(damaged)
        assert "truncated or damaged" in refusal(f"train {LONG} --out run --resume")
        assert CHECKPOINT.read_bytes() == damaged
    assert "truncated or damaged" in refusal(f"train {LONG} --out run --resume", ranks=2)
    CHECKPOINT.write_bytes(whole[:4] + b"\2" + whole[5:])
    assert "version 2" in refusal(f"train {LONG} --out run --resume")


def test_only_the_same_run_goes_on():
    interrupt(LONG)
    before = CHECKPOINT.read_bytes()
    again = f"train {LONG} --out run --resume"
    assert "--momentum is 0.5 there, and 0.6 here" in refusal(f"{again} --momentum 0.6")
    assert "--l2 is the default there" in refusal(f"{again} --l2 0.1")
    assert "give --resume" in refusal(f"train {LONG} --out run")
    shutil.move("data", "moved")
    make_data("data", 3, columns=40, rows=301)
    assert "the data is" in refusal(again)
    assert CHECKPOINT.read_bytes() == before
    spelled = again.replace("data", "moved") + " --momentum 50% --seed 0 --method auto"
    spelled += " --schedule taper --log-every 7"
    assert "Going on after round" in run(spelled).stderr


def test_a_finished_run_is_neither_repeated_nor_replaced():
    flags = f"{SLICED} --rounds 20 --out run"
    first = train(flags)
    assert CHECKPOINT.stat().st_size < 4 * first["parameters"] + 4000
    assert train(f"{flags} --resume") == first
    assert "--overwrite" in refusal(f"train {flags}")
    CHECKPOINT.unlink()
    assert "already holds" in refusal(f"train {flags} --resume")


def test_two_runs_cannot_share_a_folder():
    flags = f"{SLICED} --rounds 999999"
    with running(f"{flags} --checkpoint-every 0.01") as process:
        wait_for_a_checkpoint()
        assert "another run is using" in refusal(f"train {flags} --out run --resume")
        process.kill()


def test_a_folder_never_mixes_two_runs():
    train(f"{SLICED} --rounds 20 --out run")
    CHECKPOINT.unlink()
    interrupt(f"{LONG} --overwrite")
    assert [*Path("run").iterdir()] == [CHECKPOINT]
    assert result_of(f"{LONG} --overwrite", "run") == unbroken_long_run()
