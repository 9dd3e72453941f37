"""The dashboard and the API docs, in a real browser."""

import csv
import io
import json
import os
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

import mrgl
from tests.programs import require
from tests.service.samples import CSV, held
from tests.service.server import Service
from tests.views.browser import PHONE, chromium, downloaded, drop, watched_page
from tests.views.tables import ODD_NAMES, as_csv, odd_table


@pytest.fixture(scope="module")
def browser():
    with chromium(require("chromium", "chromium-browser")) as running:
        yield running


@pytest.fixture
def page(browser, service):
    with watched_page(browser, service.url) as opened:
        yield opened


def control(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def open_tab(page, name):
    page.locator(".tabs").get_by_text(name).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)


def expect_plots(page, count):
    expect(page.locator(".frame")).to_have_count(count)
    for frame in page.locator(".frame").all():
        frame.scroll_into_view_if_needed()
        assert frame.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def shown_command(scope):
    scope.get_by_text("Show as curl").click()
    expect(scope.locator(".curl code")).to_contain_text("curl")
    return scope.locator(".curl code").text_content()


def test_from_a_dropped_file_to_downloaded_predictions(page, service):
    page.goto("/")
    drop(page, "sample.csv", CSV)
    expect(page.locator(".facts")).to_contain_text("300 rows")
    control(page, "Target").select_option("y")
    page.get_by_label("Use noise").uncheck()
    control(page, "Shape of z").select_option("line")
    page.get_by_role("button", name="Fit").click()

    expect(page.get_by_role("table", name="Terms").get_by_role("link")).to_have_text(["x", "z", "kind"])
    model_id = page.url.split("/")[-1]
    spec = service.model(model_id)["spec"]
    assert (spec["exclude"], spec["terms"]["z"]["kind"]) == (["noise"], "linear")
    open_tab(page, "curves")
    expect_plots(page, 3)
    assert downloaded(page, "PNG").startswith(b"\x89PNG")
    open_tab(page, "selection")
    expect_plots(page, 2)

    open_tab(page, "export")
    model = mrgl.loads(downloaded(page, "Download model.json"))
    page.get_by_label("Table to read").fill("flats")
    assert b'FROM "flats"' in downloaded(page, "Download model.sql")

    open_tab(page, "predict")
    page.get_by_label("x", exact=True).fill("0.25")
    page.get_by_label("z", exact=True).fill("0.5")
    control(page, "kind").select_option("b")
    expected = model.predict({"x": [0.25], "z": [0.5], "kind": ["b"]}).predictions[0]
    expect(page.locator(".answer strong")).to_have_text(f"{expected:.4g}")
    expect(page.get_by_role("table", name="Contributions").locator("td.name")).to_have_text(
        ["x", "kind", "z"]
    )
    control(page, "Id column to carry").select_option("kind")
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "Download predictions").decode())))
    by_api = service.http.post(f"/v1/models/{model_id}/predict", content=CSV).json()["predictions"]
    assert [float(row["prediction"]) for row in rows] == by_api
    assert {row["kind"] for row in rows} == {"a", "b", "c"}


def test_odd_names_stay_text_on_a_phone_and_in_commands(browser, service, odd_model, tmp_path):
    def fits_the_screen():
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        expect(page.locator("main script")).to_have_count(0)

    with watched_page(browser, service.url, PHONE) as page:
        page.goto("/")
        drop(page, ODD_NAMES[2], as_csv(odd_table()))
        expect(page.locator("h1")).to_have_text(ODD_NAMES[2])
        expect(control(page, "Target").locator("option")).to_have_text(["Choose a column", *ODD_NAMES, "@y$"])
        fits_the_screen()
        page.goto(f"/#/models/{odd_model}")
        expect(page.locator("td.name a")).to_have_text(service.model(odd_model)["summary"]["selected"])
        fits_the_screen()
        page.get_by_role("link", name="a/b?c#d%").click()
        expect_plots(page, 1)
        fits_the_screen()
        open_tab(page, "predict")
        assert set(page.locator("td.name").all_text_contents()) == set(ODD_NAMES)
        fits_the_screen()
        command = shown_command(page.locator(".card", has_text="Try a row"))
        require("curl")
        reply = subprocess.check_output(
            ["sh", "-c", command], cwd=tmp_path, env=os.environ | {"no_proxy": "*"}
        )
        assert set(json.loads(reply)["contributions"]) == set(ODD_NAMES)


def test_an_ambiguous_file_is_settled_and_a_bad_spec_is_explained(page):
    page.refusals.append(422)
    page.goto("/")
    drop(page, "days.csv", b"day,y\n01/02/2024,a\n03/04/2024,b\n05/06/2024,c\n")
    expect(page.get_by_role("alert")).to_contain_text("date_format")
    control(page, "Dates date_format").select_option("dmy")
    page.get_by_role("button", name="Read days.csv again").click()
    expect(page.get_by_role("table", name="Columns")).to_contain_text("2024-02-01 to 2024-06-05")
    control(page, "Target").select_option("y")
    page.get_by_role("button", name="Fit").click()
    expect(page.get_by_role("alert")).not_to_be_empty()
    assert "/datasets/" in page.url


def test_a_fit_is_started_cancelled_and_deleted_by_keyboard(page, service):
    def tab_to(locator):
        locator.wait_for()
        for _ in range(40):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab does not reach it")

    def press(name, scope=page):
        tab_to(scope.get_by_role("button", name=name, exact=True))
        page.keyboard.press("Enter")

    dataset_id = service.upload(CSV)
    page.goto(f"/#/datasets/{dataset_id}")
    tab_to(control(page, "Target"))
    page.keyboard.press("y")
    with held(service, dataset_id):
        press("Fit")
        expect(page.get_by_role("status")).to_contain_text("Fitting")
        press("Cancel the fit")
        expect(page.get_by_text("The fit was cancelled")).to_be_visible()
    model_id = page.url.split("/")[-1]
    press("Delete")
    press("Delete", page.get_by_role("dialog"))
    expect(page.locator("h1")).to_have_text("Models")
    page.refusals.append(404)
    page.goto(f"/#/models/{model_id}")
    expect(page.get_by_text("This is not here")).to_be_visible()


def test_twenty_thousand_columns_are_searched_and_never_all_drawn(page, service):
    values = np.random.default_rng(0).integers(0, 99, (20_000, 12))
    dataset_id = service.upload(as_csv({f"gene{at}": column for at, column in enumerate(values)}))
    page.goto(f"/#/datasets/{dataset_id}")
    control(page, "Target").fill("gene0")
    page.get_by_role("button", name="Use none").click()
    page.get_by_label("Find columns").fill("gene1999")
    page.get_by_role("button", name="Use all").click()
    expect(page.get_by_text("Using 11 of 19,999 columns")).to_be_visible()
    assert len(re.findall(r"gene1999", shown_command(page.locator("form")))) == 11
    page.get_by_label("Find columns").fill("")
    assert page.locator("*").count() < 1500


def test_the_key_is_asked_for_and_never_shown(browser, tmp_path, service, odd_model):
    file = {
        "name": "kept.json",
        "mimeType": "",
        "buffer": service.http.get(f"/v1/models/{odd_model}/export").content,
    }
    locked = Service(tmp_path, api_key="open-sesame-open-sesame", workers=0, pool_size=1)
    with locked, watched_page(browser, locked.url) as page:
        page.refusals.append(401)
        page.goto("/#/models")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That key was not accepted")).to_be_visible()
        page.get_by_label("API key").fill("open-sesame-open-sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_text("No models yet")).to_be_visible()
        assert "Bearer $MRGL_API_KEY" in shown_command(page)
        page.get_by_label("Import a model").set_input_files(file)
        expect(page.locator("h1")).to_have_text("kept.json")
        open_tab(page, "selection")
        expect_plots(page, 2)
        assert "sesame" not in page.content()


def test_the_api_docs_work_offline(page):
    page.goto("/docs")
    page.locator(".opblock-summary-path", has_text="/health/live").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("alive")
