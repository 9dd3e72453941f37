"""The default method: its families, uncertainty, summary and folds."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

import mrgl
from mrgl.fitting import pose
from mrgl.folds import arrange
from mrgl.selection.auto import fit_auto

LOG = sm.families.links.Log()
FAMILIES = {
    "gaussian": (sm.families.Gaussian(), lambda random, eta: eta + 0.5 * random.normal(size=len(eta))),
    "binomial": (sm.families.Binomial(), lambda random, eta: 1.0 * (random.logistic(size=len(eta)) < eta)),
    "poisson": (sm.families.Poisson(), lambda random, eta: random.poisson(np.exp(eta))),
    "gamma": (sm.families.Gamma(LOG), lambda random, eta: random.gamma(4, np.exp(eta) / 4)),
    "tweedie": (
        sm.families.Tweedie(LOG, var_power=1.5),
        lambda random, eta: random.gamma(random.poisson(2 * np.exp(eta / 2)), np.exp(eta / 2) / 2),
    ),
}


def simulate(family, rows, seed=0, noise_columns=10):
    random = np.random.default_rng(seed)
    table = {
        name: random.random(rows) for name in ["line", "wave", *(f"noise{at}" for at in range(noise_columns))]
    }
    table["kind"] = random.choice(["a", "b", "c"], rows)
    eta = 2 * table["line"] + np.sin(7 * table["wave"]) + (table["kind"] == "b") - 1
    return table | {"y": FAMILIES[family][1](random, eta)}, FAMILIES[family][0].fitted(eta)


@pytest.mark.parametrize("family", FAMILIES)
def test_unpenalised_linear_terms_match_a_glm(family):
    table, _ = simulate(family, 500, noise_columns=0)
    random = np.random.default_rng(1)
    table |= {"w": random.uniform(0.5, 4, 500), "o": 0.3 * random.normal(size=500)}
    terms = {name: {"kind": "linear", "penalized": False} for name in ("line", "wave")} | {
        "kind": {"penalized": False}
    }
    model = mrgl.fit(table, {"target": "y", "family": family, "weights": "w", "offset": "o", "terms": terms})
    matrix = np.c_[np.ones(500), table["line"], table["wave"], table["kind"] == "b", table["kind"] == "c"]
    glm = sm.GLM(table["y"], matrix, FAMILIES[family][0], offset=table["o"], var_weights=table["w"])
    expected = glm.fit(tol=1e-14, scale="X2")
    result = model.predict(table, interval="confidence")
    np.testing.assert_allclose(result.predictions, expected.mu, rtol=1e-6)
    assert model.summary.dispersion == pytest.approx(expected.scale, rel=1e-6)
    errors = np.sqrt(np.einsum("ri,ij,rj->r", matrix, expected.cov_params(), matrix))
    link = glm.family.link
    np.testing.assert_allclose(link(result.upper) - link(result.lower), 2 * 1.964768 * errors, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_the_terms_and_covers_the_mean(family):
    covered, false = [], []
    for seed in range(10):
        table, _ = simulate(family, 1500, seed)
        model = mrgl.fit(table, {"target": "y", "family": family, "cv": {"folds": 2}})
        assert {"line", "wave", "kind"} <= set(model.summary.selected)
        false.append(len(model.summary.selected) > 3)
        new, mean = simulate(family, 1000, seed + 100)
        result = model.predict(new, interval="confidence")
        covered.append(np.mean((result.lower <= mean) & (mean <= result.upper)))
    assert 0.88 < np.mean(covered) < 0.999
    assert sum(false) <= 3


@pytest.mark.parametrize(("family", "most"), [("gaussian", 0.93), ("gamma", 0.93), ("poisson", 0.98)])
def test_prediction_intervals_cover_new_outcomes(family, most):
    model = mrgl.fit(simulate(family, 2000)[0], {"target": "y", "family": family})
    new, _ = simulate(family, 4000, seed=1)
    result = model.predict(new, interval="prediction", level=0.9)
    assert 0.87 < np.mean((result.lower <= new["y"]) & (new["y"] <= result.upper)) < most


@pytest.mark.parametrize(
    ("spec", "interval"),
    [
        ({"family": "binomial"}, "prediction"),
        ({"family": "tweedie"}, "prediction"),
        ({"family": "gaussian", "method": "cv"}, "confidence"),
    ],
)
def test_where_there_is_no_interval_the_reply_says_so(spec, interval):
    table, _ = simulate(spec["family"], 300)
    result = mrgl.fit(table, {"target": "y", **spec}).predict(table, interval=interval)
    assert result.lower is None
    assert [warning.code for warning in result.warnings] == ["no_interval"]


def test_the_summary_describes_each_term():
    table, _ = simulate("gaussian", 3000)
    table["jump"] = np.random.default_rng(5).random(3000)
    table["y"] += table["jump"] > 0.5
    table["proxy"] = table["line"] + 0.15 * table["noise0"]
    model = mrgl.fit(table, {"target": "y"})
    terms = {term.name: term for term in model.summary.terms}
    verdicts = {name: term.verdict for name, term in terms.items()}
    assert verdicts == {"line": "linear", "wave": "curved", "jump": "curved", "kind": "present"}
    assert (terms["line"].edf, terms["kind"].edf) == pytest.approx((1, 2), abs=0.05)
    assert terms["jump"].smoothness < 1 < 2 < terms["wave"].smoothness
    assert terms["jump"].finest_level > terms["line"].finest_level == 0
    assert {term.fold_share for term in terms.values()} == {1}
    assert [stand_in.name for stand_in in terms["line"].stand_ins] == ["proxy"]
    assert model.summary.sigma == pytest.approx(0.5, rel=0.05)
    assert model.summary.residual_quantiles["95%"] == pytest.approx(0.82, rel=0.1)
    assert model.summary.training.rmse < model.summary.held_out.rmse < 0.53
    assert any("controls no error rate" in note for note in model.summary.notes)
    curve = model.component("wave").curve
    truth = np.sin(7 * np.array(curve.x)) - np.sin(7 * table["wave"]).mean()
    assert np.mean((curve.lower < truth) & (truth < curve.upper)) > 0.8
    assert np.median(np.subtract(curve.upper, curve.lower)) < 0.15


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("categories", [2, 3, 8, 40])
def test_a_strong_categorical_effect_is_kept_and_not_shrunk(family, categories):
    for seed in range(5):
        random = np.random.default_rng(seed)
        code, x = np.arange(600) % categories, random.random(600)
        eta = 3 * x + 1.2 * (code == 1)
        y = (
            eta + 0.2 * random.normal(size=600)
            if family == "gaussian"
            else random.gamma(25, np.exp(eta) / 25)
        )
        table = {"x": x, "code": code.astype(str), "y": y}
        effect = (
            mrgl.fit(table, {"target": "y", "family": family})
            .predict(table, contributions=True)
            .contributions["code"]
        )
        assert effect[1] - effect[code != 1].mean() == pytest.approx(1.2, abs=0.15)


def test_a_skewed_column_can_be_linear_or_logarithmic():
    random = np.random.default_rng(2)
    first, second = np.exp(1.3 * random.normal(size=(2, 2000)))
    mean = 0.2 * first + np.log(second)
    table = {"first": first, "second": second, "y": mean + 0.5 * random.normal(size=2000)}
    model = mrgl.fit(table, {"target": "y"})
    assert (model.component("first").verdict, model.component("second").verdict) == ("linear", "curved")
    assert np.std(model.predict(table).predictions - mean) < 0.06


def test_correlated_columns_that_all_carry_a_little_share_one_variance():
    random = np.random.default_rng(4)
    factors = random.normal(size=(600, 3))
    x = factors @ random.normal(size=(3, 150)) + 3 * random.normal(size=(600, 150))
    table = {f"x{at}": column for at, column in enumerate(x.T)} | {
        "y": factors[:, 0] + 0.3 * random.normal(size=600)
    }
    model = mrgl.fit({name: values[:100] for name, values in table.items()}, {"target": "y"})
    assert len(model.summary.selected) == 150
    assert any("No few columns" in note for note in model.summary.notes)
    assert model.evaluate({name: values[100:] for name, values in table.items()}).metrics.r2 > 0.7


def test_many_small_effects_of_independent_columns_beat_least_squares():
    random = np.random.default_rng(6)
    x, slopes = random.normal(size=(1400, 150)), 0.12 * random.normal(size=150)
    y = x @ slopes + random.normal(size=1400)
    model = mrgl.fit({f"x{at}": x[:400, at] for at in range(150)} | {"y": y[:400]}, {"target": "y"})
    ours = model.predict({f"x{at}": x[400:, at] for at in range(150)}).predictions
    plain = x[400:] @ np.linalg.lstsq(x[:400], y[:400])[0]
    assert np.std(ours - x[400:] @ slopes) < np.std(plain - x[400:] @ slopes)


def test_a_few_effects_among_correlated_columns_stay_sparse():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 500)) + random.normal(size=(200, 1))
    y = x[:, :12] @ random.choice([-0.7, 0.7], 12) + random.normal(size=200)
    selected = mrgl.fit(
        {f"x{at}": x[:, at] for at in range(500)} | {"y": y}, {"target": "y"}
    ).summary.selected
    assert {f"x{at}" for at in range(12)} <= set(selected)
    assert len(selected) <= 14


def test_exposure_and_offset_apply_when_predicting():
    table, _ = simulate("poisson", 500)
    table |= {"years": np.full(500, 2.0), "shift": np.zeros(500)}
    model = mrgl.fit(table, {"target": "y", "exposure": "years", "offset": "shift"})
    assert model.summary.family == "poisson"
    changed = model.predict(table | {"years": np.full(500, 6.0), "shift": np.ones(500)}).predictions
    np.testing.assert_allclose(changed, 3 * np.e * model.predict(table).predictions)


@pytest.mark.parametrize(
    ("labels", "chosen", "positive"),
    [((0, 1), None, "1"), ((2, 10), None, "10"), (("No", "Yes"), None, "Yes"), ((False, True), None, "true"),
     (("no", "ja"), None, "ja"), (("good", "bad"), "BAD", "bad"), ((1, 0), 0, "0")],
)  # fmt: skip
def test_the_positive_class_is_the_one_predicted(labels, chosen, positive):
    table, mean = simulate("binomial", 500)
    table["y"] = np.array(labels)[table["y"].astype(int)]
    model = mrgl.fit(table, {"target": "y", "positive_class": chosen})
    assert (model.summary.family, model.summary.positive_class) == ("binomial", positive)
    assert np.corrcoef(model.predict(table).predictions, mean)[0, 1] > 0.8
    assert model.evaluate(table).metrics.auc == pytest.approx(model.summary.training.auc)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_held_out_targets_have_no_part_in_their_folds_model(family):
    table = mrgl.as_table(simulate(family, 500)[0])
    plan = mrgl.check(table, mrgl.Spec(target="y", family=family))
    problem, _ = pose(table, plan, lambda _: None)
    held_out = problem.folds.by_row(problem.folds.tests)[:, 1]
    planted = 30.0 * (problem.design.stacks[1].column(0)[:, 3] > 0)
    fitted = []
    for y in (problem.y, np.where(held_out, planted, problem.y)):
        estimate = fit_auto(replace(problem, y=y), plan.spec, lambda _: None)
        fitted.append(estimate.working.predict(estimate.coefficients[:2].T))
    assert abs(fitted[0] - fitted[1])[:, 0].max() > 1
    np.testing.assert_allclose(fitted[0][:, 1], fitted[1][:, 1], atol=2e-3)


@pytest.mark.parametrize("way", ["group", "time"])
def test_folds_keep_groups_whole_and_time_in_order(way):
    columns = simulate("gaussian", 300)[0] | {"key": np.arange(300) % 37}
    table = mrgl.as_table(columns)
    plan = mrgl.check(table, mrgl.Spec(target="y", cv={way: "key"}))
    order, folds = arrange(table, plan.spec, plan.response, ["line"])
    assert len(folds) == 6
    for trains, tests in zip(folds.by_row(folds.trains).T[1:], folds.by_row(folds.tests).T[1:], strict=True):
        seen, unseen = columns["key"][order][trains], columns["key"][order][tests]
        assert len(unseen) > 30
        assert seen.max() < unseen.min() if way == "time" else not set(seen) & set(unseen)
