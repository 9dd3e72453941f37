"""Spline, Haar and linear terms, built many columns at a time."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.bsplines import Locator, blossom, natural_hierarchy, pad, step_hierarchy
from mrgl.terms.stack import TILE, SparseStack, Term, row_chunks
from mrgl.terms.tails import tame

# A function adds nothing when this share of its square norm, or less, is new.
NEGLIGIBLE = 1e-11
# Below this share one factorisation loses digits, and a second restores them.
DELICATE = 1e-4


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
    slots, values, gram = _evaluate(x, knots, weights, 4 if cubic else 1, slot_count)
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
    _orthonormalise(basis, gram)
    return SparseStack(terms, slots, values, basis[:, 1:], np.maximum(levels, min_level))


def _tame_curves(functions: FloatArray, knots: FloatArray) -> None:
    """Follow a skewed column's line with the functions of its tamed knots, all but the finest one.

    Read as coefficients on the real knots, they bend where the values lie and cannot overshoot in the tail.
    """
    tamed = tame(knots)
    skewed = (tamed != knots).any(axis=1)
    if skewed.any():
        functions[skewed, 1:] = natural_hierarchy(tamed[skewed])[0][:, :-1]


def _evaluate(
    x: list[FloatArray], knots: FloatArray, weights: FloatArray, width: int, slot_count: int
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The raw functions at the rows, as slots and values (rows, terms, width), and each term's BᵀWB/n."""
    terms, rows = len(x), len(weights)
    locate, padded = Locator(knots[:, :-1]), pad(knots)
    term = np.arange(terms)[:, None]
    slots, values = np.empty((rows, terms, width), np.int32), np.empty((rows, terms, width))
    products = np.zeros((terms * slot_count * width, width))
    for chunk in row_chunks(slice(0, rows), max(TILE // terms, 512)):
        tile = np.clip(np.array([column[chunk] for column in x]), knots[:, :1], knots[:, -1:])
        interval, missing = locate(tile) - locate.origins, np.isnan(tile)
        if width == 4:
            for shift, value in enumerate(
                blossom(padded, interval + term * padded.shape[1], tile, tile, tile)
            ):
                values[chunk, :, shift] = value.T
        else:
            values[chunk] = 1
        if missing.any():
            interval[missing] = slot_count - width
            values[chunk][missing.T] = np.eye(width)[-1]
        first = np.ascontiguousarray((interval + term * slot_count).T, dtype=np.int32)
        targets = np.empty((*first.shape, width), np.int32)
        for shift in range(width):
            np.add(first, shift, out=slots[chunk, :, shift])
            np.add(first * width, shift, out=targets[:, :, shift])
        weighted = values[chunk].reshape(len(first), -1) * weights[chunk, None]
        cell_starts = np.arange(0, targets.size + 1, width, dtype=np.int32)
        by_cell = sparse.csc_array(
            (weighted.ravel(), targets.ravel(), cell_starts), (len(products), first.size)
        )
        products += np.asarray(by_cell @ values[chunk].reshape(-1, width))
    by_interval = products.reshape(terms, slot_count, width, width) / rows
    gram, start = np.zeros((terms, slot_count, slot_count)), np.arange(slot_count - width + 1)
    for left, right in np.ndindex(width, width):
        gram[:, start + left, start + right] += by_interval[:, : len(start), left, right]
    return slots, values, gram


def _orthonormalise(basis: FloatArray, gram: FloatArray) -> None:
    """Gram–Schmidt on each term's rows of `basis`, in place, as a Cholesky factorisation."""
    inner = basis @ gram @ basis.mT
    norms = np.einsum("tii->ti", inner).copy()
    for term, (functions, products) in enumerate(zip(basis, inner, strict=True)):
        factor, failed = lapack.dpotrf(products.T, lower=False, overwrite_a=True, clean=False)
        if failed or (factor.diagonal() ** 2 < DELICATE * norms[term]).any():
            _orthonormalise_stepwise(functions, gram[term], norms[term])
        else:
            blas.dtrsm(1.0, factor, functions.T, side=1, overwrite_b=True)


def _orthonormalise_stepwise(functions: FloatArray, gram: FloatArray, norms: FloatArray) -> None:
    for index, function in enumerate(functions):
        for _ in range(2):
            function -= (functions[:index] @ (gram @ function)) @ functions[:index]  # noqa: PLW2901
        remaining = function @ gram @ function
        floor = NEGLIGIBLE * max(norms[index], function**2 @ gram.diagonal())
        functions[index] = function / np.sqrt(remaining) if remaining > floor else 0
