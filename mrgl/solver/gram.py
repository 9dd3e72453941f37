"""The weighted Gram matrix of a working set for every fold, grown as the set grows."""

from copy import copy
from functools import partial

import numpy as np
from scipy import sparse

from mrgl.arrays import FloatArray, IntArray
from mrgl.errors import InvalidSpec
from mrgl.folds import Folds
from mrgl.solver.working_set import WorkingSet
from mrgl.terms.stack import row_chunks
from mrgl.threads import each, lent_to_blas

MOST_COLUMNS = 12_000
PAIR_CHUNK = 1 << 16
# Directions of the unpenalised columns with less than this share of the largest variance are aliased.
ALIASED = 1e-13


class Gram:
    """H = QᵀWQ/n over each fit's training rows, with the unpenalised columns u eliminated.

    With EᵀE = Hᵤᵤ⁺ (`whitening`) and C = E Hᵤₚ (`coupling`), `matrix` is Hₚₚ − CᵀC. For the intercept alone,
    that centres the columns. Arrays have a leading axis for the fits.
    """

    def __init__(self, working: WorkingSet, weights: FloatArray, folds: Folds) -> None:
        self.working, self.weights, self._folds = working, weights, folds
        free = working.free
        products = self._products(0)
        # An empty column must not take up the eigenvectors' rounding errors, magnified.
        squares = products[0].diagonal()[None, :free]
        scale = (squares > 1e-200) / np.sqrt(np.maximum(squares, 1e-200))
        variances, directions = np.linalg.eigh(products[:, :free, :free] * scale[:, None] * scale[:, :, None])
        kept = variances > ALIASED * variances[:, -1:]
        self.free_rank: IntArray = kept.sum(axis=1)
        self.whitening: FloatArray = (
            (kept / np.sqrt(np.where(kept, variances, 1)))[:, :, None] * directions.mT * scale[:, None]
        )
        self.coupling: FloatArray = self.whitening @ products[:, :free, free:]
        self.matrix: FloatArray = self._eliminated(products[:, free:, free:], self.coupling)

    def grow(self) -> None:
        """Catch up with the working set."""
        free, known = self.working.free, self.matrix.shape[1]
        size = len(self.working) - free
        if size == known:
            return
        products = self._products(free + known)
        coupling = self.whitening @ products[:, :free]
        self.coupling = np.concatenate([self.coupling, coupling], axis=2)
        added = self._eliminated(products[:, free:], coupling)
        if not known:
            self.matrix = added
            return
        matrix = np.empty((len(added), size, size))
        matrix[:, :known, :known], matrix[:, :, known:] = self.matrix, added
        matrix[:, known:, :known] = added[:, :known].mT
        self.matrix = matrix

    def only(self, fit: int) -> "Gram":
        """A view of one fit."""
        view = copy(self)
        for name in ("free_rank", "whitening", "coupling", "matrix"):
            setattr(view, name, getattr(self, name)[fit : fit + 1])
        view._folds = self._folds.only(fit)
        return view

    def eliminate(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Split Qᵀr/n, (fits, columns, problems), into its whitened unpenalised part and what is left."""
        free = self.whitening @ scores[:, : self.working.free]
        return free, scores[:, self.working.free :] - self.coupling.mT @ free

    def complete(self, free: FloatArray, step: FloatArray) -> FloatArray:
        """Prefix a step in the penalised coefficients with the best one in the unpenalised."""
        return np.concatenate([self.whitening.mT @ (free - self.coupling @ step), step], axis=1)

    def _eliminated(self, products: FloatArray, coupling: FloatArray) -> FloatArray:
        """Subtract CᵀC in place, a fit at a time to bound the temporaries."""
        for own, left, right in zip(products, self.coupling, coupling, strict=True):
            own -= left.T * right if len(right) == 1 else left.T @ right  # noqa: PLW2901
        return products

    def _products(self, start: int) -> FloatArray:
        """Columns `start` onwards of H, as (fits, columns, new columns). Each segment is summed once."""
        working, trains = self.working, self._folds.trains
        if len(working) > MOST_COLUMNS:
            raise InvalidSpec(
                f"The fit needs more than {MOST_COLUMNS:,} coefficients at once. Use fewer columns or a "
                "lower `max_level` or, with method theory, raise `sigma` or `a0`."
            )
        multiply = _by_intervals if _intervals_are_cheaper(working, start, trains.shape[1]) else _by_columns
        shape = (len(working), len(working) - start)
        weights, products = self.weights / working.design.rows, np.empty((len(trains), *shape))
        # A fit is the first fit's sum less its own held-out segments, so those are gathered in its place.
        started = np.zeros(len(trains), bool)
        for segment, used in zip(self._folds.segments, trains.T, strict=True):
            if used[0]:
                part = multiply(working, weights, segment, start)
                for fit in [0, *np.flatnonzero(~used)]:
                    np.add(products[fit] if started[fit] else 0, part, out=products[fit])
                    started[fit] = True
        np.subtract(products[0], products[1:], out=products[1:])
        return products


def _by_columns(working: WorkingSet, weights: FloatArray, rows: slice, start: int) -> FloatArray:
    """(BT)ᵀW(BT): dense products, at a cost that grows with the square of the columns."""
    products = np.zeros((len(working), len(working) - start))
    for chunk, columns in working.dense_chunks(rows):
        with lent_to_blas(products.size * columns.shape[1]):
            if start:
                products += columns @ (columns[start:] * weights[chunk]).T
            else:
                # One array times its own transpose takes half the work.
                rooted = columns * np.sqrt(weights[chunk])
                products += rooted @ rooted.T
    return products


def _by_intervals(working: WorkingSet, weights: FloatArray, rows: slice, start: int) -> FloatArray:
    """Tᵀ(BᵀWB)T: sums over pairs of knot intervals, at a cost that grows with the square of the terms."""
    columns, new = working.by_term(), working.by_term(start)
    located = {term: working.design.locate(term) for term in columns}
    maps = {
        term: stack.transform(place, working.index[columns[term]]) for term, (stack, place) in located.items()
    }
    products = np.zeros((len(working), len(working)))

    def add_pairs(term: int, bands: dict[int, tuple[IntArray, FloatArray]], weights: FloatArray) -> None:
        crosses = _Crossing(*bands[term], weights, located[term][0].slots)
        for other in (other for other in columns if other not in new or other <= term):
            cross = maps[term].T @ (crosses.with_band(*bands[other], located[other][0].slots) @ maps[other])
            products[np.ix_(columns[term], columns[other])] += cross
            if other != term:
                products[np.ix_(columns[other], columns[term])] += cross.T

    def band(rows: slice, term: int) -> tuple[IntArray, FloatArray]:
        stack, place = located[term]
        return stack.band(place, rows)

    for chunk in row_chunks(rows, PAIR_CHUNK):
        numbers = 4 * len(columns) * (chunk.stop - chunk.start)
        found = each(partial(band, chunk), located, numbers)
        work = partial(add_pairs, bands=dict(zip(located, found, strict=True)), weights=weights[chunk])
        # The last terms have the most pairs.
        list(each(work, reversed(new), numbers))
    return products[:, start:]


class _Crossing:
    """One term's weighted raw functions on some rows, ready to be multiplied by others'."""

    def __init__(self, first: IntArray, values: FloatArray, weights: FloatArray, slots: int) -> None:
        rows, self._width = values.shape
        self._slots = slots
        self._indices = (first[:, None] + np.arange(self._width, dtype=np.int32)).ravel()
        self._values = (values * weights[:, None]).ravel()
        self._row_starts = np.arange(0, rows * self._width + 1, self._width, dtype=np.int32)

    def with_band(self, first: IntArray, values: FloatArray, slots: int) -> FloatArray:
        """BᵀW times the other's B, as (own slots, its slots)."""
        rows, width = values.shape
        intervals = slots - width + 1
        targets = np.asarray(self._indices + np.repeat(first * self._slots, self._width), np.int32)
        by_row = sparse.csc_array((self._values, targets, self._row_starts), (intervals * self._slots, rows))
        sums = np.asarray(by_row @ values).reshape(intervals, self._slots, width)
        cross = np.zeros((slots, self._slots))
        for shift in range(width):
            cross[shift : shift + intervals] += sums[:, :, shift]
        return cross.T


def _intervals_are_cheaper(working: WorkingSet, start: int, segments: int) -> bool:
    """Compare rough costs in nanoseconds of the two orders of multiplication."""
    design, columns = working.design, len(working)
    stacks = [design.locate(term)[0] for term in np.unique(working.term)]
    new = np.isin(np.unique(working.term), working.term[start:])
    widths, slots = np.array([(stack.band_width, stack.slots) for stack in stacks]).T

    def over_pairs(sizes: IntArray) -> float:
        return float(sizes[new].sum() * (sizes.sum() - sizes[new].sum() / 2))

    pairs, chunks = over_pairs(np.ones_like(slots)), max(segments, design.rows / PAIR_CHUNK)
    by_intervals = design.rows * (3 * pairs + 0.7 * over_pairs(widths) + 10 * len(stacks))
    by_intervals += chunks * (100_000 * pairs + 15 * over_pairs(slots))
    per_row = columns * (0.025 * (columns - start) if start else 0.015 * columns)
    return bool(by_intervals < design.rows * (per_row + columns * (1 if working.is_dense else 4)))
