"""Additive models with a known mean. Each draws (x, linear predictor) for a number of rows and columns."""

from itertools import pairwise

import numpy as np

TAU = 2 * np.pi


def mixed(random, rows, columns=100):
    """Six terms, from a line to a jump."""
    x = random.random((rows, columns))
    line, slow, fast, kink, jump, chirp = x.T[:6]
    eta = 2 * line + np.sin(TAU * slow) + np.sin(8 * TAU * fast) + 4 * abs(kink - 0.4) + 1.5 * (jump > 0.6)
    return x, eta + 3 * np.sqrt(chirp * (1 - chirp)) * np.sin(1.05 * TAU / (chirp + 0.15))


def equicorrelated(random, rows, columns=200):
    """Lin and Zhang's (2006) four functions, of columns that all correlate at 0.5."""
    x = (random.random((rows, 1)) + random.random((rows, columns))) / 2
    sine, cosine, third = np.sin(TAU * x[:, 3]), np.cos(TAU * x[:, 3]), np.sin(TAU * x[:, 2])
    fourth = np.polyval([3, 1.8, 0.6, 0], sine) + np.polyval([2.4, 0, 1.2, 0], cosine)
    return x, 5 * x[:, 0] + 12 * (x[:, 1] - 0.5) ** 2 + 4 * third / (2 - third) + fourth


def chain(random, rows, columns=300):
    """Seven terms of normal columns, each correlated at 0.6 with the next."""
    x = random.normal(size=(columns, rows))
    for previous, column in pairwise(x):
        column[:] = 0.6 * previous + 0.8 * column
    lines = 0.9 * x[0] - 0.6 * x[2] + 0.6 * x[5]
    return x.T, lines + np.cos(2 * x[1]) + 0.4 * x[3] ** 2 + np.tanh(3 * x[4]) + np.logaddexp(0, 2 * x[6])


def few_smooth(random, rows, columns=4):
    """Gu and Wahba's (1991) three functions, and a column of noise."""
    x = random.random((rows, columns))
    u = x[:, 2]
    bumps = 2e5 * u**11 * (1 - u) ** 6 + 1e4 * u**3 * (1 - u) ** 10
    return x, 2 * np.sin(np.pi * x[:, 0]) + np.exp(2 * x[:, 1]) + bumps


def single(random, rows, columns=1):
    """A damped wave."""
    x = random.random((rows, columns))
    return x, 6 * np.exp(-3 * x[:, 0]) * np.sin(2 * TAU * x[:, 0])


def weak(random, rows, columns=100):
    """Twenty waves that fade towards the noise."""
    x, term = random.random((rows, columns)), np.arange(20)
    return x, np.cos(x[:, :20] * (3 + 1.7 * (term % 5)) + term) @ (1.6 / np.sqrt(2 + term))


def rounded(random, rows, columns=40):
    """Skewed, correlated counts with many ties."""
    x = np.floor(
        np.exp(1.5 + 0.7 * random.normal(size=(rows, columns)) + 0.6 * random.normal(size=(rows, 1)))
    )
    return x, np.log1p(x[:, 0]) - 0.05 * x[:, 1] + (x[:, 2] > 5) + np.sin(np.sqrt(x[:, 3]))


def mean(eta, family):
    if family == "binomial":
        return 1 / (1 + np.exp(eta.mean() - eta))
    return np.exp(0.3 * (eta - eta.mean())) if family == "poisson" else eta


def outcome(random, eta, family, noise=1.0):
    expected = mean(eta, family)
    if family == "gaussian":
        return expected + noise * random.normal(size=len(eta))
    return 1.0 * (random.binomial(1, expected) if family == "binomial" else random.poisson(expected))


def as_columns(x, y=None):
    columns = {f"x{at}": column for at, column in enumerate(np.ascontiguousarray(x.T))}
    return columns if y is None else columns | {"y": y}
