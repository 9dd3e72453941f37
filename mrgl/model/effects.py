"""Evaluate one column's effect: its values, its polynomial pieces and its posterior spread."""

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.document import Effect
from mrgl.terms.bases import Basis, SplineBasis, StepBasis
from mrgl.terms.bsplines import blossom, pad
from mrgl.terms.stack import Matrix

BEZIER_TO_POWERS = np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])


def slot_values(effect: Effect) -> FloatArray:
    """The coefficients summed over the levels. The last is the effect of a missing cell."""
    values: FloatArray = np.sum(effect.coefficients, axis=0)
    return values


def polynomial_pieces(basis: Basis, values: FloatArray) -> FloatArray:
    """Spline or Haar curves on each knot interval, as (4, curves, intervals) factors of 1, t, t² and t³.

    values: (curves, slots). t runs from 0 to 1 across the interval.
    """
    if isinstance(basis, StepBasis):
        return np.pad(values[None, :, :-1], ((0, 3), (0, 0), (0, 0)))
    assert isinstance(basis, SplineBasis)
    knots = np.array(basis.knots)
    interval = np.arange(len(knots) - 1)
    # Bézier point i is the blossom at i copies of the right end and 3 − i of the left.
    ends = [knots[interval + (np.arange(4) > copy)[:, None]] for copy in range(3)]
    splines = blossom(pad(knots), interval, *ends)
    parts = [spline[:, None] * values[:, interval + shift] for shift, spline in enumerate(splines)]
    return np.tensordot(BEZIER_TO_POWERS, np.sum(parts, axis=0), 1)


def overshoot(effect: Effect, x: FloatArray) -> FloatArray:
    """How far the continuation runs beyond the knots, in lengths of their range; 0 for a missing cell."""
    if effect.continuation is None or not isinstance(effect.basis, SplineBasis):
        return np.zeros(len(x))
    low, high = effect.basis.knots[0], effect.basis.knots[-1]
    distance = np.clip(x, effect.continuation.low, effect.continuation.high) - np.clip(x, low, high)
    return np.nan_to_num(distance / (high - low))


def by_level(effect: Effect, x: FloatArray) -> FloatArray:
    """Each level's share as (rows, levels). The continuation belongs to the first."""
    shares: FloatArray = effect.basis.design(x) @ np.transpose(effect.coefficients)
    if effect.continuation is not None:
        beyond, distance = effect.continuation, overshoot(effect, x)
        shares[:, 0] += distance * np.where(distance < 0, beyond.rise_below, beyond.rise_above)
    return shares


def loaded(effect: Effect, x: FloatArray) -> Matrix:
    """The effect at x as a combination of its term's rows of the covariance root."""
    design = effect.basis.design(x)
    if effect.loadings is None:
        return design
    loadings = effect.loadings.matrix
    return np.asarray(design @ loadings[:-1] + overshoot(effect, x)[:, None] * loadings[-1])
