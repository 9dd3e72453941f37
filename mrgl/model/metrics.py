"""The usual figures of fit for each family."""

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.families import Binomial, Family
from mrgl.results import Metrics


def measure(
    family: Family, y: FloatArray, eta: FloatArray, weights: FloatArray, offset: FloatArray
) -> Metrics:
    """The baselines are the best intercept, with the offset, and the mean, both on these same rows."""
    shares, mean = weights / weights.sum(), family.mean(eta)
    errors = y - mean
    deviance = max(float(family.deviance_and_score(y, eta)[0] @ shares), 0)
    squared, variance = errors**2 @ shares, (y - y @ shares) ** 2 @ shares
    figures = {"rmse": np.sqrt(squared), "mae": abs(errors) @ shares}
    if y.min() < y.max():
        figures["r2"] = 1 - squared / max(variance, 1e-300)
        null = family.deviance_and_score(y, _best_intercept(family, y, shares, offset) + offset)[0] @ shares
        figures["deviance_explained"] = 1 - deviance / null if null > 0 else np.nan
    if isinstance(family, Binomial):
        figures["brier"] = squared
        figures["log_loss"] = (np.logaddexp(0, eta) - y * eta) @ shares
        figures["accuracy"] = np.where(eta > 0, y, 1 - y) @ shares
        figures["auc"] = _area_under_curve(eta, y * shares, (1 - y) * shares)
    defined = {name: float(value) for name, value in figures.items() if np.isfinite(value)}
    return Metrics(rows=len(y), deviance=min(float(deviance), 1e300), **defined)


def _best_intercept(family: Family, y: FloatArray, shares: FloatArray, offset: FloatArray) -> float:
    intercept = float(family.intercept(y, shares[:, None], offset)[0])
    for _ in range(50 if offset.any() else 0):
        eta = intercept + offset
        step = family.deviance_and_score(y, eta)[1] @ shares / max(float(family.weight(eta) @ shares), 1e-300)
        intercept += float(np.clip(step, -1, 1))
        if abs(step) < 1e-8:
            break
    return intercept


def _area_under_curve(scores: FloatArray, positive: FloatArray, negative: FloatArray) -> float:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    order = np.argsort(scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    positive, negative = np.add.reduceat(positive[order], starts), np.add.reduceat(negative[order], starts)
    pairs = positive.sum() * negative.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else np.nan
