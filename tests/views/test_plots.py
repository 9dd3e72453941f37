"""Plots, read back from their SVG."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import mrgl
from app.dashboard.plots import lettering, plot
from app.dashboard.plots.sheet import BLUE, ORANGE, round_ticks
from tests.service.samples import refusal
from tests.views.tables import ODD_NAMES, training

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def height_of(svg, label):
    return next(
        -float(text.get("y")) for text in ElementTree.fromstring(svg).iter(f"{SVG}text") if text.text == label
    )


@pytest.fixture(scope="module")
def model():
    return mrgl.fit(*training("binomial"))


def test_the_line_is_the_curve_the_right_way_up():
    x = np.linspace(0, 10, 200)
    model = mrgl.fit({"x": x, "y": (x - 3) ** 2}, {"target": "y"})
    paths = ElementTree.fromstring(plot(model, "curve", "x", "svg", 640)).iter(f"{SVG}path")
    line = next(path.get("d") for path in paths if f"stroke: {BLUE}" in path.get("style", ""))
    across, down = np.array(line.replace("M", "").replace("L", "").split(), float).reshape(-1, 2).T
    drawn = (10 * (across - across[0]) / np.ptp(across) - 3) ** 2
    assert np.corrcoef(drawn, -down)[0, 1] > 0.999


def test_a_date_has_a_calendar_a_missing_point_and_factors(model):
    svg = plot(model, "curve", "when", "svg", 640)
    assert {"2020", "2021", "missing", "×1", "Effect on the log odds of y = yes"} <= set(texts(svg))
    assert ORANGE.encode() in svg


def test_a_time_of_day_has_no_date():
    times = np.datetime64(0, "s") + np.arange(0, 86_400, 300)
    model = mrgl.fit({"at": times, "y": np.sin(np.arange(288) / 40)}, {"target": "y"})
    labels = texts(plot(model, "curve", "at", "svg", 640))
    assert "12:00" in labels
    assert not any("Jan" in label or "1970" in label for label in labels)


def test_categories_are_in_order_of_effect_and_numbers_in_their_own(model):
    city, code = (plot(model, "curve", name, "svg", 640) for name in ("city", "code"))
    assert (
        height_of(city, "Oslo")
        > height_of(city, "Lima")
        > height_of(city, "Århus")
        > height_of(city, "missing")
    )
    assert height_of(code, "-3") > height_of(code, "2.5") > height_of(code, "10")


def test_levels_the_map_and_the_path_say_what_the_model_does(model):
    used = [f"Level {level.level}" for level in model.component("curve").levels if level.norm]
    assert {*used, "Sum"} <= set(texts(plot(model, "levels", "curve", "svg", 640)))
    assert set(model.summary.selected) <= set(texts(plot(model, "map", "", "svg", 640)))
    chosen = model.path.points[model.path.chosen]
    assert f"chosen: {chosen.terms} terms" in texts(plot(model, "path", "", "svg", 640))


def test_every_kind_of_term_can_be_drawn(model):
    for name in model.term_names:
        for view in ("curve", "levels"):
            assert name in texts(plot(model, view, name, "svg", 300))


@pytest.mark.parametrize(
    ("x", "scale"),
    [
        (np.linspace(1, 2, 60) * 1e-200, 1e-30),
        (np.linspace(-1, 2, 60) * 1e200, 1e30),
        (1.7e18 + 1e6 * np.arange(60), 1),
        (np.where(np.arange(60) < 30, 5, np.nan), 1),
        (np.datetime64("0001-01-01") + 10_000 * np.arange(60), 1),
        (np.datetime64("2024-01-01", "us") + 1000 * np.arange(60), 1),
        (np.array([f"{'long name ' * 50}\x07{at // 2}" for at in range(60)], object), 1),
        (np.arange(60.0), 0),
    ],
)
def test_awkward_columns_and_models_can_be_drawn(x, scale):
    spec = {"target": "y", "method": "theory", "features": ["x"]}
    model = mrgl.fit({"x": x, "y": scale * (np.arange(60) + np.arange(60) % 3)}, spec)
    for view in ("curve", "levels", "map", "path"):
        assert texts(plot(model, view, "x", "svg", 300))


@pytest.mark.parametrize("seed", range(20))
def test_tick_labels_are_their_values(seed):
    random = np.random.default_rng(seed)
    span = 10.0 ** random.uniform(-30, 30)
    low = span * random.choice([-0.5, 0, 3, -1e4, 1e8])
    ticks = round_ticks(low, low + span, 5)
    read = [float(label.replace("−", "-").replace(",", "")) for label in ticks.values()]
    assert len(ticks) >= 2
    assert read == pytest.approx(list(ticks), abs=span / 1e4)


def test_a_letter_that_no_font_has_is_spelled_out():
    assert lettering.drawable("Ωж") == ("Ωж", [lettering.OWN_FONT])
    assert lettering.drawable("\U0010fff0")[0] == "[U+10FFF0]"


def test_odd_names_stay_text_over_http(service, odd_model):
    base, label = f"/v1/models/{odd_model}/components", "a%2Fb%3Fc%23d%25"
    for url in (base, f"{base}/{label}"):
        reply = service.http.get(url, params={"format": "svg", "width": 900})
        assert reply.headers["content-type"] == "image/svg+xml"
        assert set(ODD_NAMES) <= set(texts(reply.content))
        assert b"<script" not in reply.content
        image = Image.open(io.BytesIO(service.http.get(url, params={"format": "png"}).content))
        assert (image.format, image.width) == ("PNG", 1280)


def test_a_plot_is_cached_by_its_tag_and_refusals_are_problems(service, odd_model):
    url = f"/v1/models/{odd_model}/path?format=svg"
    known = {"If-None-Match": service.http.get(url).raise_for_status().headers["etag"]}
    assert service.http.get(url, headers=known).status_code == 304
    assert service.http.get(f"{url}&width=400", headers=known).status_code == 200
    refusal(service.http.get(f"/v1/models/{odd_model}/components/none?format=png"), 404, "unknown_component")
