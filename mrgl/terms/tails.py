"""Pull in the long tail of a skewed column, so that smoothness is judged where its values lie."""

import numpy as np
from scipy import special

from mrgl.arrays import FloatArray

# Knots are skewed when normal quantiles leave this share of their variance unexplained.
SKEWED = 0.2
WIDTHS = np.array([1, 0.3, 0.1, 0.03])


def tame(knots: FloatArray) -> FloatArray:
    """Each row of knots as it is or, when skewed, as the asinh((x − c)/s) that is nearest to normal.

    c is the first, middle or last knot, and s a share of the interquartile range.
    """
    count = knots.shape[1]
    if count < 5:
        return knots
    scaled = (knots - knots[:, [count // 2]]) / (knots[:, [3 * count // 4]] - knots[:, [count // 4]])
    normal = special.ndtri((np.arange(count) + 0.5) / count)
    unexplained = _unexplained(scaled, normal)
    skewed = np.flatnonzero(unexplained > SKEWED)
    if not len(skewed):
        return knots
    centred = scaled[skewed, None] - scaled[skewed][:, [0, count // 2, -1], None]
    options = np.arcsinh(centred[:, :, None] / WIDTHS[:, None]).reshape(len(skewed), -1, count)
    left = _unexplained(options, normal)
    better = left.min(axis=1) < unexplained[skewed] / 2
    tamed = knots.copy()
    tamed[skewed[better]] = options[better, left.argmin(axis=1)[better]]
    return tamed


def _unexplained(values: FloatArray, normal: FloatArray) -> FloatArray:
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= abs(centred).max(axis=-1, keepdims=True)
    return np.asarray(1 - (centred @ normal) ** 2 / (np.vecdot(centred, centred) * (normal @ normal)))
