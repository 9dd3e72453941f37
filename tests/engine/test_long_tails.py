"""The default fit where a few rows lie far out in a column, or far from the fit on the way.

Most draws are easy. The seeds are those that go wrong without the refit's safeguards.
"""

import numpy as np
import pytest

import mrgl

TEST_ROWS = 5000


def counts(z):
    return np.floor(np.exp(3 + 1.2 * z))


def fit_and_predict(x, y, family):
    """The terms that the training rows select, and the predictions for the last `TEST_ROWS`."""
    table = {f"x{at}": column for at, column in enumerate(x)} | {"y": 1.0 * y}
    model = mrgl.fit({name: v[:-TEST_ROWS] for name, v in table.items()}, {"target": "y", "family": family})
    predictions = model.predict({name: v[-TEST_ROWS:] for name, v in table.items()}).predictions
    return set(model.summary.selected), predictions


@pytest.mark.parametrize("seed", [4, 58, 84])
def test_a_strong_term_of_a_long_tailed_column_survives_a_binary_fit(seed):
    random = np.random.default_rng(seed)
    x = counts(random.normal(size=(4, 3000 + TEST_ROWS)))
    logs = np.log1p(x / 10)
    chance = 1 / (1 + np.exp(-2.5 * (logs[0] + np.sin(2 * logs[1]) - 1.6)))
    terms, predictions = fit_and_predict(x, random.binomial(1, chance), "binomial")
    assert terms >= {"x0", "x1"}
    assert np.mean((predictions - chance[-TEST_ROWS:]) ** 2) < 0.03 * chance.var()


@pytest.mark.parametrize("seed", [14, 16, 49, 50])
def test_a_strong_term_of_a_mostly_zero_column_survives_a_count_fit(seed):
    random = np.random.default_rng(seed)
    z = random.normal(size=(4, 1500 + TEST_ROWS))
    x = np.where(random.random(z.shape) < 0.8, 0, np.exp(z)).round(2)
    logs = np.log1p(x / 0.6)
    mean = np.exp(0.7 * (logs[0] + np.sin(2 * logs[1])) - 1.2)
    assert fit_and_predict(x, random.poisson(mean), "poisson")[0] >= {"x0", "x1"}


@pytest.mark.parametrize("seed", [30, 41, 45])
def test_a_few_huge_counts_do_not_throw_the_curves_about(seed):
    random = np.random.default_rng(seed)
    z = 0.9 * random.normal(size=500 + TEST_ROWS) + 0.4 * random.normal(size=(10, 500 + TEST_ROWS))
    mean = np.exp(0.7 * np.sin(2 * z[0]) + 1.5 * (z[1] > 0.9) + 2.5 * (z[2] > 2.3))
    y = random.poisson(mean * random.gamma(2, 0.5, len(mean)))
    _, predictions = fit_and_predict(counts(z), y, "poisson")
    assert np.quantile(predictions, 0.995) < 3 * y[:-TEST_ROWS].max()


@pytest.mark.parametrize("seed", [0, 7, 31])
def test_a_step_among_tied_counts_leaves_their_tail_calm(seed):
    random = np.random.default_rng(seed)
    x = np.floor(np.exp(1.5 + 0.9 * random.normal(size=(2, 20_000 + TEST_ROWS))))
    mean = 1.0 * (x[0] > 5)
    _, predictions = fit_and_predict(x, mean + random.normal(size=len(mean)), "gaussian")
    tail = x[0, -TEST_ROWS:] > 30
    assert np.sqrt(np.mean((predictions[tail] - 1) ** 2)) < 0.28
