"""`econtrol compare`, against single runs of `econtrol train`."""

import csv
import itertools
import json
import os
import pty
import shlex
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from running import COMMAND, make_data, refusal, report, run, train

GRID = "data --rounds 60 --method ec,econtrol --step 0.01,0.1,1 --seed 0,1"


@pytest.fixture(autouse=True)
def _data():
    make_data("data", 2)


def compare(line):
    return report(f"compare {line} --format none")


def rows_of(name, folder="comparison"):
    with Path(folder, name).open(newline="") as file:
        return list(csv.DictReader(file))


def timeless(rows):
    return [row | {"seconds": None} for row in rows]


def test_each_run_is_that_of_train_and_the_best_is_picked_on_training_data():
    shared = "data --holdout 20% --rounds 60 --log-every 10 --l2 0.01"
    found = compare(f"{shared} --method ec,econtrol --step 0.01,1,20 --seed 0,1")["best"]
    listed = iter(rows_of("runs.csv"))
    for method, best in zip(["ec", "econtrol"], found, strict=True):
        means = {}
        for step in (0.01, 1, 20):
            pair = [next(listed), next(listed)]
            if any(row["status"] != "done" for row in pair):
                continue
            runs = [train(f"{shared} --method {method} --step {step} --seed {i}") for i in (0, 1)]
            keys = ["objective", "test_accuracy", "bytes_up"]
            values = [[each[key] for key in keys] for each in runs]
            np.testing.assert_allclose(
                [[float(row[key]) for key in keys] for row in pair], values, 1e-8
            )
            means[step] = np.mean(values, 0)
        assert best["step"] == min(means, key=lambda step: means[step][0])
        assert [best[key] for key in keys] == pytest.approx(means[best["step"]])


def test_the_score_and_the_target_follow_from_the_curves():
    (best,) = compare(
        "data --method ec --step 0.1 --seed 0,1 --rounds 200 --log-every 5 --target 0.4"
    )["best"]
    points = np.array(
        [[row[k] for k in ("rounds", "bytes_up", "objective")] for row in rows_of("curves.csv")],
        float,
    )
    rounds, sent, objective = points.reshape(2, -1, 3).mean(0).T
    assert (rounds[0], objective[0]) == pytest.approx((0, np.log(2)))
    assert best["score"] == pytest.approx(objective[rounds > 180].mean())
    first = np.argmax(objective <= 0.4)
    assert (best["rounds_to_target"], best["bytes_to_target"]) == (rounds[first], sent[first])
    assert best["score_low"] < best["score"] < best["score_high"]


def test_the_usual_steps_are_multiples_of_the_automatic_one():
    compare("data --method econtrol --rounds 20")
    steps = [float(row["step"]) for row in rows_of("runs.csv")]
    assert steps == pytest.approx(
        train("data --method econtrol --rounds 20")["step"] * np.array([0.1, 0.3, 1, 3, 10])
    )


def test_a_best_value_at_the_edge_gets_a_warning():
    line = "synthetic:least-squares,d=5,sigma=0 --method sgd --rounds 10 --step"
    assert compare(f"{line} 0.1,0.5,1")["warnings"] == []
    assert compare(f"{line} 0.1,0.01")["warnings"] == [
        "sgd: the best step, 0.1, is the largest tried; widen --step"
    ]
    assert "0.8, is the smallest" in compare(f"{line} 1,0.8")["warnings"][0]


def test_a_diverged_setting_stops_early_and_loses_its_other_seeds():
    line = "synthetic:least-squares,d=5 --method sgd --seed 0,1,2"
    assert compare(f"{line} --rounds 2000 --step 0.1,5")["best"][0]["step"] == 0.1
    runs = rows_of("runs.csv")
    assert [row["status"] for row in runs[3:]] == ["diverged", "dropped", "dropped"]
    assert int(runs[3]["rounds"]) < 20
    result = run(f"compare {line} --rounds 1000000000 --step 5")
    assert (result.returncode, "every setting diverged" in result.stderr) == (1, True)


def test_options_go_only_to_the_methods_that_take_them():
    found = compare(
        "data --rounds 9 --step 0.1 --method sgd,ec,econtrol,diana --eta 0.01,0.02 "
        "--compressor topk:5,values=q8,natural"
    )
    assert [(row["curve"], row["eta"], row["status"]) for row in rows_of("runs.csv")] == [
        ("sgd", "0", "done"),
        ("ec, topk:5,values=q8", "1", "done"),
        ("ec, natural", "1", "done"),
        *(
            (f"econtrol, {spec}", eta, "done")
            for spec, eta in itertools.product(["topk:5,values=q8", "natural"], ["0.01", "0.02"])
        ),
        ("diana, topk:5,values=q8", "", "refused"),
        ("diana, natural", "0", "done"),
    ]
    assert "left out: diana needs an unbiased compressor" in found["warnings"][-1]


def test_panels_tuning_and_sections():
    Path("grid.ini").write_text(
        "data = data\nrounds = 9\nstep = 0.1\nmodel = logistic, mlp:3,2\nclients = 2, 3\n"
        "[Plain]\nmethod = sgd\n[Ours]\nepochs = 1\nclients = 5\neta = 0.01, 0.1\n"
    )
    found = compare("--config grid.ini")["best"]
    curves = ["Plain, clients = 2", "Plain, clients = 3", "Ours"]
    assert [(row["panel"], row["curve"]) for row in found] == list(
        itertools.product(["logistic", "mlp:3,2"], curves)
    )
    assert [row["rounds"] for row in found[:3]] == [9, 9, 2]
    assert compare("--config comparison/config.ini")["best"] == found
    found = compare("--config grid.ini --tune model --panels eta --clients 2")["best"]
    assert [(row["panel"], row["curve"]) for row in found] == [
        ("", "Plain"),
        ("eta = 0.01", "Ours"),
        ("eta = 0.1", "Ours"),
    ]


def test_threads_change_nothing():
    compare(f"{GRID} --step 0.1,1e6 --threads 1 --out one")
    compare(f"{GRID} --step 0.1,1e6 --threads 5 --out five")
    assert timeless(rows_of("curves.csv", "one")) == timeless(rows_of("curves.csv", "five"))


def test_a_killed_grid_goes_on_where_it_stopped():
    line = f"{GRID} --rounds 3000 --threads 1"
    journal = Path("broken/journal.jsonl")
    with subprocess.Popen([COMMAND, "compare", *shlex.split(line), "--out", "broken"]) as process:
        while process.poll() is None and not (
            journal.exists() and journal.read_text().count("\n") > 3
        ):
            time.sleep(0.001)
        process.kill()
    journal.write_text("\n".join(journal.read_text().split("\n")[:4])[:-30])
    assert "10 of 12 runs to do" in run(f"compare {line} --out broken").stderr
    assert "0 of 12 runs to do" in run(f"compare {line} --out broken").stderr
    compare(f"{line} --out whole")
    for name in ("table.csv", "runs.csv", "curves.csv"):
        assert timeless(rows_of(name, "broken")) == timeless(rows_of(name, "whole"))


def test_a_wider_grid_reuses_runs_and_another_overwrites_nothing():
    compare(GRID)
    assert "comparison: 4 of 16" in run(f"compare {GRID} --step 0.01,0.1,1,3 --format none").stderr
    table = Path("comparison/table.csv").read_text()
    assert "4 runs that are not in this grid" in refusal(f"compare {GRID} --out comparison")
    make_data("data", 2, rows=299)
    assert "comparison-2: 12 of 12" in run(f"compare {GRID} --format none").stderr
    assert Path("comparison/table.csv").read_text() == table
    assert "holds other files" in refusal(f"compare {GRID} --out .")
    compare(f"{GRID} --out comparison --overwrite")
    assert compare(GRID)["out"] == "comparison"


def test_a_default_and_a_number_are_known_in_any_spelling():
    compare("data --rounds 9 --method ec --step 0.1")
    wider = "--step 1e-1 --clients 4,8 --l2 0.0,1 --split iid --format none"
    assert "comparison: 3 of 4" in run(f"compare data --rounds 9 --method ec {wider}").stderr


def test_sections_may_be_empty_or_long_and_share_a_panel():
    long = "Momentum #1, " * 5
    text = f"\ufeff[Plain]\r\n[{long}]\r\nmomentum = 0.9\r\nmodel = mlp:2\r\n"
    Path("grid.ini").write_bytes(text.encode())
    found = compare("data --rounds 9 --config grid.ini --tune none")["best"]
    assert [(row["panel"], row["curve"]) for row in found] == [("", "Plain"), ("", long)]
    Path("grid.ini").write_text("[A]\nl2 = 1\n[A]\n")
    assert "line 3: [A] comes twice" in refusal("compare data --config grid.ini")


NAMES = ["=1+2", "-x_1^2 {a} $b", 'a "b", `touch made` @c', "it's \\ <b> & \\n", "Größe 学習"]


def test_names_stay_text():
    Path("grid.ini").write_text("".join(f"[{name}]\nmethod = ec\n" for name in NAMES))
    title = shlex.quote("`touch made`\"; system 'touch made")
    flags = f"--rounds 9 --step 0.1 --x rounds --title {title} --out '<a b'"
    result = run(f"compare data --config grid.ini {flags}")
    assert (result.returncode, result.stderr.count("\n")) == (0, 1), result.stderr
    assert not list(Path().rglob("made"))
    texts = {
        "".join(node.itertext()).strip()
        for node in ElementTree.parse("<a b/rounds.svg").findall(".//{*}text")
    }
    assert {*NAMES, shlex.split(title)[0]} <= texts
    written = [row["curve"] for row in rows_of("table.csv", "<a b")]
    assert written == [f"'{name}" for name in NAMES[:2]] + NAMES[2:]


def test_plots_come_in_each_format_with_a_band():
    result = run(f"compare {GRID} --holdout 10%")
    assert "gnuplot" not in result.stderr
    for axis in ("bits", "rounds", "time"):
        assert Path(f"comparison/{axis}.png").read_bytes().startswith(b"\x89PNG")
        assert Path(f"comparison/{axis}.pdf").read_bytes().startswith(b"%PDF")
        picture = Path(f"comparison/{axis}.svg").read_text()
        assert "test accuracy (%)" in picture
        assert "'0.180000'" in picture
    compare(f"{GRID} --holdout 10% --seed 0,1,2")
    assert not list(Path("comparison").glob("bits.*"))


def test_without_gnuplot_the_tables_still_come(monkeypatch):
    monkeypatch.setenv("PATH", ".")
    result = run(f"compare {GRID}")
    assert (result.returncode, "gnuplot is not installed" in result.stderr) == (0, True)
    assert "econtrol" in result.stdout
    assert {path.suffix for path in Path("comparison").iterdir()} == {
        ".csv",
        ".ini",
        ".jsonl",
        ".gp",
    }


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    line = shlex.split(f"compare {GRID} --rounds 20000 --format none --json")
    with subprocess.Popen([COMMAND, *line], stdout=subprocess.PIPE, stderr=theirs) as process:
        assert len(json.load(process.stdout)["best"]) == 2
    assert b" of 12 runs\x1b[K" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--method ec,adam", "unknown method 'adam'"),
        ("--compressor topk:1%,tpok:1%", "unknown compressor"),
        ("--step 0.1,,1", "not ''"),
        ("--step 1,1.0", "lists '1.0' twice"),
        ("--by test_loss", "on the training data"),
        ("--y test_loss", "needs --test or --holdout"),
        ("--target 90%", "test_accuracy=90%"),
        ("--x seconds", "epochs or time"),
        ("--clients 301", "more than the 300 rows"),
        ("--method diana --compressor sign", "unbiased"),
        (
            f"--seed {','.join(map(str, range(400)))} --l2 {','.join(map(str, range(400)))}",
            "more than 100000 runs",
        ),
    ],
    ids=range(11),
)
def test_a_slip_names_the_cause(flags, cause):
    assert cause in refusal(f"compare data --rounds 5 {flags}")


def test_each_client_holds_out_its_share():
    """A tenth of each client's rows is one, or two."""
    Path("data").write_text("0 1:1\n" * 10 + "1 1:1\n" * 20)
    flags = "data --clients 2 --split label:1 --holdout 10% --holdout-from clients --batch full"
    for seed in range(5):
        done = train(f"{flags} --rounds 100 --method sgd --seed {seed}")
        assert (done["test_accuracy"], done["train_accuracy"]) == pytest.approx((2 / 3, 2 / 3))
