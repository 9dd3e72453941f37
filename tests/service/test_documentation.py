"""Nothing that an operator or a caller can meet is missing from the docs."""

import re
from pathlib import Path

import app.api.problems  # noqa: F401 (imports every error that the API answers with)
from app.api.schemas import NewModel
from app.settings import Settings
from mrgl.errors import MrglError

DOCS = Path(__file__).parents[2] / "docs"
API, OPERATIONS = ((DOCS / name).read_text() for name in ("api.md", "operations.md"))


def test_every_route_is_documented(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    assert [route for route in routes if f"`{route}" not in API] == []


def test_every_spec_field_and_error_code_is_documented():
    def codes(error):
        return {error.code}.union(*map(codes, error.__subclasses__()))

    never_sent = {"error", "unavailable", "unsafe_store"}
    assert [
        name for name in {*NewModel.model_fields, *codes(MrglError)} - never_sent if f"`{name}`" not in API
    ] == []


def test_the_settings_are_those_documented():
    documented = set(re.findall(r"^\| `MRGL_(\w+)`", OPERATIONS, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_every_metric_is_documented(service, model):
    metrics = set(
        re.findall(r"^# TYPE (mrgl_\w+?)(?:_created)? ", service.http.get("/metrics").text, re.MULTILINE)
    )
    assert metrics == set(re.findall(r"`(mrgl_\w+)`", OPERATIONS))
