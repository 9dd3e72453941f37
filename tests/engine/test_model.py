"""What a fitted model returns, and its file."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mrgl
from mrgl.model.effects import loaded
from mrgl.model.predictor import Predictor

SPEC = {
    "target": "y",
    "terms": {"hour": {"period": 24}, "step": {"basis": "haar"}, "line": {"kind": "linear"}},
    "groups": {"diet": ["fat", "kind"]},
}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    wave, step, line, fat, noise = random.random((5, 600))
    hour, days = 24 * random.random(600), random.integers(0, 700, 600)
    car, kind = random.choice(["SEDAN", "1", "007", "van"], 600), random.choice(["p", "q"], 600)
    y = np.sin(9 * wave) + (step > 0.5) + 2 * line + fat + np.cos(hour * np.pi / 12) + days / 400
    y += (
        1.0 * (car == "SEDAN")
        - (car == "1")
        + 2 * (car == "007")
        + (kind == "p")
        + 0.2 * random.normal(size=600)
    )
    wave[:40] = np.nan
    numbers = {"wave": wave, "step": step, "line": line, "fat": fat, "noise": noise, "hour": hour}
    return pd.DataFrame(
        numbers | {"day": np.datetime64("2024-01-01") + days, "car": car, "kind": kind, "y": y}
    )


@pytest.fixture(scope="module", params=["auto", "theory", "cv"])
def model(request, table):
    return mrgl.fit(table, SPEC | {"method": request.param})


def test_contributions_are_centred_and_sum_to_the_prediction(model, table):
    result = model.predict(table, contributions=True)
    np.testing.assert_allclose(result.intercept + sum(result.contributions.values()), result.predictions)
    assert result.warnings == []
    for component in model.components():
        assert result.contributions[component.name].mean() == pytest.approx(0, abs=1e-9)
        assert result.contributions[component.name].std() == pytest.approx(component.importance)


def test_evaluating_the_training_rows_gives_the_training_metrics(model, table):
    assert dict(model.evaluate(table).metrics) == pytest.approx(dict(model.summary.training))
    assert model.summary.training.rmse == pytest.approx(np.std(table["y"] - model.predict(table).predictions))


@pytest.mark.parametrize("name", ["wave", "step", "line", "hour", "day", "car"])
def test_a_curve_is_the_terms_contribution_and_the_sum_of_its_levels(model, table, name):
    curve = model.component(name).curve
    rows = table.iloc[[0] * len(curve.x)].assign(**{name: curve.x})
    np.testing.assert_allclose(
        model.predict(rows, contributions=True).contributions[name], curve.y, atol=1e-9
    )
    np.testing.assert_allclose(np.sum([level.y for level in curve.levels], axis=0), curve.y, atol=1e-12)


def test_knots_are_nested_and_sobolev_norms_follow_the_levels(model):
    detail = model.component("wave", alpha=1.5)
    assert [len(level.knots) for level in detail.levels] == [2**level.level + 1 for level in detail.levels]
    assert set(detail.levels[2].knots) < set(detail.levels[3].knots)
    squares = sum(8**level.level * level.norm**2 for level in detail.levels[1:])
    assert detail.sobolev.seminorm**2 == pytest.approx(squares)
    assert detail.sobolev.norm**2 == pytest.approx(squares + detail.levels[0].norm ** 2)


def test_an_absent_term_has_a_flat_curve_and_is_not_needed(table):
    model = mrgl.fit(table, SPEC | {"method": "theory"})
    assert set(model.component("noise").curve.y) == {0}
    assert len(model.predict(table.drop(columns=["noise", "y"])).predictions) == len(table)


def test_a_row_gets_the_same_number_alone_reordered_and_from_a_file(model, table, tmp_path):
    model.save(tmp_path / "model.json")
    loaded, together = mrgl.load(tmp_path / "model.json"), model.predict(table).predictions
    alone = [loaded.predict(table.iloc[[row], ::-1]).predictions[0] for row in range(30, 60)]
    assert alone == together[30:60].tolist()
    assert loaded.to_json() == model.to_json()


def test_a_needed_column_that_is_absent_is_named(model, table):
    with pytest.raises(mrgl.InvalidData, match=r"needs the column 'wave'\. Did you mean 'Wave'"):
        model.predict(table.rename(columns={"wave": "Wave"}))


@pytest.mark.parametrize(
    ("sent", "meant"), [(1.0, "1"), (1, "1"), ("1.0", "1"), ("sedan", "SEDAN"), (7, "007")]
)
def test_a_category_matches_in_another_spelling(model, table, sent, meant):
    result = model.predict(table[:1].assign(car=[sent]))
    assert result.warnings == []
    assert result.predictions == model.predict(table[:1].assign(car=meant)).predictions


def test_what_training_never_saw_gives_a_finite_number_and_a_warning(model, table):
    rows = table[50:54].assign(
        car=["van", "bus", "van", "van"], step=[0.5, 0.5, None, 0.5], wave=[0.5] * 3 + [1e9]
    )
    result = model.predict(rows, contributions=True)
    assert {(warning.code, warning.column, *warning.rows) for warning in result.warnings} == {
        ("unseen_category", "car", 2),
        ("missing_value", "step", 3),
        ("out_of_range", "wave", 4),
    }
    assert result.contributions["car"][1] == result.contributions["step"][2] == 0
    assert abs(result.contributions["wave"][3]) < 3
    with pytest.raises(mrgl.InvalidData, match="first in row"):
        model.predict(rows, strict=True)


def test_a_linear_term_continues_and_a_periodic_one_repeats(model, table):
    rows = table[:3].assign(line=[0, 1, 100], hour=[5, 29, -19])
    parts = model.predict(rows, contributions=True).contributions
    assert parts["line"][2] - parts["line"][0] == pytest.approx(100 * (parts["line"][1] - parts["line"][0]))
    assert parts["hour"] == pytest.approx(parts["hour"][0])


def test_values_that_stood_for_missing_in_training_do_in_the_file_too(model, table):
    loaded = mrgl.loads(model.with_extras({}, missing_values=[-200, "n/a"]).to_json())
    coded = loaded.predict(table[:2].assign(wave=-200, step=["n/a", "0.5"], car=["van", "n/a"]))
    blank = model.predict(table[:2].assign(wave=np.nan, step=[None, 0.5], car=["van", None]))
    assert coded.predictions.tolist() == blank.predictions.tolist()


def test_a_newer_file_is_refused_by_its_version(model):
    with pytest.raises(mrgl.InvalidModel, match="Upgrade"):
        mrgl.loads(json.dumps(json.loads(model.to_json()) | {"version": 2}))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_a_damaged_file_is_refused_or_still_works(model, table, data):
    document = json.loads(model.to_json())
    parent, key = document, data.draw(st.sampled_from(["terms"] * 12 + sorted(document)))
    while isinstance(child := parent[key], dict | list) and child and data.draw(st.integers(0, 9)):
        parent, key = (
            child,
            data.draw(st.sampled_from(sorted(child) if isinstance(child, dict) else range(len(child)))),
        )
    parent[key] = data.draw(
        st.sampled_from([None, [], {}, "", "date", 0, -1, 3, 1e308, [1.0], [[1.0]], True])
    )
    try:
        loaded = mrgl.loads(json.dumps(document))
        for name in loaded.term_names:
            loaded.component(name, alpha=1)
        assert np.isfinite(loaded.predict(table[:50], interval="prediction").predictions).all()
    except mrgl.MrglError:
        pass


def test_the_documented_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["same"].summary.selected[:2] == ["dose", "site"]
    assert names["result"].predictions[0] == pytest.approx(np.sin(1.5) + 1, abs=0.15)


def test_a_confidence_interval_follows_the_covariance_inside_beyond_and_where_missing(table):
    model = mrgl.fit(table, SPEC)
    new = table.assign(wave=3 * table.wave - 1, step=(2 * table.step - 0.5).where(table.index % 7 > 0))
    result, document = model.predict(new, interval="confidence"), model.document
    x, _, _ = Predictor(document).read(mrgl.as_table(new), strict=False, first_row=1)
    root, values = document.uncertainty.root.matrix.astype(float), iter(x)
    total = root[0] + sum(
        loaded(effect, next(values)) @ root[slice(*term.root_rows)]
        for term in document.terms[: len(model.summary.selected)]
        for effect in term.effects
    )
    errors = np.sqrt(document.uncertainty.dispersion) * np.linalg.norm(total, axis=1)
    critical = stats.t.ppf(0.975, document.uncertainty.degrees_of_freedom)
    np.testing.assert_allclose(result.upper - result.predictions, critical * errors, rtol=1e-9)
    alone = model.predict(new[5:6], interval="confidence")
    assert alone.upper[0] == pytest.approx(result.upper[5], rel=1e-12)
