"""Any table and spec give a consistent model, or a refusal that names its cause."""

import numpy as np
import pytest

import mrgl

COLUMNS = [
    lambda random, rows: random.normal(size=rows) * 10.0 ** random.integers(-9, 9),
    lambda random, rows: np.exp(3 * random.normal(size=rows)),
    lambda random, rows: 1.0 * random.integers(0, random.integers(1, 7), rows),
    lambda random, rows: random.exponential(size=rows) * (random.random(rows) < 0.1),
    lambda random, rows: np.where(random.random(rows) < random.random(), np.nan, random.random(rows)),
    lambda random, rows: np.where(random.random(rows) < 0.5, np.nan, 1.0),
    lambda random, rows: np.datetime64("2020-01-01") + random.integers(0, 900, rows),
    lambda random, rows: random.choice(np.array([None, *"abcdefgh"][: random.integers(2, 9)]), rows),
    lambda random, rows: random.zipf(1.3, rows).astype(str),
]
OPTIONS = [
    {},
    {},
    {"basis": "haar"},
    {"basis": "fourier"},
    {"period": 2.5},
    {"kind": "linear"},
    {"min_level": 2},
]
OUTCOMES = {
    "gaussian": lambda random, eta: eta + random.normal(size=len(eta)) * random.choice([0, 0.01, 1]),
    "binomial": lambda random, eta: random.logistic(size=len(eta)) < eta * random.choice([1, 20]) - 1,
    "poisson": lambda random, eta: random.poisson(np.exp(eta) * random.choice([0.1, 1, 1e5])),
    "gamma": lambda random, eta: random.gamma(random.choice([0.5, 50]), np.exp(eta)),
    "tweedie": lambda random, eta: random.gamma(random.poisson(np.exp(eta / 2)), np.exp(eta / 2)),
}


def draw(seed):
    random = np.random.default_rng(seed)
    rows, family = random.choice([6, 15, 60, 300]), str(random.choice(list(OUTCOMES)))
    table = {f"c{at}": random.choice(COLUMNS)(random, rows) for at in range(random.integers(1, 12))}
    eta, terms = np.zeros(rows), {}
    for name, values in table.items():
        ranks = np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[1]
        eta += random.choice([0, 1]) * np.sin(5 * ranks / (ranks.max() + 1))
        terms[name] = {} if values.dtype.kind in "OU" else dict(random.choice(OPTIONS))
    terms["c0"]["penalized"] = bool(random.random() < 0.8 or rows < 300 or table["c0"].dtype.kind == "U")
    spec = {"target": "y", "family": family, "method": str(random.choice(["auto", "auto", "cv", "theory"]))}
    if len(table) > 3 and random.random() < 0.3:
        spec["groups"], terms["c1"], terms["c2"] = {"both": ["c1", "c2"]}, {}, {}
    for role, values in (
        ("weights", random.exponential(size=rows)),
        ("offset", random.normal(size=rows) / 3),
    ):
        if random.random() < 0.3:
            spec[role], table[role] = role, values
    table["y"] = OUTCOMES[family](random, eta)
    if random.random() < 0.3:
        spec["cv"] = {str(random.choice(["group", "time"])): "key"}
        table["key"] = np.arange(rows) % random.integers(2, 9)
    return table, spec | {"terms": terms}


@pytest.mark.parametrize("seed", range(40))
def test_a_random_fit_is_consistent(seed):
    table, spec = draw(seed)
    if spec["family"] == "binomial" and len(set(table["y"])) == 1:
        with pytest.raises(mrgl.InvalidData, match="two classes"):
            mrgl.fit(table, spec)
        return
    model = mrgl.loads(mrgl.fit(table, spec).to_json())
    assert model.summary.converged or "not_converged" in [warning.code for warning in model.warnings]
    assert model.evaluate(table).metrics.deviance == pytest.approx(
        model.summary.training.deviance, rel=1e-5, abs=1e-8
    )
    result = model.predict(table, interval="confidence")
    assert (
        result.lower is None
        or ((result.lower <= result.predictions) & (result.predictions <= result.upper)).all()
    )
    for name in model.term_names:
        assert model.component(name, alpha=1).selected == (name in model.summary.selected)
