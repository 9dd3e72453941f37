"""A primal-dual Newton method for one problem whose columns are too collinear for descent."""

import numpy as np
from scipy.linalg import lapack

from mrgl.arrays import FloatArray
from mrgl.solver.blocks import Blocks

MOST_STEPS = 80
MOST_ROUNDS = 8


def newton(
    gram: FloatArray, target: FloatArray, blocks: Blocks, thresholds: FloatArray, start: FloatArray
) -> FloatArray:
    """Minimise ½bᵀGb − cᵀb + Σ t‖b‖, on the blocks that are non-zero or would like to be."""
    solution, used = start, _norms(blocks, start) > 0
    for attempt in range(MOST_ROUNDS):
        excess = _norms(blocks, target - gram @ solution) / thresholds
        if attempt and (excess[~used] <= 1).all():
            break
        used |= excess > 0.9
        if not used.any():
            break
        columns = np.flatnonzero(used.repeat(blocks.widths))
        part = _smoothed_newton(
            gram[np.ix_(columns, columns)],
            target[columns],
            Blocks(blocks.widths[used]),
            thresholds[used],
            solution[columns],
        )
        solution = np.zeros_like(start)
        solution[columns] = part
    return solution


def _smoothed_newton(
    gram: FloatArray, target: FloatArray, blocks: Blocks, thresholds: FloatArray, start: FloatArray
) -> FloatArray:
    """Replace ‖b‖ by s = √(‖b‖² + δ²), track the dual u ≈ b/s on its own, and let δ fall to nothing.

    A step solves (G + blockdiag(tM)) d = c − Gb − tv, with v = b/s and M = (I − (uvᵀ + vuᵀ)/2)/s.
    """
    block = np.arange(len(thresholds)).repeat(blocks.widths)
    left, right = np.nonzero(block[:, None] == block)
    threshold, solution, dual = thresholds[block], start.copy(), np.zeros_like(start)
    unit = thresholds.min() / gram.diagonal().max()
    smoothing, finest = max(0.1 * _norms(blocks, start).max(), unit), 1e-11 * unit
    for _ in range(MOST_STEPS):
        size = np.hypot(_norms(blocks, solution), smoothing)[block]
        direction = solution / size
        bend = ((left == right) - (dual[left] * direction[right] + direction[left] * dual[right]) / 2) / size[
            left
        ]
        hessian = gram.copy()
        hessian[left, right] += threshold[left] * bend + 1e-14 * (left == right) * gram.diagonal()[left]
        _, step, failed = lapack.dposv(
            hessian.T, target - gram @ solution - threshold * direction, overwrite_a=True
        )
        if failed:
            break
        solution += step
        dual = direction + np.bincount(left, bend * step[right])
        dual /= np.maximum(_norms(blocks, dual), 1)[block]
        # While blocks still move by more than their own size, the current δ is not yet solved.
        unsettled = (abs(step) / size).max()
        if smoothing <= finest and unsettled < 1e-4:
            break
        smoothing = max(smoothing * (0.7 if unsettled > 2 else 0.2), finest)
    zero = _norms(blocks, solution) < 1e4 * smoothing
    return np.where(zero[block], 0, solution) if smoothing <= 1e3 * finest else solution


def _norms(blocks: Blocks, vector: FloatArray) -> FloatArray:
    norms: FloatArray = blocks.norms(vector[None])[0]
    return norms
