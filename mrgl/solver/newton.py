"""A primal-dual Newton method for one problem whose columns are too collinear for descent."""

import numpy as np
from scipy.linalg import lapack

from mrgl.arrays import FloatArray
from mrgl.solver.blocks import Blocks

MOST_STEPS = 80
MOST_ROUNDS = 30
FEWEST_ENTERING = 48


def newton(
    gram: FloatArray,
    target: FloatArray,
    blocks: Blocks,
    thresholds: FloatArray,
    start: FloatArray,
    precision: float,
) -> FloatArray:
    """Minimise ½bᵀGb − cᵀb + Σ t‖b‖ on the non-zero blocks, adding the worst violators until none is left.

    `precision` is the error allowed in a score, relative to its threshold.
    """
    solution, used = start, _norms(blocks, start) > 0
    for attempt in range(MOST_ROUNDS):
        excess = np.where(used, 0, _norms(blocks, target - gram @ solution) / thresholds)
        if attempt and excess.max() <= 1:
            break
        worst = np.argsort(-excess)[: np.count_nonzero(excess > 0.95)]
        room = max(FEWEST_ENTERING, blocks.widths[used].sum() // 2)
        used[worst[np.cumsum(blocks.widths[worst]) - blocks.widths[worst] < room]] = True
        if not used.any():
            break
        columns = np.flatnonzero(used.repeat(blocks.widths))
        part = gram[columns][:, columns], target[columns], Blocks(blocks.widths[used]), thresholds[used]
        solved = _smoothed_newton(*part, solution[columns], precision)
        solution = np.zeros_like(start)
        solution[columns] = solved
    return solution


def _smoothed_newton(
    gram: FloatArray,
    target: FloatArray,
    blocks: Blocks,
    thresholds: FloatArray,
    start: FloatArray,
    precision: float,
) -> FloatArray:
    """Replace ‖b‖ by s = √(‖b‖² + δ²), track the dual u ≈ b/s on its own, and let δ fall to nothing.

    A step solves (G + blockdiag(tM)) d = c − Gb − tv, with v = b/s and M = (I − (uvᵀ + vuᵀ)/2)/s.
    """
    block = np.arange(len(thresholds)).repeat(blocks.widths)
    left, right = np.nonzero(block[:, None] == block)
    threshold, solution, dual = thresholds[block], start.copy(), np.zeros_like(start)
    unit = thresholds.min() / gram.diagonal().max()
    smoothing, finest = max(0.01 * _norms(blocks, start).max(), unit), max(precision / 100, 1e-12) * unit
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
        if smoothing <= finest and unsettled < 1e-2:
            break
        smoothing = max(smoothing * (0.7 if unsettled > 2 else 0.1), finest)
    # One step of descent on each block by itself tells which are exactly zero.
    curvature = blocks.sums(gram.diagonal()[None])[0][block]
    zero = _norms(blocks, curvature * solution + target - gram @ solution) <= thresholds
    return np.where(zero[block], 0, solution)


def _norms(blocks: Blocks, vector: FloatArray) -> FloatArray:
    norms: FloatArray = blocks.norms(vector[None])[0]
    return norms
