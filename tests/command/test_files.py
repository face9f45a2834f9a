"""Files as people save them give the clean file's model, and bad ones a message with the cause."""

import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pytest

from running import idx_bytes, libsvm_text, make_data, refusal, run, train

QUICK = "--rounds 30"


def model_of(path, flags=""):
    return train(f"{path} {QUICK} {flags}")["model_hash"]


def each_line(change):
    return lambda data: b"".join(change(line) + b"\n" for line in data.splitlines())


SAVINGS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "two gz members": lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no last newline": bytes.rstrip,
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "comments": lambda data: b"# title\n" + data.replace(b"\n", b" # 1:2\n"),
    "padding": each_line(lambda line: b"  " + line + b" "),
    "qid": each_line(lambda line: line[:1] + b" qid:7" + line[1:]),
    "labels 1 and 2": each_line(lambda line: b"%d" % (int(line[:1]) + 1) + line[1:]),
    "labels -1.0 and +1": each_line(lambda line: (b"-1.0", b"+1")[int(line[:1])] + line[1:]),
    "reversed": each_line(lambda line: b" ".join([line[:1], *line.split()[:0:-1]])),
    "exponents": each_line(lambda line: b"e0 ".join(line.split())),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_libsvm_as_people_save_it(saving):
    make_data("clean", classes=2, density=0.1)
    Path("saved").write_bytes(SAVINGS[saving](Path("clean").read_bytes()))
    assert model_of("saved") == model_of("clean")


def test_indices_may_start_at_zero():
    features, labels = make_data("clean", classes=2, density=0.3)
    Path("saved").write_text(libsvm_text(features, labels, first_index=0))
    assert model_of("saved") == model_of("clean")
    assert "line 1: index 0 appears" in refusal("train clean --test saved")
    assert train(f"clean --test saved --first-index 0 {QUICK}")["features"] == 21


@pytest.mark.parametrize("density", [1, 0.3])
def test_a_test_file_may_be_wider_or_narrower(density):
    features, labels = make_data("data", classes=3, density=density)
    features[:, -2:] = 0
    Path("narrow").write_text(libsvm_text(features, labels))
    Path("wide").write_text(libsvm_text(np.column_stack([features, labels + 1]), labels))
    narrow, wide = (train(f"data --test {name} {QUICK}") for name in ("narrow", "wide"))
    assert narrow["test_loss"] == wide["test_loss"] != narrow["train_loss"]


def test_sparse_data_stays_sparse():
    """Stored densely, this would take 160 GB."""
    Path("data").write_text(
        "".join(f"{i % 2} {i % 2 + 1}:1 {i * 99 + 9}:1\n" for i in range(20000))
    )
    assert train("data --rounds 10 --clients 2")["train_accuracy"] == 1


def test_a_model_that_cannot_fit_in_memory_is_refused_at_once():
    Path("data").write_text("1 100000000:1\n0 1:1\n" * 50000)
    assert "need at least 80.3 TB of memory" in refusal("train data --clients 100000")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "data is empty"),
        (b"# nothing\n", "has no rows"),
        (b"1\n0\n", "has no features"),
        (b"1 1:1\n1 2:1\n", "every row of data has the label 1"),
        (b"1 1:1\r\n0 1:x\r\n", "line 2: '1:x' has no finite number"),
        (b"1 1:\n0 1:1\n", "line 1: '1:' has no finite number"),
        (b"1 1: 2\n", "'1:' has no finite number"),
        (b"1 1:nan\n", "'1:nan' has no finite"),
        (b"1 1:1e39\n", "'1:1e39' has no finite"),
        (b"1 1:0,5\n", "a point in numbers"),
        (b"1 1:1 2\n", "'2' is not index:value"),
        (b"1 -1:3\n", "'-1:3' is not index:value"),
        (b"1 3:1 2:1 3:2\n", "index 3 appears twice"),
        (b"1 99999999999999999999:1\n", "past the limit"),
        (b"My data\n1 1:1\n0 1:2\n", "line 1: 'My' is no finite number"),
        (b"1,2 1:1 2:1\n0 1:2 2:1\n", "line 1: '1,2' is no finite number"),
        (b"cat 1:1\n", "starts with its label"),
        (b"1 1:1\n1,2,3\n", "spaces between fields"),
        (b"\x1b[2J 1:1\n", "'?[2J'"),
        ("1 1:1\n".encode("utf-16"), "give --encoding"),
        (gzip.compress(b"1 1:1\n0 2:1\n" * 9999)[:-20], "cannot read data"),
        (bz2.compress(b"1 1:1\n0 2:1\n" * 9999)[:-20], "cannot read data"),
        (lzma.compress(b"1 1:1\n0 2:1\n" * 9999)[:-20], "cannot read data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(contents, cause):
    Path("data").write_bytes(contents)
    assert cause in refusal("train data")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("rows", [20, 3000])
def test_damage_to_a_compressed_file_never_passes_unseen(pack, rows):
    make_data("clean", classes=2, rows=rows)
    packed, expected = pack(Path("clean").read_bytes()), model_of("clean")
    for at in range(len(packed) - 1, 10, -len(packed) // 12):
        for damaged in (packed[:at], packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :]):
            Path("data").write_bytes(damaged)
            result = run(f"train data {QUICK}")
            assert result.returncode == 2 or expected in result.stdout


def test_files_that_do_not_fit_together():
    make_data("data", classes=2)
    make_data("quantities", classes=0)
    Path("other").write_text("1 1:1\n-1 1:1\n")
    assert "cannot open missing: No such file" in refusal("train missing")
    assert "cannot open missing" in refusal("train data --test missing")
    assert "other, row 2: the label -1 is none" in refusal("train data --test other")
    assert "--model linear" in refusal("train quantities --model logistic")
    assert "not in MNIST's layout" in refusal("train .")


RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(256, size=(60, 4, 5), dtype="u1")
LABELS = RANDOM.integers(3, size=60, dtype="u1")


def write_idx(folder, images=IMAGES, labels=LABELS, part="train", ending="", pack=bytes):
    Path(folder).mkdir(exist_ok=True)
    Path(f"{folder}/{part}-images-idx3-ubyte{ending}").write_bytes(pack(idx_bytes(images)))
    Path(f"{folder}/{part}-labels-idx1-ubyte{ending}").write_bytes(pack(idx_bytes(labels)))


def test_idx_pixels_are_scaled_and_other_types_are_not():
    write_idx("bytes")
    write_idx("packed", ending=".gz", pack=gzip.compress)
    write_idx("floats", IMAGES * np.float32(1 / 255), LABELS.astype("i4") - 1)
    paths = ("bytes", "bytes/train-images-idx3-ubyte", "packed", "floats")
    assert len({model_of(path, "--step 0.1") for path in paths}) == 1


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "f4", "f8"])
def test_idx_numbers_equal_libsvm_numbers(dtype):
    features = (IMAGES.reshape(60, -1) // 20).astype(dtype) - 6
    write_idx("folder", features)
    Path("text").write_text(libsvm_text(features, LABELS))
    assert model_of("folder") == model_of("text")


def test_a_folder_brings_its_test_set():
    write_idx("folder")
    assert "test_loss" not in train(f"folder {QUICK}")
    write_idx("folder", part="t10k")
    write_idx("folder", part="t10k", ending=".gz", pack=gzip.compress)
    summary = train(f"folder {QUICK}")
    assert summary["test_loss"] == pytest.approx(summary["train_loss"])
    write_idx("folder", part="more-train")
    assert "could be meant" in refusal("train folder")


def test_bad_idx_files_are_refused():
    write_idx("few", labels=LABELS[:-1])
    assert "59 labels for the 60 rows" in refusal("train few")
    write_idx("cut", pack=lambda data: data[:-1])
    assert "truncated: its header promises 1200 numbers, and it holds 1199" in refusal("train cut")
    write_idx("huge", pack=lambda data: data[:4] + b"\xff" * 12)
    assert "claims more than" in refusal("train huge")
    write_idx("nan", np.full((60, 2), np.nan))
    assert "row 1 holds nan" in refusal("train nan")
    write_idx("other")
    write_idx("other", IMAGES[:, :3], part="t10k")
    assert "has 15 features" in refusal("train other")
    Path("other/train-labels-idx1-ubyte").unlink()
    assert "has no labels" in refusal("train other")
