"""Cubic B-splines and steps for many columns at once, and the nested levels that they span."""

from functools import cache

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.profile import spread_ranks

CELLS_A_KNOT = 4


class Locator:
    """Finds each value's knot interval, for all columns together.

    An even grid over a column's range leads to the last knot before a value's cell. A binary search without
    branches then passes the knots within the cell, of which there is seldom more than one.
    """

    def __init__(self, knots: list[FloatArray] | FloatArray) -> None:
        counts = np.array(list(map(len, knots)))
        self.left_ends: FloatArray = np.concatenate(knots)
        """Column after column. Each one's last knot is replaced by infinity, which ends its search."""
        self._ends = counts.cumsum()[:, None] - 1
        self.origins = self._ends + 1 - counts[:, None]
        self._low, self._first_cell = self.left_ends[self.origins], CELLS_A_KNOT * self.origins
        spans = np.maximum(self.left_ends[self._ends] - self._low, 1e-290)
        self._scale = (CELLS_A_KNOT * counts[:, None] - 1) / spans
        column = np.arange(len(counts)).repeat(counts)
        cells = np.delete(self._cell(self.left_ends[:, None], column), [self.origins, self._ends])
        held = np.bincount(cells, minlength=CELLS_A_KNOT * len(column))
        # Each earlier column's two end knots are in no cell.
        self._before = held.cumsum() - held + 2 * column.repeat(CELLS_A_KNOT)
        self._leaps = [1 << power for power in reversed(range(1, int(held.max()).bit_length()))]
        self.left_ends[self._ends] = np.inf

    def __call__(self, x: FloatArray) -> IntArray:
        """x: (columns, rows), within the knots and never NaN. Returns places in `left_ends`."""
        # Clipping is quicker than checking bounds.
        position: IntArray = self._before.take(self._cell(x, slice(None)), mode="clip")
        for leap in self._leaps:
            ahead = np.minimum(position + leap, self._ends)
            position += leap * (x >= self.left_ends.take(ahead, mode="clip"))
        position += x >= self.left_ends[1:].take(position, mode="clip")
        return position

    def _cell(self, x: FloatArray, column: IntArray | slice) -> IntArray:
        """Never falls as x rises, whatever the rounding, which makes the search exact."""
        cell: IntArray = ((x - self._low[column]) * self._scale[column]).astype(np.intp)
        cell += self._first_cell[column]
        return cell


def pad(knots: FloatArray) -> FloatArray:
    """Repeat each end twice more, so that interval i finds its six surrounding knots at i … i + 5."""
    return np.concatenate([knots[..., [0, 0]], knots, knots[..., [-1, -1]]], axis=-1)


def blossom(
    padded: FloatArray, interval: IntArray, x: FloatArray, y: FloatArray, z: FloatArray
) -> list[FloatArray]:
    """The four cubic B-splines that live on each interval, by de Boor's recurrence.

    With x = y = z these are their values. With three neighbouring knots of a finer spline they are their
    coefficients in that spline's basis. `interval` indexes the flattened `padded`.
    """
    flat = padded.ravel()
    knot = [flat[shift:].take(interval, mode="clip") for shift in range(6)]
    rise = (x - knot[2]) / (knot[3] - knot[2])
    left = (1 - rise) * (knot[3] - y) / (knot[3] - knot[1])
    right = rise * (y - knot[2]) / (knot[4] - knot[2])
    first = left * (knot[3] - z) / (knot[3] - knot[0])
    last = right * (z - knot[2]) / (knot[5] - knot[2])
    middle = 1 - left - right
    rising = middle * (z - knot[1]) / (knot[4] - knot[1])
    return [first, left - first + middle - rising, rising + right - last, last]


@cache
def nested_knots(intervals: int) -> list[IntArray]:
    """For level 0, 1, …: the positions, among the finest knots, of all knots up to that level."""
    last = np.array([intervals])
    return [np.unique(spread_ranks(last, 2**level)) for level in range((intervals - 1).bit_length() + 1)]


@cache
def new_knots(intervals: int, level: int) -> IntArray:
    """Which of a level's knots the level before lacks."""
    nested = nested_knots(intervals)
    return np.flatnonzero(~np.isin(nested[level], nested[level - 1]))


def natural_hierarchy(knots: FloatArray) -> tuple[FloatArray, IntArray]:
    """A basis of the natural splines without the constant, coarse to fine, as finest B-spline coefficients.

    Level 0 is the line. Each later level adds its own B-splines at its new knots: these are local and
    bounded, so the basis stays well conditioned however uneven the knots are.
    knots: (terms, K + 1). Returns (terms, K, K + 3) and the level of each of the K functions.
    """
    terms, intervals = len(knots), knots.shape[1] - 1
    fine = pad(knots)
    around = fine[:, :-2], fine[:, 1:-1], fine[:, 2:]
    functions = np.zeros((terms, intervals + 1, intervals + 3))
    functions[:, 0] = sum(part - knots[:, :1] for part in around) / (3 * (knots[:, -1:] - knots[:, :1]))
    nested, levels = nested_knots(intervals), [0]
    coefficient = np.arange(intervals + 3)
    for level, positions in enumerate(nested[1:], start=1):
        coarse, count = pad(knots[:, positions]), len(positions) - 1
        interval = np.clip(np.searchsorted(positions, coefficient - 1, side="right") - 1, 0, count - 1)
        values = np.array(blossom(coarse, interval + np.arange(terms)[:, None] * coarse.shape[1], *around))
        # B-spline i + 1 belongs to knot i. Those of old knots go to a spare last row.
        new = new_knots(intervals, level)
        row = np.full(count + 3, intervals)
        row[new + 1] = len(levels) + np.arange(len(new))
        functions[:, row[interval + np.arange(4)[:, None]], coefficient] = values.transpose(1, 0, 2)
        # A zero second derivative at each end ties the second B-spline to the third.
        for end, inner, further, spline, tied in ((2, 3, 4, 1, 2), (-3, -4, -5, count + 1, count)):
            if row[tied] < intervals:
                near, far = coarse[:, inner] - coarse[:, end], coarse[:, further] - coarse[:, end]
                own = np.flatnonzero((interval <= spline) & (spline < interval + 4))
                functions[:, row[tied], own] += (near / (near + far))[:, None] * values[
                    spline - interval[own], :, own
                ].T
        levels += [level] * len(new)
    return functions[:, :-1], np.array(levels)


def step_hierarchy(cells: int) -> tuple[FloatArray, IntArray]:
    """The same for steps: each level splits the cells of the one before. Returns (1, K − 1, K)."""
    nested, functions, levels = nested_knots(cells), [], []
    cell = np.arange(cells)
    for level, positions in enumerate(nested[1:], start=1):
        for at in new_knots(cells, level):
            functions.append((positions[at] <= cell) & (cell < positions[at + 1]))
            levels.append(level)
    return np.array(functions, float).reshape(1, cells - 1, cells), np.array(levels, int)


def roughness_root(knots: FloatArray, functions: FloatArray) -> FloatArray:
    """R with RRᵀ = ∫f″g″, for rows of B-spline coefficients, on the knots scaled to a range of 1."""
    padded = pad((knots - knots[0]) / (knots[-1] - knots[0]))
    slopes = np.diff(functions) / (padded[3:] - padded[:-3])
    bends = np.diff(slopes) / (padded[3:-1] - padded[1:-3])
    # f″ is linear between knots: its mean and its rise there are orthogonal parts.
    lengths = np.sqrt(np.diff(padded[2:-2]))
    return np.hstack([(bends[:, 1:] + bends[:, :-1]) * lengths, np.diff(bends) * lengths / np.sqrt(3)])
