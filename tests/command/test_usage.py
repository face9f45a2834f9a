"""Flags, reports, saved runs and exit codes."""

import json
import os
import pty
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest

from running import COMMAND, make_data, refusal, run, train


@pytest.fixture(autouse=True)
def _data(_in_an_empty_folder):
    make_data("data", classes=3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "unknown command 'trian'"),
        ("train", "name the data"),
        ("train data more", "unexpected argument 'more'"),
        ("train data --stepp 1", "unknown option '--stepp'"),
        ("train data -x", "unknown option '-x'"),
        ("train data --step", "--step needs a value"),
        ("train data --json=1", "--json takes no value"),
        ("train data --step 0", "--step takes auto, theory or a positive number, not '0'"),
        ("train data --step nan", "not 'nan'"),
        ("train data --clients -1", "--clients takes a whole number"),
        ("train data --clients 301", "more than the 300 rows"),
        ("train data --batch 1.5", "--batch takes"),
        ("train data --eta 2", "--eta takes a number from 0 to 1"),
        ("train data --epochs 1 --rounds 1", "--epochs or --rounds, not both"),
        ("train data --test data --holdout 10%", "--test or --holdout, not both"),
        ("train data --holdout 10", "such as 10%"),
        ("train data --holdout 99.99%", "leaves none"),
        ("train data --model mlp", "mlp:64"),
        ("train data --model mlp:64,", "not 'mlp:64,'"),
        ("train data --model linear --task classification", "contradicts --model"),
        ("train data --split label:2", "--split takes"),
        ("train data --weighting size", "rows or equal"),
        ("train missing --method adam", "unknown method 'adam'; choose from auto, sgd"),
        ("train data --compressor topk:0.1", "write it like topk:1%"),
        ("train data --method sgd --compressor topk:1%", "does not compress"),
        ("train data --config missing", "cannot read missing"),
        ("train data --out data", "cannot write to the folder data"),
        ("train synthetic:cubic", "unknown synthetic problem"),
        ("train synthetic:least-squares,n=5", "not 'n=5'"),
        ("train synthetic:least-squares --epochs 1", "give --rounds"),
        ("bench --dim 0", "--dim takes"),
        ("bench --isa mmx", "no instruction set 'mmx'"),
    ],
)
def test_a_wrong_flag_names_the_cause(line, cause):
    assert cause in refusal(line)


def test_help_lists_flags_methods_and_compressors():
    result = run("train --help")
    assert result.returncode == 0
    assert all(word in result.stdout for word in ("--split", "ef21", "topk"))
    assert "bench" in run("--help").stdout
    assert run("").returncode == 2


@pytest.mark.parametrize("model", ["logistic", "mlp:500"])
def test_the_seed_changes_the_model_and_threads_do_not(model):
    flags = f"data --model {model} --clients 5 --split dirichlet:0.5 --rounds 40"
    runs = [train(f"{flags} --threads {threads}") for threads in (1, 2, 3, 16)]
    assert len({(each["model_hash"], each["train_loss"], each["grad_norm"]) for each in runs}) == 1
    assert train(f"{flags} --seed 1")["model_hash"] != runs[0]["model_hash"]


def test_bytes_are_those_of_the_messages():
    """63 parameters. Each message has 48 bytes around its payload, and h goes by in 1000 rounds."""
    flags = "data --clients 3 --rounds 1000"
    dense = train(f"{flags} --method sgd")
    assert dense["bytes_dense"] == dense["bytes_down"] == 3 * 1000 * 63 * 4
    assert dense["bytes_up"] == 3 * 1000 * (48 + 63 * 4)
    values, lows, highs = 7 * 4, 3, 2
    payloads = 63 * 4 + 999 * (values + lows + highs)
    assert train(f"{flags} --method econtrol")["bytes_up"] == 3 * (1000 * 48 + payloads + 63 * 4)


@pytest.mark.parametrize("split", ["iid", "label:0.5", "label:1", "dirichlet:1e-6"])
@pytest.mark.parametrize("clients", [1, 2, 11, 300])
def test_every_split_keeps_every_row(split, clients):
    flags = "data --method sgd --batch full --rounds 3 --step 0.5"
    pooled = train(f"{flags} --clients 1")["train_loss"]
    assert train(f"{flags} --clients {clients} --split {split}")["train_loss"] == pytest.approx(
        pooled, rel=1e-5
    )


def test_held_out_rows_are_not_trained_on():
    Path("noise").write_text("".join(f"{row % 2} {row + 1}:1\n" for row in range(400)))
    summary = train("noise --holdout 25%")
    assert summary["train_accuracy"] == 1
    assert summary["test_accuracy"] < 0.65


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("data --model linear --step 10", "Lower --step"),
        ("data --model mlp:9 --step 1e30", "Lower --step"),
        ("data --split label:1 --step 1e4 --compressor topk:1", "Lower --step"),
        ("synthetic:least-squares --method econtrol --step 1", "Lower --step"),
        ("synthetic:least-squares --method econtrol --eta 1", "Lower --eta"),
    ],
)
def test_a_run_that_diverges_stops_and_says_what_to_change(flags, advice):
    message = refusal(f"train {flags} --rounds 100000 --out run", code=1)
    assert "diverged" in message
    assert advice in message
    assert list(Path("run").iterdir()) == []


def test_the_automatic_step_recovers_from_a_bad_guess():
    """An eta above delta narrows the stable range, which the first guess does not allow for."""
    summary = train("synthetic:least-squares --method econtrol --eta 0.23")
    assert summary["restarts"] > 0
    assert summary["suboptimality"] < 0.1
    lucky = train(f"synthetic:least-squares --method econtrol --eta 0.23 --step {summary['step']}")
    assert summary["bytes_dense"] == lucky["bytes_dense"]
    assert summary["bytes_up"] > lucky["bytes_up"]


@pytest.mark.parametrize("rows", [300, 5000])
def test_a_freak_row_does_not_stall_the_automatic_step(rows):
    make_data("clean", classes=2, rows=rows)
    Path("freak").write_text(Path("clean").read_text() + "1 1:9999\n")
    assert train("freak")["train_accuracy"] > 0.9


def test_narrow_values_in_blocks_do_not_shorten_the_automatic_step():
    steps = [train(f"data --compressor topk:9{more}")["step"] for more in ("", ",values=sign")]
    steps.append(train("data --compressor topk:1,values=sign,block=7")["step"])
    assert len(set(steps)) == 1


def test_a_strong_penalty_leaves_the_mean():
    _, labels = make_data("data", classes=0)
    assert train("data --l2 1000")["objective"] <= labels.var() / 2


def test_a_run_that_learns_nothing_says_so():
    Path("far").write_text("".join(f"{row % 2} 1:{1e5 + row % 2}\n" for row in range(99)))
    assert "learned next to nothing" in run("train far --no-intercept").stderr
    assert train("far")["train_accuracy"] == 1
    assert "Warning" not in run("train data").stderr


def test_the_summary_gives_accuracy_and_bytes():
    result = run("train data --test data --model mlp:64 --rounds 200")
    assert "mlp:64 on 300 rows, 20 features, 3 classes" in result.stderr
    assert "\r" not in result.stderr
    assert all(word in result.stdout for word in ("Test       accuracy", "fewer bytes", "% saved"))


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [COMMAND, "train", "data", "--rounds", "1000000000"]
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        try:
            while b"\r " not in shown and select.select([ours], [], [], 20)[0]:
                shown += os.read(ours, 999)
        finally:
            process.kill()
            os.close(ours)
    assert b"\r  0% [" in shown


def test_a_saved_run_can_be_repeated_from_anywhere(monkeypatch):
    first = train("data --model mlp:8 --holdout 10% --seed 5 --rounds 95 --out runs/first")
    log = np.genfromtxt("runs/first/metrics.csv", delimiter=",", names=True)
    assert list(log["round"]) == [*range(5, 96, 5)]
    assert log["test_loss"][-1] == pytest.approx(first["test_loss"])
    assert log["bytes_up"][-1] == first["bytes_up"]
    monkeypatch.chdir("runs")
    assert train("--config first/config.ini")["model_hash"] == first["model_hash"]
    assert train("--config first/config.ini --epochs 1")["rounds"] == 3


def test_a_saved_run_is_not_overwritten_unasked():
    train("data --rounds 5 --out run")
    saved = Path("run/model.safetensors").read_bytes()
    assert "--overwrite" in refusal("train data --out run")
    refusal("train data --model linear --step 99 --out run --overwrite", code=1)
    assert Path("run/model.safetensors").read_bytes() == saved
    train("data --rounds 6 --out run --overwrite")
    assert Path("run/model.safetensors").read_bytes() != saved


def test_a_path_cannot_add_settings_to_the_config():
    Path("data").rename("a\nseed = 9")
    train("'a\nseed = 9' --rounds 5 --out run")
    assert "seed" not in Path("run/config.ini").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 1\nspeed = 2\n", "line 2: 'speed' is not a setting"),
        ("seed = 1\nseed = 2\n", "line 2: 'seed' is set twice"),
        ("seed\n", "line 1: expected 'name = value'"),
        ("oops\nspeed = 2\n", "line 1: expected 'name = value'"),
        ("json = yes\n", "takes true or false"),
    ],
)
def test_a_bad_config_names_the_line(text, cause):
    Path("config.ini").write_text(text)
    assert cause in refusal("train data --config config.ini")


def test_a_config_as_people_write_it():
    text = "\ufeff# mine\r\n[run]\r\n  data = data\r\n  seed: 3  # lucky\r\nrounds=9 ; few"
    Path("config.ini").write_text(text, encoding="utf-8")
    assert (
        train("--config config.ini")["model_hash"]
        == train("data --seed 3 --rounds 9")["model_hash"]
    )


def test_bench_reports_real_sizes_and_the_break_even_speed():
    (row,) = json.loads(run("bench --dim 20000 --compressor topk:1% --method ec --json").stdout)
    assert 200 * 4 + 48 < row["message_bytes"] < 200 * 5.2 + 48
    saved_bits = 8 * (20000 * 4 - row["message_bytes"])
    seconds = row["encode"] + row["aggregate"]
    assert row["pays_below_bits_per_second"] == pytest.approx(saved_bits / seconds)
    assert run("bench --dim 100 --method ec").stdout.count("ec with topk:") == 3
    assert "ec with lowrank:" in run("bench --dim 60000").stdout
