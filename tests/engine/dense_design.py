"""The estimator written out densely, from the method page and SciPy alone, to check the engine against."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.interpolate import CubicSpline


@dataclass
class Block:
    term: str
    level: int
    columns: np.ndarray
    """Orthonormal under the weighted empirical inner product."""
    unit_threshold: float


def dyadic(distinct, level, max_level, extra=0):
    """Knots up to a level. Steps (extra=1) divide the values themselves, splines the gaps between them."""
    span = len(distinct) - 1 + extra
    count = min(2**max_level, span)
    finest = np.floor(np.arange(count + 1) * span / count + 0.5).astype(int)
    ranks = finest[np.unique(np.floor(np.arange(2**level + 1) * count / 2**level + 0.5).astype(int))]
    return distinct[np.minimum(ranks, len(distinct) - 1)]


def smooth_span(x, options, level, max_level):
    distinct = np.unique(x)
    if options.get("period"):
        angles = np.outer(2 * np.pi * x / options["period"], np.arange(1, 2**level // 2 + 1))
        return np.c_[np.cos(angles), np.sin(angles)]
    if options["basis"] == "fourier":
        return np.cos(np.outer(np.pi * (x - x.min()) / np.ptp(x), np.arange(1, 2**level + 1)))
    if options["basis"] == "haar":
        return 1.0 * (x[:, None] >= dyadic(distinct, level, max_level, extra=1)[1:-1])
    knots = dyadic(distinct, level, max_level)
    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(x)


def span(values, options, level, max_level):
    if values.dtype.kind in "UO" or options.get("kind") == "categorical":
        labels = np.array([str(value) for value in values])
        return 1.0 * (labels[:, None] == np.unique(labels))
    seen = ~np.isnan(values)
    x = values[seen]
    present = x[:, None] if options.get("kind") == "linear" else smooth_span(x, options, level, max_level)
    full = np.zeros((len(values), present.shape[1] + 1))
    full[seen, :-1], full[~seen, -1] = present, 1
    return full


def blocks_of(table, spec, weights):
    rows, root = len(weights), np.sqrt(weights)[:, None]
    groups, terms, max_level = spec.get("groups", {}), spec.get("terms", {}), spec["max_level"]
    taken = {"y", "w", "offset", *(name for members in groups.values() for name in members)}
    names = [*(set(table) - taken), *groups]
    penalized = [name for name in names if terms.get(name, {}).get("penalized", True)]
    margin = np.sqrt(2 * np.log(max(len(penalized), 1) / spec.get("epsilon", 0.05)))
    blocks = []
    for name in names:
        options = {"basis": spec.get("basis", "spline")} | terms.get(name, {})
        if name in groups:
            spans = {0: np.hstack([span(table[member], {"kind": "linear"}, 0, 0) for member in groups[name]])}
        elif options.get("kind", "smooth") != "smooth" or table[name].dtype.kind in "UO":
            spans = {0: span(table[name], options, 0, 0)}
        else:
            first = max(spec.get("min_level", 0), options["basis"] == "haar" or "period" in options)
            spans = {k: span(table[name], options, k, max_level) for k in range(first, max_level + 1)}
        lower = root / np.sqrt(rows)
        for level, functions in spans.items():
            rest = root * functions - lower @ (lower.T @ (root * functions))
            vectors, sizes, _ = linalg.svd(rest, full_matrices=False)
            new = vectors[:, sizes > 1e-8 * np.sqrt(rows)]
            lower = np.c_[lower, new]
            threshold = (np.sqrt(lower.shape[1] - 1) + margin) / np.sqrt(rows) * (name in penalized)
            if new.size:
                blocks.append(Block(name, level, new / root * np.sqrt(rows), threshold))
    return blocks
