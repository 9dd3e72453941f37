"""What one sort tells about a batch of numeric columns: distinct values, fences, quantiles and knots."""

from dataclasses import dataclass

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray

# Values closer than this, relative to their size, differ only by rounding.
ROUNDING = 2.0**-48
# An outlier lies this many times the other values' span beyond them, in at most this share of the rows.
FENCE_GAP = 10.0
FENCE_SHARE = 0.01
# A knot interval this much shorter than a neighbour is merged away.
CROWDED = 1e-5


@dataclass(frozen=True)
class Profile:
    """Arrays have one entry for each column, except the ragged `distinct` and `repeats`."""

    observed: IntArray
    """How many cells are not missing."""
    quantiles: FloatArray
    """(columns, points) evenly spaced in probability, from the minimum to the maximum."""
    distinct: FloatArray
    """Each column's distinct values inside its fences, ascending, one column after another."""
    repeats: IntArray
    """How many rows hold each distinct value."""
    starts: IntArray
    counts: IntArray

    @property
    def low(self) -> FloatArray:
        return self.distinct[self.starts]

    @property
    def high(self) -> FloatArray:
        return self.distinct[self.starts + self.counts - 1]

    def at_ranks(self, columns: IntArray, ranks: IntArray) -> FloatArray:
        """Distinct values by rank. ranks: (columns, any)."""
        return np.asarray(self.distinct[self.starts[columns, None] + ranks])


def profile(x: FloatArray, fenced: bool) -> Profile:
    """x: (columns, rows), each with at least one value.

    With `fenced`, far outliers join the nearest inlier.
    """
    ordered = np.sort(x, axis=1)
    columns, rows = ordered.shape
    observed = np.full(columns, rows)
    gappy = np.isnan(ordered[:, -1])
    observed[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    steps = int(np.clip(rows // 16, 16, 256))
    quantiles = np.take_along_axis(ordered, spread_ranks(observed - 1, steps), axis=1)
    if fenced:
        _hold_outliers(ordered, observed)
    is_new = np.ones(ordered.shape, bool)
    # A comparison with NaN is false, so missing cells are never new.
    np.greater(np.diff(ordered, axis=1), ROUNDING * abs(ordered[:, 1:]), out=is_new[:, 1:])
    positions = np.flatnonzero(is_new)
    bounds = np.searchsorted(positions, np.arange(columns + 1) * rows)
    repeats = np.diff(positions, append=ordered.size)
    repeats[bounds[1:] - 1] -= rows - observed
    return Profile(observed, quantiles, ordered.ravel()[positions], repeats, bounds[:-1], np.diff(bounds))


def spread_ranks(last: IntArray, steps: int) -> IntArray:
    """Round i·last/steps, halves up, for i = 0 … steps. Doubling `steps` keeps every rank."""
    return (2 * np.arange(steps + 1) * last[:, None] + steps) // (2 * steps)


def _hold_outliers(ordered: FloatArray, observed: IntArray) -> None:
    depth = np.maximum(1, (FENCE_SHARE * observed).astype(int))[:, None]
    inwards = np.minimum(np.arange(depth.max() + 1), np.minimum(depth, observed[:, None] - 1))
    bottom = np.take_along_axis(ordered, inwards, axis=1)
    top = np.take_along_axis(ordered, observed[:, None] - 1 - inwards, axis=1)
    low, high = -_fence(-bottom, -top[:, -1:]), _fence(top, bottom[:, -1:])
    for column in np.flatnonzero((low > bottom[:, 0]) | (high < top[:, 0])):
        np.clip(ordered[column], low[column], high[column], out=ordered[column])


def _fence(tail: FloatArray, far_end: FloatArray) -> FloatArray:
    """The value just inside the innermost huge gap. tail: (columns, depth), descending from the maximum."""
    span = tail[:, 1:] - far_end
    huge = (tail[:, :-1] - tail[:, 1:] > FENCE_GAP * span) & (span > ROUNDING * abs(far_end))
    return np.asarray(np.where(huge, tail[:, 1:], tail[:, :1]).min(axis=1))


def crowded(knots: FloatArray) -> BoolArray:
    """Which intervals are negligible beside a neighbour. knots: (..., intervals + 1)."""
    gaps = np.diff(knots)
    neighbours = np.zeros_like(gaps)
    neighbours[..., 1:] = gaps[..., :-1]
    neighbours[..., :-1] = np.maximum(neighbours[..., :-1], gaps[..., 1:])
    return gaps < CROWDED * neighbours


def merge_crowded(knots: FloatArray) -> FloatArray:
    """Drop knots of one column that nearly coincide with the one before.

    Only small clusters merge: many close knots beside one wide gap are the bulk of the data, not noise.
    """
    gaps = np.diff(knots)
    keep = np.ones(len(knots), bool)
    for size in range(1, min(8, len(gaps) - 1) + 1):
        spans = knots[size:] - knots[:-size]
        beside = np.minimum(np.r_[np.inf, gaps[: len(gaps) - size]], np.r_[gaps[size:], np.inf])
        for first in np.flatnonzero(spans < CROWDED * beside):
            keep[first + 1 : first + size + 1] = False
    return knots[keep]
