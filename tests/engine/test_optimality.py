"""The fit minimises the paper's objective, judged on a design that shares no code with the engine."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import special

import mrgl
from tests.engine.dense_design import blocks_of

ROWS = 300
SPECS = {
    "spline": {},
    "spline from level 2": {"min_level": 2},
    "haar": {"basis": "haar"},
    "fourier": {"basis": "fourier"},
    "fourier from level 1": {"basis": "fourier", "min_level": 1},
    "periodic": {"terms": {"wave": {"period": 0.5}, "gappy": {"period": 1}}},
    "linear": {"terms": {"line": {"kind": "linear"}, "gappy": {"kind": "linear"}}},
    "numbers as categories": {"terms": {"tied": {"kind": "categorical"}}},
    "groups": {"groups": {"mixed": ["line", "colour", "gappy"], "twins": ["noise", "twin"]}},
    "unpenalised": {
        "terms": {
            "line": {"kind": "linear", "penalized": False},
            "colour": {"penalized": False},
            "wave": {"penalized": False},
        }
    },
    "weighted": {"weights": "w", "offset": "offset"},
}


def make_table(family, spec):
    random = np.random.default_rng(7)
    line, wave, gappy, noise = random.random((4, ROWS))
    tied, colour = random.integers(0, 6, ROWS).astype(float), random.choice(["red", "green", "blue"], ROWS)
    eta = (
        2 * line
        + np.sin(4 * np.pi * wave)
        + (gappy > 0.5)
        + 0.3 * (tied - 2) ** 2 / 2
        + (colour == "red")
        - 2
    )
    gappy[:30] = np.nan
    y = {
        "gaussian": lambda: eta + 0.3 * random.normal(size=ROWS),
        "binomial": lambda: 1.0 * (random.logistic(size=ROWS) < 2 * eta),
        "poisson": lambda: 1.0 * random.poisson(np.exp(eta)),
        "gamma": lambda: random.gamma(8, np.exp(eta) / 8),
        "tweedie": lambda: random.gamma(3 * random.poisson(np.exp(eta / 2)), np.exp(eta / 2) / 3),
    }[family]()
    table = {"line": line, "wave": wave, "gappy": gappy, "noise": noise, "twin": 2 * noise, "tied": tied}
    table |= {"colour": colour, "y": y}
    if "weights" in spec:
        table |= {"w": random.uniform(0.2, 5, ROWS), "offset": 0.3 * random.normal(size=ROWS)}
    return table


class Fitted:
    """A model's solution, recovered from its predictions alone."""

    def __init__(self, table, spec):
        self.model = mrgl.fit(table, {"target": "y", **spec})
        self.y, self.weights = table["y"], table.get("w", np.ones(len(table["y"])))
        self.weights = self.weights / self.weights.mean()
        self.blocks = blocks_of(table, spec, self.weights)
        prediction = self.model.predict(table, contributions=True)
        self.mean, self.scale = prediction.predictions, self.model.path.points[self.model.path.chosen].scale
        self.coefficients = [
            self.project(block, prediction.contributions.get(block.term, 0)) for block in self.blocks
        ]

    def project(self, block, values):
        return block.columns.T @ (self.weights * values) / len(self.y)

    def assert_optimal(self, score):
        assert self.model.summary.converged
        assert abs(self.weights @ score) / len(score) < 1e-6
        for block, coefficients in zip(self.blocks, self.coefficients, strict=True):
            gradient, threshold = self.project(block, score), self.scale * block.unit_threshold
            norm = np.linalg.norm(coefficients)
            if threshold and norm < 1e-9:
                assert np.linalg.norm(gradient) <= threshold * (1 + 1e-5)
            else:
                np.testing.assert_allclose(gradient, threshold * coefficients / norm, atol=2e-5 * self.scale)
        assert any(np.linalg.norm(coefficients) > 1e-3 for coefficients in self.coefficients)


@pytest.mark.parametrize("method", ["theory", "cv"])
@pytest.mark.parametrize("name", SPECS)
def test_gaussian_fit_is_optimal_and_matches_a_general_solver(name, method):
    spec = {"method": method, "max_level": 4} | SPECS[name]
    table = make_table("gaussian", spec)
    fitted = Fitted(table, spec)
    residual = table["y"] - fitted.mean
    fitted.assert_optimal(residual)

    thresholds = [fitted.scale * block.unit_threshold for block in fitted.blocks]
    variables = [cp.Variable(block.columns.shape[1]) for block in fitted.blocks]
    eta = cp.Variable() + np.hstack([block.columns for block in fitted.blocks]) @ cp.hstack(variables)
    errors = cp.multiply(np.sqrt(fitted.weights), table["y"] - table.get("offset", 0) - eta)
    penalty = sum(
        threshold * cp.norm(variable) for threshold, variable in zip(thresholds, variables, strict=True)
    )
    best = cp.Problem(cp.Minimize(cp.sum_squares(errors) / (2 * ROWS) + penalty)).solve(cp.CLARABEL)
    ours = fitted.weights @ residual**2 / (2 * ROWS) + thresholds @ np.array(
        list(map(np.linalg.norm, fitted.coefficients))
    )
    assert ours == pytest.approx(best, rel=1e-6)
    assert fitted.model.summary.objective == pytest.approx(ours, rel=1e-9)


@pytest.mark.parametrize("name", SPECS)
def test_components_report_the_blocks_of_the_dense_design(name):
    spec = {"method": "theory", "max_level": 4} | SPECS[name]
    fitted = Fitted(make_table("gaussian", spec), spec)
    reported = {
        (component.name, level.level): (level.size, level.threshold, level.norm)
        for component in fitted.model.components(0, 100)
        for level in component.levels
        if level.size
    }
    expected = {
        (block.term, block.level): pytest.approx(
            (block.columns.shape[1], fitted.scale * block.unit_threshold, np.linalg.norm(coefficients)),
            abs=1e-9,
        )
        for block, coefficients in zip(fitted.blocks, fitted.coefficients, strict=True)
    }
    assert reported == expected


@pytest.mark.parametrize("name", ["spline", "weighted", "unpenalised"])
@pytest.mark.parametrize(
    ("family", "power"), [("binomial", 1), ("poisson", 1), ("gamma", 2), ("tweedie", 1.5)]
)
@pytest.mark.parametrize("method", ["theory", "cv"])
def test_every_family_is_optimal(family, power, name, method):
    spec = {"method": method, "family": family, "max_level": 3, "a0": 0.5} | SPECS[name]
    fitted = Fitted(make_table(family, spec), spec)
    fitted.assert_optimal((fitted.y - fitted.mean) * fitted.mean ** (1 - power))


def test_nearly_collinear_spectra_converge():
    random = np.random.default_rng(0)
    channels = np.linspace(0, 1, 30)
    shapes = np.exp(-(((channels - np.linspace(0, 1, 6)[:, None]) / 0.5) ** 2))
    amounts = random.normal(size=(100, 6)) * 0.3 ** np.arange(6)
    spectra = amounts @ shapes + 1e-5 * random.normal(size=(100, 30))
    table = {f"c{at}": column for at, column in enumerate(spectra.T)}
    table["y"] = 10 * amounts[:, 2] + 0.05 * random.normal(size=100)
    fitted = Fitted(table, {"method": "theory", "sigma": 1e-3, "max_level": 2})
    fitted.assert_optimal(table["y"] - fitted.mean)
    assert fitted.model.summary.duality_gap < 1e-9


def test_a_tall_table_is_optimal_too():
    """Here the Gram matrix is summed by knot intervals, and the columns are never dense."""
    random = np.random.default_rng(1)
    a, b, c = random.random((3, 150_000))
    b[::7] = np.nan
    kind = random.choice(list("pqrs"), len(a))
    y = (a > 0.3) + np.sin(40 * np.nan_to_num(b)) + (kind == "q") + 0.1 * random.normal(size=len(a))
    fitted = Fitted({"a": a, "b": b, "c": c, "kind": kind, "y": y}, {"method": "theory", "max_level": 6})
    fitted.assert_optimal(y - fitted.mean)


def test_estimated_sigma_is_the_size_of_the_residuals():
    table = make_table("gaussian", {})
    model = mrgl.fit(table, {"target": "y", "method": "theory"})
    assert model.summary.sigma == pytest.approx(
        np.std(table["y"] - model.predict(table).predictions), rel=1e-6
    )


def test_given_sigma_sets_the_thresholds():
    table = make_table("gaussian", {})
    model = mrgl.fit(table, {"target": "y", "method": "theory", "sigma": 0.4, "a0": 2, "epsilon": 0.1})
    for level in model.component("wave").levels:
        expected = 2 * 0.4 * (np.sqrt(2**level.level) + np.sqrt(2 * np.log(7 / 0.1))) / np.sqrt(ROWS)
        assert level.threshold == pytest.approx(expected)


@pytest.mark.parametrize("epsilon", [0.05, 0.5])
def test_pure_noise_stays_under_the_thresholds(epsilon):
    random, draws = np.random.default_rng(3), 100
    table = {f"x{at}": random.random(100) for at in range(20)}
    spec = {"target": "y", "method": "theory", "sigma": 1, "epsilon": epsilon, "cv": {"folds": 2}}
    fits = [mrgl.fit(table | {"y": random.normal(size=100)}, spec) for _ in range(draws)]
    assert sum(not model.summary.selected for model in fits) >= (1 - epsilon) * draws
    # The same noise does cross thresholds that are half as high, so the check can fail.
    assert mrgl.fit(table | {"y": random.normal(size=100)}, spec | {"a0": 0.5}).summary.selected


def test_the_thresholds_bound_the_chance_of_any_false_block():
    table = make_table("gaussian", {})
    model = mrgl.fit(table, {"target": "y", "method": "theory", "sigma": 1, "a0": 1})
    levels = [level for component in model.components(0, 100) for level in component.levels]
    assert sum(special.chdtrc(level.size, ROWS * level.threshold**2) for level in levels) <= 0.05


@pytest.mark.parametrize("seed", range(8))
def test_an_unpenalised_category_reports_its_own_size(seed):
    random = np.random.default_rng(seed)
    x, codes = random.normal(size=(3, 200)), random.integers(2 + seed, size=(2, 200))
    table = {"a": x[0], "b": x[1], "c": codes[0].astype(str), "d": codes[1].astype(str)}
    terms = {name: {"penalized": False} for name in table}
    model = mrgl.fit(
        table | {"y": x.sum(axis=0) + codes.sum(axis=0)}, {"target": "y", "terms": terms, "method": "theory"}
    )
    contributions = model.predict(table, contributions=True).contributions
    for component in model.components(0, 4):
        size = np.linalg.norm([level.norm for level in component.levels])
        assert size == pytest.approx(np.std(contributions[component.name]), rel=1e-6)
