"""`econtrol zoo`, and the .npy files that it reads."""

import gzip
import io
from pathlib import Path

import numpy as np
import pytest

from definitions import Compressor
from running import refusal, report, run

GRADIENTS = np.random.default_rng(0).integers(1, 100, (3, 4, 5))


def test_the_table_has_all_definitions_with_their_constants():
    rows = report("zoo --dim 400")
    assert [row["definition"] for row in rows] == list(range(1, 18))
    topk, randk, sign = rows[2], rows[3], rows[16]
    assert (topk["B"], topk["b"], topk["delta"], topk["omega"]) == (1, 0.01, 0.01, None)
    assert (randk["B"], randk["omega"], randk["assumptions"]) == (100, 99, "12.4.6.89")
    assert (sign["B"], sign["poster"]["B"]) == (1, 4 - 2 / 400)
    ours, posters = " ".join(run("zoo --dim 400").stdout.split()).split("The poster's")
    assert "17 sign 0 1 0 0.0025 0 0.0025 - " in ours
    assert "17 sign 0 3.995 0 0.00125 0 " in posters
    assert "topk:1%" not in posters


def test_one_estimator_or_assumption():
    (sampling,) = report("zoo sampling:0.5 --terms 2")
    assert (sampling["b"], sampling["poster"]["b"]) == (0.75, 0.5)
    (mapped,) = report("zoo A6:M=2,sigma2=3,m=0.5,phi2=1")
    assert [mapped[key] for key in "ABCbc"] == [0, 9, 9, 0.25, 0.5]


def test_hard_vectors_come_near_the_constants():
    rows = report("zoo --check --dim 100")
    assert [row["holds"] for row in rows] == [True] * 14
    for row in rows:
        for name in filter(row["stated"].get, "BCbc"):
            assert row["measured"][name] == pytest.approx(row["stated"][name], rel=0.2)
    assert report("zoo --check topk:1% --dim 100") == rows[:1]


def test_the_users_gradients_give_the_worst_of_them():
    np.save("g.npy", GRADIENTS)
    (row,) = report("zoo topk:3 --check g.npy")
    flat = GRADIENTS.reshape(3, -1).astype(float)
    shares = [np.sum(Compressor("topk:3").top_k(v) ** 2) / (v @ v) for v in flat]
    assert (row["measured"]["b"], row["measured"]["B"]) == pytest.approx((min(shares), max(shares)))
    assert row["stated"]["b"] == 3 / 20


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    "contents",
    [
        *(
            saved(GRADIENTS.astype(kind))
            for kind in ("<f2", ">f4", "<f8", "u1", "i1", ">i2", "<u8")
        ),
        saved(-GRADIENTS.astype("f2")),
        saved(-GRADIENTS.astype("i2")),
        saved(np.asfortranarray(GRADIENTS)),
        saved(GRADIENTS, (2, 0)),
        saved(GRADIENTS, (3, 0)),
        saved(np.concatenate([GRADIENTS, 0 * GRADIENTS])),
        gzip.compress(saved(GRADIENTS), mtime=0),
    ],
    ids=range(14),
)
def test_any_way_of_saving_gives_the_same(contents):
    np.save("clean.npy", GRADIENTS.astype("f4"))
    Path("other").write_bytes(contents)
    assert report("zoo topk:1,block=3 --check other") == report(
        "zoo topk:1,block=3 --check clean.npy"
    )


def test_one_axis_is_one_gradient():
    np.save("g.npy", [3, 4])
    assert report("zoo topk:1 --check g.npy")[0]["measured"]["delta"] == 0.64


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"1,2,3\n", "not a .npy file"),
        (b"PK\3\4", "numpy.savez"),
        (saved(GRADIENTS)[:7], "truncated within its header"),
        (saved(GRADIENTS)[:-8], "promises 60 numbers, and it holds 59"),
        (saved(GRADIENTS).replace(b"shape", b"shope"), "damaged header"),
        (saved(GRADIENTS).replace(b"5), }" + b" " * 12, b"5000000000000), }"), "claims more than"),
        (saved(GRADIENTS * 1j), "no plain real numbers"),
        (saved(GRADIENTS.astype(object)), "no plain real numbers"),
        (saved(np.zeros((0, 3))), "holds no numbers"),
        (saved(np.zeros(3)), "nothing but zeros"),
        (saved(np.array([[1, 2], [1, np.nan]], "f2")), "row 2 holds nan"),
        (saved(np.array([1e36])), "topk:1%"),
        (saved(np.array([1e-38])), "underflows"),
    ],
    ids=range(13),
)
def test_a_bad_file_names_the_cause(contents, cause):
    Path("g.npy").write_bytes(contents)
    assert cause in refusal("zoo --check g.npy")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("zoo topk", "write it like"),
        ("zoo A9:b=1", "A1 to A8"),
        ("zoo A3", "as in A3:delta=0.1"),
        ("zoo A3:delta=2", "0 < delta <= 1"),
        ("zoo sampling:2", "at most 1"),
        ("zoo smoothing:1 --check", "measures compressors"),
        ("zoo --check missing.npy", "cannot open missing.npy"),
    ],
)
def test_a_wrong_word_names_the_cause(line, cause):
    assert cause in refusal(line)
