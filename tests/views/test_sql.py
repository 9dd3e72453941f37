"""The SQL at the limits of the engines, and on columns as databases really hold them."""

import sqlite3

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import mrgl
from mrgl import to_sql
from tests.views.engines import assert_sql_gives, in_duckdb, in_sqlite
from tests.views.tables import new_rows, training


def fit_one(x, y, **options):
    """The term is unpenalised, so each of its coefficients is in play."""
    spec = {"target": "y", "method": "theory", "sigma": 1, "terms": {"x": {"penalized": False, **options}}}
    return mrgl.fit({"x": x, "y": y}, spec)


def assert_agrees(model, columns):
    assert_sql_gives(model.predict(columns).predictions, to_sql(model), columns)


@pytest.mark.parametrize(("basis", "level"), [("spline", 9), ("haar", 10), ("fourier", 8)])
def test_a_curve_with_hundreds_of_pieces(basis, level):
    x, y = np.random.default_rng(0).random((2, 3000))
    model = fit_one(x, y, basis=basis, max_level=level)
    assert_agrees(model, {"x": np.r_[x, -9, 9, np.nan]})


@pytest.mark.parametrize("seed", range(8))
def test_columns_in_any_units(seed):
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-100, 100)
    x = scale * (random.lognormal(size=200).round(seed % 3 + 1) + random.choice([0, -3, 1e4]))
    basis = ["spline", "haar", "fourier", "spline"][seed % 4]
    model = fit_one(x, random.normal(size=200), basis=basis, max_level=3)
    assert_agrees(model, {"x": np.r_[x, np.nextafter(x, -np.inf), x + scale * random.normal(0, 9, 200)]})


def test_more_terms_than_an_expression_may_be_deep():
    random = np.random.default_rng(0)
    x = {f"x{at}": random.random(1300) for at in range(1050)}
    terms = {name: {"kind": "linear", "penalized": False} for name in x}
    spec = {"target": "y", "terms": terms, "method": "theory", "sigma": 1}
    model = mrgl.fit(x | {"y": random.normal(size=1300)}, spec)
    assert len(model.summary.selected) == 1050
    assert_agrees(model, {name: 2 * values[:5] for name, values in x.items()})


def test_a_line_on_many_knots_is_one_piece():
    x = np.linspace(0, 1, 500)
    model = mrgl.fit({"x": x, "y": 3 * x}, {"target": "y", "method": "theory", "sigma": 0.1, "max_level": 7})
    assert len(to_sql(model)) < 1200
    assert_agrees(model, {"x": 3 * x - 1})


def test_thousands_of_categories_of_which_the_rarest_are_pooled():
    codes = np.r_[np.repeat(np.arange(300), 20), np.arange(300, 2400)]
    labels = np.array([f"c{code}" for code in codes], object)
    model = fit_one(labels, np.sin(codes) + (codes >= 300), kind="categorical")
    assert model.document.terms[0].effects[0].basis.pooled
    assert_agrees(model, {"x": np.array([*labels[::37], "C7", "C2399", "new", None], object)})


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["a", "A", "b", "line\nbreak", "back\\"], ["a", "A", "B", " b", "line\nbreak", "back\\", "c"]),
        (["007", "1.10", "1.1", "0", "-2", "100"], ["7", "007", "1.10", "1.100", "0.0", "-2.0", "1", "10"]),
        (["007", "0", "-2", "100", "0.5"], [7.0, 0.0, -2.0, 100.0, 0.5, 1.0]),
        (["007", "0", "-2", "100"], [7, 0, -2, 100, 1]),
        ([True, False], [True, False]),
    ],
)
def test_categories_match_as_in_the_library(trained, asked):
    model = fit_one(trained * 20, list(range(len(trained))) * 20)
    assert_agrees(model, {"x": np.array(asked, object)})


@pytest.fixture(scope="module")
def by_date():
    random = np.random.default_rng(0)
    moments = np.datetime64("2024-02-27", "s") + random.integers(0, 5 * 86_400, 300)
    return fit_one(moments, random.normal(size=300), max_level=4)


def test_dates_in_each_iso_form(by_date):
    forms = {
        "2024-02-29": "2024-02-29",
        "2024-03-01 06:30": "2024-03-01T06:30",
        "2024-03-01T06:30:15.25Z": "2024-03-01T06:30:15.25",
        "2024-03-01 01:00:00+05:30": "2024-02-29T19:30",
        "2024-02-28T23:00:00-08": "2024-02-29T07:00",
        "": "NaT",
    }
    expected = by_date.predict({"x": np.array(list(forms.values()), "datetime64[ms]")}).predictions
    assert_sql_gives(expected, to_sql(by_date), {"x": np.array(list(forms), object)})
    assert in_duckdb(to_sql(by_date), {"x": pa.array(["2024-02-29"]).cast("date32")}) == pytest.approx(
        expected[0]
    )


def test_the_calendar_over_centuries():
    days = np.datetime64("1600-01-01") + np.random.default_rng(0).integers(0, 300_000, 2000)
    assert_agrees(fit_one(days, days.astype(float), kind="linear"), {"x": days})


def test_times_of_day_and_dates_as_categories():
    times = np.datetime64(0, "s") + np.arange(0, 86_400, 600)
    model = fit_one(times, np.sin(np.arange(144) / 20), max_level=3)
    clock = np.array([str(time)[11:] for time in times], object)
    assert_sql_gives(model.predict({"x": times}).predictions, to_sql(model), {"x": clock})
    days = np.datetime64("2024-01-01") + np.arange(60) % 3
    assert_agrees(fit_one(days, np.arange(60) % 3, kind="categorical"), {"x": days + 1})


def test_sqlite_columns_of_text_as_its_csv_import_makes_them():
    model, rows = mrgl.fit(*training("poisson")), new_rows()
    text = {
        name: np.array(["" if cell != cell or cell is None else str(cell) for cell in rows[name]])
        for name in rows
    }
    found = in_sqlite(to_sql(model), text, declared="TEXT")
    steady = ~np.isin(
        rows["step"], model.document.terms[model.term_names.index("step")].effects[0].basis.knots
    )
    np.testing.assert_allclose(found[steady], model.predict(rows).predictions[steady], rtol=1e-9)


def test_what_cannot_be_read_gives_null_or_an_error_and_never_a_number(by_date):
    x = np.linspace(1, 2, 50)
    model = mrgl.fit({"x": x, "e": x[::-1], "y": np.round(20 * x**3)}, {"target": "y", "exposure": "e"})
    rows = {"x": np.array(["1,5", "many", "1.5", "1.5", "1.5"], object), "e": np.array([1, 1, 0, np.nan, 1])}
    assert np.isnan(in_sqlite(to_sql(model), rows)).tolist() == [True, True, True, True, False]
    assert_sql_gives([np.nan] * 2, to_sql(by_date), {"x": np.array(["01/03/2024", "1709251200"], object)})
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(to_sql(model), {"e": x})


def test_a_table_in_a_schema_and_a_model_of_no_terms():
    model = mrgl.fit({"x": np.arange(20.0) % 7, "y": np.full(20, 4.0)}, {"target": "y"})
    with duckdb.connect() as database:
        database.execute("CREATE SCHEMA sales; CREATE TABLE sales.flats AS SELECT 'a' AS id")
        assert database.execute(to_sql(model, "sales.flats")).fetchall() == [(pytest.approx(4), "a")]


def test_names_that_differ_only_in_case_are_refused():
    a, b = np.random.default_rng(0).random((2, 100))
    with pytest.raises(mrgl.InvalidSpec, match="differ only in case"):
        to_sql(mrgl.fit({"x": a, "X": b, "y": b}, {"target": "y"}))
