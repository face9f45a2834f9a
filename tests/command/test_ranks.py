"""Under mpirun, with a downlink, and with some of the clients."""

import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from running import COMMAND, FASHION_MNIST, MPIRUN, libsvm_text, make_data, refusal, train

WIDE = "data --model mlp:900 --clients 9 --rounds 25 --holdout 10% --split label:0.5"
SAME = ["model_hash", "bytes_up", "bytes_down", "bytes_dense", "step", "restarts", "test_accuracy"]


def assert_same_run(one, other):
    assert [one.get(key) for key in SAME] == [other.get(key) for key in SAME]
    for key in "train_loss", "grad_norm", "test_loss":
        assert one.get(key, 0) == pytest.approx(other.get(key, 0), rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "exchange"),
    [
        (WIDE, "gathered"),
        (f"{WIDE} --optimizer adamw --compress update --downlink lowrank:9%", "gathered"),
        (
            f"{WIDE} --method econtrol --downlink topk:30%,values=q4 "
            "--momentum 0.5 --participation 0.4",
            "sharded",
        ),
    ],
)
def test_threads_and_any_number_of_ranks_give_one_model(flags, exchange):
    make_data("data", 3, columns=40)
    alone = train(f"{flags} --threads 1")
    assert_same_run(train(f"{flags} --threads 3"), alone)
    for ranks in 2, 3, 8:
        found = train(f"{flags} --threads {5 % ranks}", ranks)
        assert_same_run(found, alone)
    assert (found["ranks"], found["exchange"]) == (8, exchange)


@pytest.mark.parametrize(
    "flags",
    [
        "data --model mlp:2000 --method sgd",
        "data --method neolithic --compressor randk:20% --iterate mean",
        "data --l2 0.1 --step theory --rounds 500",
        "data --method ec-ideal --l2 0.1",
        "data --estimator sampling:0.1,0.5 --test data",
        "synthetic:least-squares --eta 0.23 --rounds 2000",
    ],
)
def test_so_does_every_kind_of_run(flags):
    make_data("data", 3, density=0.3)
    flags = f"--clients 5 --rounds 30 {flags}"
    assert_same_run(train(flags, 3), train(flags))


def write_sites(features, labels, bounds, first_index=1):
    for site, rows in enumerate(np.split(np.arange(len(labels)), bounds)):
        Path(f"site-{site}").write_text(libsvm_text(features[rows], labels[rows], first_index))


@pytest.mark.parametrize("classes", [0, 3])
def test_sites_agree_on_what_none_of_them_has_whole(classes):
    """Only one has the index 0, only another the last feature, and each its own labels."""
    features, labels = make_data("unused", classes, density=0.4)
    order = np.argsort(labels)
    features, labels = features[order], labels[order]
    features[100:, 0] = features[:200, -1] = 0
    write_sites(features, labels, [100, 200], first_index=0)
    Path("all").write_text(libsvm_text(features, labels, 0))
    flags = "--test all --batch full --l2 0.05 --method sgd --rounds 1500"
    pooled, sites = train(f"all {flags}"), train(f"site-{{rank}} {flags}", 3)
    assert sites["parameters"] == pooled["parameters"]
    for key in "objective", "test_loss":
        assert sites[key] == pytest.approx(pooled[key], rel=1e-3)

    flags = "site-{rank} --model mlp:8 --holdout 20% --rounds 50"
    assert_same_run(train(flags, 3), train(flags))
    assert_same_run(train(f"{flags} --clients 3", 2), train(flags))


def test_an_error_on_one_rank_ends_all_with_its_message():
    write_sites(*make_data("unused", 2), [100, 200])
    Path("site-2").write_text("1 1:1\n0 2:x\n")
    start = time.monotonic()
    assert "rank 2: site-2, line 2" in refusal("train site-{rank}", ranks=3)
    assert time.monotonic() - start < 20
    Path("site-2").write_text("1 1:1e38 2:1e38\n")
    assert "gradient is already too large" in refusal("train site-{rank} --step 1", 1, ranks=3)


def test_what_ranks_cannot_do_is_refused():
    make_data("data", 2)
    assert "2 clients for 3 ranks" in refusal("train data --clients 2", ranks=3)
    assert "only on threads" in refusal("train data --method choco", ranks=2)
    assert "only econtrol train" in refusal("zoo", ranks=2)
    shutil.copy("data", "site-0")
    assert "nothing to --split" in refusal("train site-{rank} --split iid")
    assert "one file" in refusal("train site-{rank} --step theory")


@pytest.mark.parametrize(
    ("other", "words"), [("data --seed 1", "--seed is"), ("edited", "the data")]
)
def test_ranks_that_were_told_differently_say_so(other, words):
    make_data("data", 2)
    Path("edited").write_text(Path("data").read_text().replace(":1 ", ":2 ", 1))
    both = [
        *MPIRUN,
        "1",
        COMMAND,
        "train",
        "data",
        ":",
        "-n",
        "1",
        COMMAND,
        "train",
        *other.split(),
    ]
    result = subprocess.run(both, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert words in result.stderr


def test_mpi_is_loaded_only_under_a_launcher():
    make_data("data", 2)
    assert b"libmpi" not in subprocess.run(["ldd", COMMAND], capture_output=True, check=True).stdout
    alone = shutil.copy(COMMAND, ".")
    subprocess.run([alone, "train", "data", "--rounds", "1"], capture_output=True, check=True)
    result = subprocess.run([*MPIRUN, "2", alone, "train", "data"], capture_output=True, text=True)
    assert "built without MPI" in result.stderr


def test_a_ranks_traffic_stays_flat_as_ranks_are_added():
    make_data("data", 3, columns=40)
    flags = "data --model mlp:3000 --rounds 10 --method ec --compressor topk:5%"

    def per_rank(more, ranks):
        return train(f"{flags} {more}", ranks)["bytes_network"] / ranks

    assert per_rank("", 8) > 2.3 * per_rank("", 4)
    assert per_rank("--downlink topk:5%", 8) < 1.2 * per_rank("--downlink topk:5%", 4)


def test_only_auto_takes_a_downlink_unasked_and_only_for_many():
    flags = f"{FASHION_MNIST} --rounds 100"
    assert train(f"{flags} --clients 16")["downlink"] == "none"
    exact = train(f"{flags} --clients 64 --method ec --compressor lowrank:448")
    assert exact["downlink"] == "none"
    relayed = train(f"{flags} --clients 64")
    assert relayed["bytes_down"] < exact["bytes_down"] / 8
    assert relayed["test_accuracy"] > exact["test_accuracy"] - 0.005


def test_the_downlinks_error_is_fed_back():
    flags = "synthetic:least-squares,d=50,zeta=10,sigma=0 --rounds 4000 --step 0.02"
    assert train(f"{flags} --downlink topk:10%,values=sign")["suboptimality"] < 1e-6


@pytest.mark.parametrize("method", ["econtrol", "ef21", "diana"])
def test_with_some_clients_an_estimator_still_finds_the_optimum(method):
    flags = (
        "synthetic:least-squares,d=50,zeta=10,sigma=0 --clients 20 --rounds 4000 --downlink none"
    )
    some = train(f"{flags} --method {method} --participation 25%")
    assert some["suboptimality"] < 1e-6
    assert some["bytes_dense"] == pytest.approx(4000 * 5 * 50 * 4, rel=0.001)
    assert train(f"{flags} --method sgd --participation 25% --step 0.1")["suboptimality"] > 1e-3


def test_an_epoch_is_as_many_rows_whoever_takes_part():
    make_data("data", 2, rows=320)
    flags = "data --clients 10 --batch 4 --epochs 2 --method sgd"
    every, some = train(flags), train(f"{flags} --participation 0.2")
    assert (some["rounds"], some["bytes_dense"]) == (5 * every["rounds"], every["bytes_dense"])


def test_no_site_is_left_out_in_silence():
    write_sites(*make_data("unused", 2), [100, 200])
    Path("site-3").write_text("1\n0\n")
    assert train("site-{rank} --rounds 5", 2)["clients"] == 4
    Path("site-2").unlink()
    assert "cannot open site-2" in refusal("train site-{rank}")


def test_the_automatic_step_allows_for_the_downlink_and_spares_sampled_clients():
    flags = f"{FASHION_MNIST} --rounds 500 --clients 500"
    sampled = train(f"{flags} --participation 0.02")
    dense = train(f"{flags} --participation 0.02 --method sgd")
    assert sampled["step"] > dense["step"] / 2
    blind = train("synthetic:least-squares --downlink randk:3% --method sgd")
    assert blind["restarts"] == 0
