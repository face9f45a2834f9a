"""`econtrol plan` against NumPy, and runs against what it promises."""

from pathlib import Path

import numpy as np
import pytest

from running import libsvm_text, make_data, refusal, report, run, train

NOISY = "synthetic:least-squares,d=6,zeta=20,sigma=0.001 --clients 3 --threads 1"


def test_the_constants_of_least_squares():
    features, labels = make_data("data", 3, columns=6)
    found = report("plan data --model linear --clients 3 --split label:1 --batch full --l2 0.5")
    rows = np.column_stack([features, np.ones(labels.size)])
    ridge = np.diag([0.5] * 6 + [0])
    hessian = rows.T @ rows / labels.size + ridge
    best = np.linalg.solve(hessian, rows.T @ labels / labels.size)
    value = {name: each["value"] for name, each in found["constants"].items()}
    lowest, *_, highest = np.linalg.eigvalsh(hessian)
    assert highest * 0.9999 <= value["L"] <= highest + 0.5
    assert value["mu"] == pytest.approx(lowest, rel=1e-4)
    assert value["start_distance"] == pytest.approx(best @ best, rel=1e-3)
    assert value["start_gap"] == pytest.approx(best @ hessian @ best / 2, rel=1e-4)
    assert (value["noise"], found["constants"]["noise"]["known"]) == (0, "computed")


def test_the_constants_of_logistic_regression_and_its_split():
    features, labels = make_data("data", 2, columns=6)
    found = report("plan data --clients 2 --split label:1 --no-intercept --l2 0.1 --batch 1")
    signed = features * (2 * labels - 1)[:, None]

    def slopes(x):
        return 0.1 * x - signed / (1 + np.exp(signed @ x))[:, None]

    best = np.zeros(6)
    for _ in range(500):
        best -= slopes(best).mean(0)
    shards = [labels == 0, labels == 1]
    smoothness = [np.linalg.norm(signed[s], 2) ** 2 / s.sum() / 4 + 0.1 for s in shards]
    zeta = sum(s.mean() * np.sum(slopes(best)[s].mean(0) ** 2) for s in shards)
    noise = max(slopes(x)[s].var(0).sum() for s in shards for x in (0 * best, best))
    value = {name: each["value"] for name, each in found["constants"].items()}
    assert found["client_smoothness"] == pytest.approx(smoothness, rel=1e-3)
    assert (value["mu"], value["optimum_dissimilarity"]) == pytest.approx((0.1, zeta), rel=1e-3)
    assert value["noise"] == pytest.approx(noise, rel=0.2)
    for result in found["results"]:
        assert result["standing"] != "proved"
        assert "noise" in result["estimated"]


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_a_small_feature_is_no_flat_direction(scale):
    features = np.random.default_rng(0).integers(-9, 9, (50, 2)) * [scale, 1]
    Path("data").write_text(libsvm_text(features, features[:, 1] + 0.5))
    found = report("plan data --no-intercept --batch full --method sgd")["constants"]
    moments = features.T @ features / 50
    least = moments[1, 1] - moments[0, 1] ** 2 / moments[0, 0]
    assert 0.8 * least <= found["mu_pl"]["value"] == found["mu"]["value"] <= least * 1.0001


def test_dependent_features_leave_an_estimate_of_pl():
    Path("data").write_text("1.5 1:1 2:1\n2.5 1:2 2:2\n")
    found = report("plan data --model linear --no-intercept --batch full --method sgd")["constants"]
    assert (found["mu"]["value"], found["mu_pl"]["known"]) == (0, "estimate")
    assert found["mu_pl"]["value"] == pytest.approx(5)


@pytest.mark.parametrize("seed", range(4))
def test_smoothness_is_bounded_though_the_top_direction_hides(seed):
    rows = 20000
    Path("data").write_text(
        "".join(f"{i % 2} {i + 1}:{1.1 if i == 7 else 1}\n" for i in range(rows))
    )
    found = report(
        f"plan data --model linear --no-intercept --clients 1 --method sgd --seed {seed}"
    )
    assert 1.21 <= found["constants"]["L"]["value"] * rows <= 1.21 * 1.1


def promised(problem, method, regime, flags=""):
    (result,) = report(f"plan {problem} --method {method} --regime {regime} {flags}")["results"]
    return result


def follow(problem, result):
    flags = f"--method {result['method']} --compressor {result['compressor']}"
    flags += f" --step theory --regime {result['regime']} --rounds {result['rounds']:.0f}"
    flags += f" --warmup {result['warmup']:.0f}" if result["warmup"] else ""
    return train(f"{problem} {flags} --iterate {result['iterate'].replace('best', 'last')}")


@pytest.mark.parametrize(
    ("method", "regime"),
    [
        *((method, "strongly-convex") for method in ("ec", "ec-ideal", "ec-approximate")),
        *((method, "strongly-convex") for method in ("econtrol", "ec-double", "ef21")),
        ("econtrol", "convex"),
        ("sgd", "pl"),
    ],
)
def test_a_run_keeps_what_the_plan_promises(method, regime):
    flags = "--target 20%" + " --compressor topk:50%" * (method != "sgd")
    result = promised(NOISY, method, regime, flags)
    done = follow(NOISY, result)
    assert (result["standing"], done["theory"]["proved"]) == ("proved", True)
    assert done["suboptimality"] <= done["theory"]["bound"] <= result["target"] * (1 + 1e-9)
    assert (done["step"], done["eta"]) == pytest.approx((result["step"], result["eta"]))
    assert 0.8 * result["bytes_up"] <= done["bytes_up"] <= result["bytes_up"]


def test_econtrols_nonconvex_bound_holds_on_the_mean_over_the_rounds():
    make_data("data", 2, rows=20, columns=4)
    problem = (
        "data --no-intercept --nonconvex 0.1 --init normal --batch full --clients 2 --threads 1"
    )
    result = promised(problem, "econtrol", "nonconvex", "--compressor topk:75% --target 90%")
    flags = f"--compressor topk:75% --step theory --rounds {result['rounds']:.0f} --log-every 5000"
    train(f"{problem} {flags} --out run")
    log = np.genfromtxt("run/metrics.csv", delimiter=",", names=True)
    assert result["standing"] == "proved"
    assert np.mean(log["grad_norm"] ** 2) <= result["bound"]


@pytest.mark.parametrize(
    "flags",
    [
        "--clients 1 --estimator sampling:0.1",
        "--clients 1 --estimator smoothing:0.0001 --batch full",
        "--clients 3 --estimator round-distributed:0.1 --batch full",
    ],
)
def test_the_estimators_stay_under_the_pl_bound(flags):
    make_data("data", 2, columns=4)
    problem = f"data --no-intercept --l2 0.5 {flags}"
    least = train("data --no-intercept --l2 0.5 --batch full --method sgd")["objective"]
    result = promised(problem, "sgd", "pl", "--target 30%")
    assert follow(problem, result)["objective"] - least <= result["bound"] <= result["target"]


def test_every_method_has_a_result_or_a_reason():
    found = report(f"plan {NOISY} --compressor topk:50%")
    standings = {(each["method"], each["standing"]) for each in found["results"]}
    assert {("sgd", "proved"), ("compressed-sgd", "estimate"), ("ef21", "order")} < standings
    assert [each["method"] for each in found["uncovered"]] == ["ef21-sgdm", "diana", "damped"]
    text = " ".join(run(f"plan {NOISY} --compressor topk:50%").stdout.split())
    assert "compressed-sgd Biased ABC, PL estimate - never" in text


def test_a_network_has_only_estimates():
    make_data("data", 2)
    found = report("plan data --model mlp:4 --batch full")
    assert {each["regime"] for each in found["results"]} == {"nonconvex"}
    assert {each["standing"] for each in found["results"]} == {"estimate", "order"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"train {NOISY} --step theory --method damped", "neither paper has a theorem"),
        (f"train {NOISY} --step theory --method choco", "only an order of growth"),
        (f"train {NOISY} --step theory --momentum 0.9", "without --momentum"),
        (f"train {NOISY} --step theory --eta 0.1", "is for eta ="),
        (f"plan {NOISY} --method ec --compressor threshold:1", "needs a contractive compressor"),
        (f"plan {NOISY} --method econtrol --step 1", "holds for steps up to"),
        (f"train {NOISY} --estimator smoothing:1e-9", "lost in fp32"),
        (f"train {NOISY} --method ec-approximate --warmup 9 --rounds 9", "as long as the run"),
        (f"plan {NOISY} --target 1 --rounds 5", "not both"),
        ("plan synthetic:least-squares,zeta=0", "already the optimum"),
    ],
)
def test_a_case_without_a_theorem_says_why(line, cause):
    assert cause in refusal(line)
