"""Block norms, shrinkage and the duality gap. Coefficients are (fits, columns, problems)."""

import numpy as np

from mrgl.arrays import FloatArray, IntArray


class Blocks:
    """Consecutive runs of columns. Values by block are (fits, blocks, problems)."""

    def __init__(self, widths: IntArray) -> None:
        self.widths = widths
        self.starts = np.cumsum(widths) - widths

    def sums(self, values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, self.starts, axis=1) if len(self.starts) else values

    def norms(self, values: FloatArray) -> FloatArray:
        return np.sqrt(self.sums(values * values))

    def spread(self, by_block: FloatArray) -> FloatArray:
        return by_block.repeat(self.widths, axis=1)

    def shrink(self, scores: FloatArray, thresholds: FloatArray) -> FloatArray:
        """Minimise ½‖b − z‖² + t‖b‖ in each block."""
        return scores * self.spread(1 - thresholds / np.maximum(self.norms(scores), thresholds))

    def penalty(self, coefficients: FloatArray, thresholds: FloatArray) -> FloatArray:
        penalty: FloatArray = (thresholds * self.norms(coefficients)).sum(axis=1)
        return penalty


def duality_gap(
    loss: FloatArray, penalty: FloatArray, alignment: FloatArray, excess: FloatArray
) -> FloatArray:
    """The gap at the dual point s·r, where s = 1/max(1, excess) brings every score under its threshold.

    For squared error it is (1 − s)² loss + Σ t‖b‖ − s bᵀQᵀr/n; `alignment` is that last product.
    """
    shrinkage = 1 / np.maximum(excess, 1)
    return (1 - shrinkage) ** 2 * loss + penalty - shrinkage * alignment
