"""The claims of the EControl paper that hold, on shorter runs of the files in experiments/."""

from pathlib import Path

import numpy as np
import pytest

from running import make_data, report, train

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def best(name, flags="--seed 0 --rounds 5000 --step 0.001"):
    found = report(f"compare --config '{EXPERIMENTS / name}.ini' {flags} --format none")["best"]
    return {(row["panel"], row["curve"]): row for row in found}


def floors(name, *flags):
    return [row["score"] for row in best(name, *flags).values()]


def test_compressed_sgd_stalls():
    compressed, ec, econtrol = floors(
        "econtrol-1", "--seed 0 --rounds 5000 --step 1e-3,1e-2 --eta 0.1"
    )
    assert compressed > 1000 * ec > 1000 * econtrol


def test_the_floor_falls_about_as_one_over_the_clients():
    found = floors("econtrol-2", "--seed 0 --rounds 4000 --clients 4,8,16")
    assert np.divide(found[:-1], found[1:]) == pytest.approx([1.85, 1.85], abs=0.25)


def test_econtrols_floor_ignores_zeta_and_that_of_ec_grows():
    found = floors("econtrol-3", "--seed 0 --rounds 5000 --step 1e-3 --eta 0.1")
    sgd, ec, econtrol = np.reshape(found, (3, 3)).T
    assert econtrol == pytest.approx(econtrol[[0, 0, 0]], rel=0.1)
    assert np.all(econtrol < 1.3 * sgd)
    assert ec[2] > 30 * ec[1] > 45 * ec[0]


def test_eta_1_diverges_where_eta_delta_converges():
    found = best("econtrol-6", "")
    for start in ("start = zero", "start = gradient"):
        assert found[start, "eta = 1"]["status"] == "diverged"
        assert found[start, "eta = 0.5"]["grad_norm"] < 0.01
        assert found[start, "eta = 0.333333"]["grad_norm"] < 0.01


def rounds_that_eta_1_lasts_in_float64(x, most=30000):
    c = np.array([[1.0, 1, 5], [1, 5, 1]])
    e, h = 0 * c, c + x
    for done in range(most):
        e += c + x - h
        largest = [0, 1], np.abs(e).argmax(1)
        h[largest] += e[largest]
        e[largest] = 0
        x = x - 7.3657e-5 * h.mean(0)
        if np.abs(x).max() > 100:
            return done
    return most


def test_eta_1_from_the_gradient_holds_only_without_a_disturbance():
    assert rounds_that_eta_1_lasts_in_float64(np.zeros(3)) == 30000
    starts = np.random.default_rng(0).standard_normal((20, 3))
    assert sum(rounds_that_eta_1_lasts_in_float64(start, 300) < 300 for start in starts) == 14


def test_a_falling_eta_approaches_ef21():
    *falling, ef21 = floors("econtrol-7", "--seed 0,1 --rounds 2000 --eta 0.1,0.01,0.00001")
    assert 3 * falling[0] < 1.5 * falling[1] < falling[2] == pytest.approx(ef21, rel=0.12)


@pytest.mark.parametrize(
    "name", ["econtrol-4", *(f"biased-sgd-{n}" for n in ("splice", "a9a", "w8a"))]
)
def test_the_files_for_real_data_run(name):
    make_data("data", 10 if name == "econtrol-4" else 2)
    assert [row["status"] for row in best(name, "data --rounds 20").values()] == ["done"] * 3


def test_a_given_quadratic_is_as_defined():
    c, a = np.array([[1, -2], [3, 0.5]]), np.array([1, 4])
    done = train("'synthetic:quadratic,c=1 -2/3 0.5,a=1/4' --method sgd --step 0.1 --rounds 1")
    slope = c.mean(0) * (1 - 0.1 * a.mean())
    assert done["grad_norm"] == pytest.approx(np.linalg.norm(slope))
    assert done["suboptimality"] == pytest.approx(slope @ slope / (2 * a.mean()))
