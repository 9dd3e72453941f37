"""The model file is what its page says, so others can score it without this library."""

import json
from pathlib import Path

import numpy as np
from scipy.interpolate import BSpline

import mrgl
from mrgl.model import document
from mrgl.terms import bases
from tests.views.tables import new_rows, training

PAGE = (Path(__file__).parents[2] / "docs/exports.md").read_text()


def test_every_field_is_documented():
    parts = [document.Document, document.Term, document.Effect, document.Continuation, document.Uncertainty]
    parts += [document.Packed, bases.SplineBasis, bases.StepBasis, bases.FourierBasis, bases.CategoryBasis]
    assert not [name for part in parts for name in part.model_fields if f"`{name}`" not in PAGE]


def effect_by_the_page(effect, x):
    basis, c = effect["basis"], np.sum(effect["coefficients"], axis=0)
    if x is None or x != x:
        return c[-1]
    if basis["name"] == "categorical":
        return dict(zip(basis["categories"], c, strict=False)).get(x if isinstance(x, str) else f"{x:g}", 0)
    if basis["name"] == "fourier":
        if basis["period"] is None:
            u = np.clip((x - basis["low"]) / (basis["high"] - basis["low"]), 0, 1)
            return c[:-1] @ np.cos(np.pi * u * np.arange(basis["waves"] + 1))
        angles = 2 * np.pi * (x - basis["low"]) / basis["period"] * np.arange(1, basis["waves"] // 2 + 1)
        return c[0] + c[1:-1:2] @ np.cos(angles) + c[2:-1:2] @ np.sin(angles)
    knots = basis["knots"]
    if basis["name"] == "haar":
        return c[sum(x >= knot for knot in knots[1:-1])]
    inside, beyond = np.clip(x, knots[0], knots[-1]), effect["continuation"]
    d = (np.clip(x, beyond["low"], beyond["high"]) - inside) / (knots[-1] - knots[0])
    spline = BSpline(np.pad(knots, 3, "edge"), c[:-1], 3)
    return spline(inside) + d * beyond["rise_below" if d < 0 else "rise_above"]


def test_the_pages_recipe_gives_the_predictions():
    model = mrgl.fit(*training("poisson"))
    file, rows = json.loads(model.to_json()), new_rows()
    rows |= {"city": np.resize(["Oslo", "Paris", None], 200), "meal": np.resize(["hot", "cold"], 200)}
    numbers = rows | {"when": (rows["when"] - np.datetime64(0, "s")) / np.timedelta64(1, "s")}
    effects = [effect for term in file["terms"] if term["verdict"] != "absent" for effect in term["effects"]]
    parts = [[effect_by_the_page(effect, x) for x in numbers[effect["column"]]] for effect in effects]
    eta = file["intercept"] + np.sum(parts, axis=0) + rows["shift"] + np.log(rows["years"])
    np.testing.assert_allclose(np.log(model.predict(rows).predictions), np.minimum(eta, 300), atol=1e-9)
