"""Inputs that break additive-model tools, each with its right result.

Those of prediction are in test_model.
"""

import tracemalloc

import numpy as np
import pytest

import mrgl
from mrgl.folds import arrange

ROWS = 400
METHODS = ["auto", "cv", "theory"]


@pytest.fixture
def random():
    return np.random.default_rng(11)


@pytest.fixture
def table(random):
    line, wave, noise = random.random((3, ROWS))
    kind = random.choice(["a", "b", "c"], ROWS)
    y = 3 * line + np.sin(6 * wave) + (kind == "b") + 0.3 * random.normal(size=ROWS)
    return {"line": line, "wave": wave, "noise": noise, "kind": kind, "y": y}


def fit(table, **spec):
    model = mrgl.fit(table, {"target": "y", **spec})
    assert model.summary.converged
    assert np.isfinite(mrgl.loads(model.to_json()).predict(table).predictions).all()
    return model


def warned(model, code):
    return {warning.column: warning for warning in model.warnings if warning.code == code}


def predictions(model, table):
    return model.predict(table).predictions


def test_constant_and_empty_columns_are_left_out_and_listed(table):
    useless = {"flat": np.ones(ROWS), "word": ["w"] * ROWS, "once": 1.0 * (np.arange(ROWS) == 7)}
    useless |= {"rounding": np.where(table["line"] > 0.5, 0.3, 0.1 + 0.2)}
    model = fit(table | useless | {"empty": np.full(ROWS, np.nan)})
    assert set(warned(model, "constant_column")) == set(useless)
    assert set(warned(model, "empty_column")) == {"empty"}
    np.testing.assert_allclose(predictions(model, table), predictions(fit(table), table))


@pytest.mark.parametrize("method", METHODS)
def test_a_column_that_is_constant_in_one_fold_does_no_harm(table, method):
    site = np.arange(ROWS) % 5
    table |= {"site": site, "local": table["noise"] * (site == 0), "flag": site == 1}
    model = fit(table, method=method, cv={"group": "site"}, terms={"flag": {"penalized": False}})
    assert (model.summary.held_out or model.summary.tuning).r2 > 0.8


def test_identifiers_and_row_numbers_are_left_out_unless_named(table):
    labels = {
        "id": [f"c{row}" for row in range(ROWS)],
        "Unnamed: 0": np.arange(ROWS),
        "X": np.arange(ROWS) + 1,
    }
    model = fit(table | labels | {"day": np.arange(ROWS)})
    assert set(warned(model, "identifier_column")) == set(labels)
    assert "day" in model.term_names
    assert {"id", "X"} < set(fit(table | labels, features=["line", "id", "X"]).term_names)


def test_a_column_that_gives_the_target_away_is_named(table):
    assert not warned(fit(table), "target_leak")
    warning = warned(fit(table | {"leak": np.exp(table["y"])}), "target_leak")["leak"]
    assert "`exclude`" in warning.message


def test_a_row_that_holds_most_of_the_variance_is_named(table):
    table["y"][17] = 500
    assert warned(fit(table), "dominant_row")["y"].rows == [18]


@pytest.mark.parametrize(("column", "code"), [("line", -200), ("wave", 9999), ("y", -200)])
def test_a_repeated_extreme_value_is_named(table, column, code):
    table[column][:40] = code
    warning = warned(fit(table), "repeated_extreme")[column]
    assert warning.count == 40
    assert f"missing={code}" in warning.message


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("value", "family"), [(0.1, None), (0, None), (3, "poisson"), (0, "poisson"), (2, "gamma")]
)
def test_a_constant_target_gives_an_intercept_and_a_warning(table, method, value, family):
    model = fit(table | {"y": np.full(ROWS, value)}, method=method, family=family)
    assert model.summary.selected == []
    assert predictions(model, table) == pytest.approx(value, abs=1e-9)
    assert warned(model, "constant_target")


@pytest.mark.parametrize("method", METHODS)
def test_an_exact_function_is_recovered(table, method):
    table["y"] = 2 * table["line"] - (table["kind"] == "c")
    model = fit(table, method=method)
    assert set(model.summary.selected) == {"line", "kind"}
    np.testing.assert_allclose(predictions(model, table), table["y"], atol=1e-4)


def test_rows_without_a_target_or_weight_are_as_if_deleted(table):
    deleted = fit({name: values[30:] for name, values in table.items()})
    weighted = fit(table | {"w": 1.0 * (np.arange(ROWS) >= 30)}, weights="w")
    unlabelled = fit(table | {"y": np.r_[[np.nan] * 30, table["y"][30:]]})
    assert warned(unlabelled, "missing_target")["y"].count == 30
    for model in (weighted, unlabelled):
        np.testing.assert_allclose(predictions(model, table), predictions(deleted, table))


@pytest.mark.parametrize("basis", ["spline", "haar", "fourier"])
@pytest.mark.parametrize("distinct", [2, 3, 5])
@pytest.mark.parametrize("blur", [0, 1e-16, 1e-9])
def test_few_distinct_values_get_no_larger_basis_than_they_support(table, random, basis, distinct, blur):
    steps = random.integers(1, distinct + 1, ROWS)
    table |= {"few": steps * (1 + blur * random.integers(-2, 3, ROWS)), "y": table["y"] + 2 * (steps == 2)}
    model = fit(table, basis=basis)
    assert sum(level.size for level in model.component("few").levels) == distinct - 1
    effect = model.predict(table, contributions=True).contributions["few"]
    assert max(np.ptp(effect[steps == step]) for step in range(1, distinct + 1)) < 1e-5
    assert effect[steps == 2][0] - effect[steps == 1][0] == pytest.approx(2, abs=0.25)


def test_a_column_of_mostly_zeros_is_fitted_on_the_rest(table):
    table["rare"] = np.where(np.arange(ROWS) < 20, 1 + table["noise"], 0)
    table["y"] += 2 * table["rare"]
    effect = fit(table).predict(table, contributions=True).contributions["rare"]
    np.testing.assert_allclose(effect - effect[-1], 2 * table["rare"], atol=0.4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("far", [1e6, -1e6, 1e200])
def test_one_far_value_barely_moves_the_fit(table, method, far):
    before = fit(table, method=method)
    moved = table | {
        "line": np.where(
            np.arange(ROWS) == np.argsort(table["line"])[-1 if far > 0 else 0], far, table["line"]
        )
    }
    after = fit(moved, method=method)
    assert np.std(predictions(after, moved) - predictions(before, table)) < 0.02
    assert after.component("line").verdict == before.component("line").verdict
    assert warned(after, "far_outlier")["line"].count == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (3e16, 1.7e18), (1e40, 0), (1, -1e6)])
def test_units_do_not_matter(table, method, scale, shift):
    converted = table | {name: table[name] * scale + shift for name in ("wave", "line", "y")}
    before, after = fit(table, method=method), fit(converted, method=method)
    assert after.summary.selected == before.summary.selected
    np.testing.assert_allclose(
        (predictions(after, converted) - shift) / scale, predictions(before, table), atol=1e-4
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("binary", [False, True])
def test_row_order_column_order_and_category_names_do_not_matter(table, random, method, binary):
    table["y"] = table["y"] > 2 if binary else table["y"].round()
    order, names = random.permutation(ROWS), {"a": "z", "b": "m", "c": "d"}
    changed = {name: values[order] for name, values in reversed(table.items())}
    changed["kind"] = [names[kind] for kind in changed["kind"]]
    before, after = fit(table, method=method), fit(changed, method=method)
    np.testing.assert_allclose(predictions(after, changed), predictions(before, table)[order], atol=1e-5)
    tested = [(model.summary.held_out or model.summary.tuning).deviance for model in (before, after)]
    assert tested[0] == pytest.approx(tested[1], rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("blur", [0, 1e-6])
def test_duplicated_columns_converge_and_are_named(table, random, method, blur):
    doubled = table | {
        "copy": 2 * table["wave"] + blur * random.normal(size=ROWS),
        "label": np.char.upper(table["kind"]),
    }
    model = fit(doubled, method=method)
    assert model.summary.indistinguishable == [["copy", "wave"], ["kind", "label"]]
    assert np.std(predictions(model, doubled) - predictions(fit(table, method=method), table)) < 0.06


@pytest.mark.parametrize(("copies", "blur"), [(1, 0), (1, 0.003), (3, 0), (8, 0.004)])
def test_copies_of_a_curved_column_keep_its_curve_on_every_draw(copies, blur):
    for random in map(np.random.default_rng, range(8)):
        line, wave = random.random((2, 500))
        mean = 3 * line + np.sin(6 * wave)
        table = {f"copy{at}": 2 * wave + blur * random.normal(size=500) for at in range(copies)}
        table |= {"line": line, "wave": wave, "y": mean + 0.3 * random.normal(size=500)}
        assert np.std(predictions(fit(table), table) - mean) < 0.08


def test_a_rank_deficient_group_names_its_redundant_columns(table):
    table["total"] = table["line"] + table["noise"]
    model = fit(table, groups={"parts": ["line", "noise", "total", "kind"]})
    assert model.summary.indistinguishable == [["line", "noise", "total"]]
    assert model.component("parts").levels[0].size == 4


def test_pure_noise_usually_selects_nothing(random):
    wide = [
        {f"x{at}": random.random(60) for at in range(300)} | {"y": random.normal(size=60)} for _ in range(10)
    ]
    assert sum(not fit(table, cv={"folds": 2}).summary.selected for table in wide) >= 8


def test_a_rare_class_with_mostly_zero_columns_usually_selects_nothing(random):
    def draw():
        columns = {f"x{at}": random.exponential(size=1000) * (random.random(1000) < 0.02) for at in range(60)}
        return columns | {"y": np.arange(1000) < 10}

    assert sum(not fit(draw(), cv={"folds": 2}).summary.selected for _ in range(10)) >= 8


@pytest.mark.parametrize("method", ["auto", "cv"])
def test_ten_rows_give_a_simple_model(random, method):
    x = np.arange(10.0)
    model = fit({"x": x, "z": random.random(10), "y": 2 * x + 0.3 * random.normal(size=10)}, method=method)
    assert model.summary.selected[0] == "x"
    assert model.summary.training.r2 > 0.9


def test_thousands_of_rare_categories_shrink_in_bounded_memory(random):
    rows, effects = 20_000, 0.5 * random.normal(size=6000)
    code = np.r_[random.integers(0, 50, rows // 2), random.integers(50, 6000, rows // 2)]
    table = {"shop": np.char.add("s", code.astype(str)), "y": effects[code] + random.normal(size=rows)}
    tracemalloc.start()
    model = fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    fitted = predictions(model, table)
    assert peak < 500e6
    assert np.std((fitted - effects[code])[code < 50]) < 0.1
    assert np.std(fitted[code >= 50]) < 0.7 * np.std(effects)
    assert np.std((fitted - effects[code])[code >= 50]) < 0.5


@pytest.mark.parametrize("size", [3, 1e7])
def test_overdispersed_and_huge_counts_select_no_noise(random, size):
    table = {f"x{at}": random.random(1000) for at in range(30)}
    mean = size * np.exp(np.sin(6 * table["x0"]))
    model = fit(table | {"y": random.poisson(mean * random.gamma(2, 0.5, 1000))}, family="poisson")
    assert model.summary.selected[0] == "x0"
    assert len(model.summary.selected) <= 2
    assert model.summary.dispersion == pytest.approx(1 + mean.mean() / 2, rel=0.25)


@pytest.mark.parametrize("seed", [1, 4, 6])
def test_a_gamma_target_with_a_heavy_tail_converges(seed):
    random = np.random.default_rng(seed)
    table = {f"x{at}": random.random(1000) for at in range(30)}
    table["y"] = np.exp(np.sin(6 * table["x0"]) + 1.5 * random.normal(size=1000))
    assert "x0" in fit(table, family="gamma").summary.selected


@pytest.mark.parametrize("method", METHODS)
def test_perfectly_split_classes_give_a_finite_fit_and_a_warning(table, method):
    table["y"] = table["line"] > 0.4
    model = fit(table, method=method)
    assert model.summary.selected[0] == "line"
    assert model.summary.training.accuracy > 0.97
    assert warned(model, "separation")


@pytest.mark.parametrize("method", METHODS)
def test_a_class_of_five_rows_is_in_every_fold(table, method):
    table["y"] = np.arange(ROWS) < 5
    assert warned(fit(table, method=method), "rare_class")["y"].count == 5
    plan = mrgl.check(mrgl.as_table(table), mrgl.Spec(target="y"))
    order, folds = arrange(mrgl.as_table(table), plan.spec, plan.response, ["line"])
    assert [plan.response.y[order][segment].sum() for segment in folds.segments] == [1] * 5


def test_columns_with_a_role_are_never_features(table, random):
    roles = {
        "w": table["line"] + 1,
        "o": table["wave"] / 9,
        "e": table["noise"] + 1,
        "g": np.arange(ROWS) % 9,
    }
    table |= roles | {"y": random.poisson(np.exp(table["line"]))}
    model = fit(table, weights="w", offset="o", exposure="e", cv={"group": "g"})
    assert set(model.term_names) == {"line", "wave", "noise", "kind"}


def test_cross_validation_never_picks_a_threshold_that_did_not_converge(table, monkeypatch):
    monkeypatch.setattr("mrgl.solver.solver.MOST_NEWTON_STEPS", 2)
    path = mrgl.fit(table | {"y": table["y"] > 2}, {"target": "y", "method": "cv"}).path
    assert not min(path.points, key=lambda point: point.validation_loss).converged
    assert path.points[path.chosen].converged


@pytest.mark.parametrize(
    "spec",
    [{}, {"method": "theory", "sigma": 1e-3}, {"terms": {f"x{at}": {"penalized": False} for at in range(9)}}],
)
def test_more_coefficients_than_rows_leave_every_statistic_defined_or_explained(random, spec):
    table = {f"x{at}": random.random(20) for at in range(50)}
    model = fit(table | {"y": 5 * table["x0"] + random.normal(size=20)}, **spec)
    assert model.summary.held_out is not None
    assert model.summary.edf is not None or any("null" in note for note in model.summary.notes)
    for name in model.summary.selected:
        assert np.isfinite(model.component(name).curve.y).all()
