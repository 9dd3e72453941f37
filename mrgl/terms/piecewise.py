"""Spline, Haar and linear terms, built many columns at a time."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.bases import Basis, even_rows
from mrgl.terms.bsplines import Locator, blossom, natural_hierarchy, pad, step_hierarchy
from mrgl.terms.sparse_stack import Slab, SparseStack
from mrgl.terms.stack import TILE, Term, row_chunks
from mrgl.terms.tails import tame
from mrgl.threads import each

# A function adds nothing when this share of its square norm, or less, is new.
NEGLIGIBLE = 1e-11
# Below this share one factorisation loses digits, and a second restores them.
DELICATE = 1e-4
# Small enough to give threads even shares, and large enough to be given huge pages of memory.
SLAB_CELLS = 1 << 19


def piecewise_stack(
    terms: list[Term],
    x: list[FloatArray],
    knots: FloatArray,
    weights: FloatArray,
    min_level: int,
    tamed: bool,
) -> SparseStack:
    """The terms share a basis, a number of knots, and whether they have missing cells.

    knots: (terms, K + 1).
    """
    source = terms[0].sources[0]
    cubic, slot_count = source.basis.name == "spline", source.basis.slots
    runs = row_chunks(slice(0, len(weights)), SLAB_CELLS // len(terms))
    evaluated = each(_Evaluator(x, knots, weights, source.basis), runs, len(terms) * len(weights))
    slabs, products = zip(*evaluated, strict=True)
    functions, levels = natural_hierarchy(knots) if cubic else step_hierarchy(slot_count - 1)
    if cubic and tamed:
        _tame_curves(functions, knots)
    leading = 2 if source.missing else 1
    basis = np.zeros((len(terms), leading + len(levels), slot_count))
    basis[:, leading:, :-1] = functions
    basis[:, 0, :-1] = 1
    if source.missing:
        basis[:, :2, -1] = 1
        levels = np.r_[levels[:1] if len(levels) else 0, levels].astype(int)
    _orthonormalise(basis, _banded_gram(np.sum(products, axis=0) / len(weights)))
    return SparseStack(terms, slabs, basis[:, 1:], np.maximum(levels, min_level))


def _tame_curves(functions: FloatArray, knots: FloatArray) -> None:
    """Follow a skewed column's line with the functions of its tamed knots, all but the finest one.

    Read as coefficients on the real knots, they bend where the values lie and cannot overshoot in the tail.
    """
    tamed = tame(knots)
    skewed = (tamed != knots).any(axis=1)
    if skewed.any():
        functions[skewed, 1:] = natural_hierarchy(tamed[skewed])[0][:, :-1]


class _Evaluator:
    """The raw functions of some terms, for a run of rows at a time."""

    def __init__(self, x: list[FloatArray], knots: FloatArray, weights: FloatArray, basis: Basis) -> None:
        self._x, self._knots, self._weights = x, knots, weights
        self._width, self._slots = 4 if basis.name == "spline" else 1, basis.slots
        self._locate, self._padded = Locator(knots), pad(knots)
        firsts = np.arange(len(x) * basis.slots, dtype=np.int32)[:, None]
        shifts = np.arange(self._width, dtype=np.int32)
        self._slots_from, self._sums_from = firsts + shifts, firsts * self._width + shifts

    def __call__(self, rows: slice) -> tuple[Slab, FloatArray]:
        """Also returns BᵀWB summed by each row's first slot, as (terms × slots, width, width)."""
        terms, width, count = len(self._x), self._width, rows.stop - rows.start
        slots, values = np.empty((count, terms, width), np.int32), np.empty((count, terms, width))
        products = np.zeros((self._sums_from.size, width))
        for tile in row_chunks(slice(0, count), max(2 * TILE // terms, 256)):
            own = values[tile]
            first = self._fill(np.array([column[rows][tile] for column in self._x]), own)
            self._slots_from.take(first, axis=0, out=slots[tile], mode="clip")
            weighted = own.reshape(len(own), -1) * self._weights[rows][tile, None]
            cell_starts = np.arange(0, own.size + 1, width, dtype=np.int32)
            entries = weighted.ravel(), self._sums_from.take(first, axis=0, mode="clip").ravel(), cell_starts
            products += sparse.csc_array(entries, (len(products), first.size)) @ own.reshape(-1, width)
        return Slab(rows, slots, values, self._slots), products.reshape(-1, width, width)

    def _fill(self, x: FloatArray, values: FloatArray) -> IntArray:
        """x: (terms, rows). values: (rows, terms, width). Returns the first slots, as (rows, terms)."""
        missing, x = np.isnan(x), np.minimum(np.fmax(x, self._knots[:, :1]), self._knots[:, -1:])
        term, interval = np.arange(len(x))[:, None], self._locate(x) - self._locate.origins
        if self._width == 4:
            splines = blossom(self._padded, interval + term * self._padded.shape[1], x, x, x)
            np.stack([spline.T for spline in splines], axis=2, out=values)
        else:
            values[:] = 1
        if missing.any():
            interval[missing] = self._slots - self._width
            values[missing.T] = np.eye(self._width)[-1]
        return np.ascontiguousarray((interval + term * self._slots).T)


def _banded_gram(products: FloatArray) -> sparse.csr_array:
    """All terms' BᵀWB/n along one diagonal."""
    size, width, _ = products.shape
    bands = np.zeros((size + width, 2 * width - 1))
    for row in range(width):
        bands[row : row + size, width - 1 - row : 2 * width - 1 - row] += products[:, row]
    # A band's ends stick out of the matrix only where they hold zeros.
    columns = np.clip(np.arange(size)[:, None] + np.arange(1 - width, width), 0, size - 1)
    return even_rows(bands[:size], columns, size)


def _orthonormalise(basis: FloatArray, gram: sparse.csr_array) -> None:
    """Gram–Schmidt on each term's rows of `basis`, in place, as a Cholesky factorisation."""
    terms, count, slots = basis.shape
    inner = basis @ np.asarray(gram @ basis.mT.reshape(-1, count)).reshape(terms, slots, count)
    diagonals = np.einsum("tii->ti", inner)
    norms = diagonals.copy()
    failed = [lapack.dpotrf(products.T, overwrite_a=True, clean=False)[1] != 0 for products in inner]
    delicate = (diagonals**2 < DELICATE * norms).any(axis=1) | failed
    for term, (functions, factor) in enumerate(zip(basis, inner, strict=True)):
        if delicate[term]:
            own = np.arange(term * slots, (term + 1) * slots)
            _orthonormalise_stepwise(functions, sparse.csr_array(gram[own][:, own]).toarray(), norms[term])
        else:
            blas.dtrsm(1.0, factor.T, functions.T, side=1, overwrite_b=True)


def _orthonormalise_stepwise(functions: FloatArray, gram: FloatArray, norms: FloatArray) -> None:
    for index, function in enumerate(functions):
        for _ in range(2):
            function -= (functions[:index] @ (gram @ function)) @ functions[:index]  # noqa: PLW2901
        remaining = function @ gram @ function
        floor = NEGLIGIBLE * max(norms[index], function**2 @ gram.diagonal())
        functions[index] = function / np.sqrt(remaining) if remaining > floor else 0
