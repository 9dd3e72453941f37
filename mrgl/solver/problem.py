"""The fixed part of a fit: the design, the response and the folds."""

from dataclasses import dataclass, field

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.families import Family
from mrgl.folds import Folds
from mrgl.solver.design import Design, KnownScores
from mrgl.solver.working_set import WorkingSet
from mrgl.terms.stack import TILE
from mrgl.threads import each


@dataclass(frozen=True)
class Misfit:
    """How far some coefficients are from the data. Sums are (fits, problems), and divided by all n rows."""

    residuals: FloatArray
    """(rows, fits × problems): weight times score on the training rows, 0 elsewhere."""
    loss: FloatArray
    """Half the weighted deviance of the training rows."""
    test_loss: FloatArray
    """The same on the held-out rows."""
    noise: FloatArray
    """The root mean weighted square of the scores on the training rows: σ̂."""
    known: KnownScores = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    design: Design
    family: Family
    y: FloatArray
    weights: FloatArray
    """Prior weights with mean 1."""
    offset: FloatArray
    folds: Folds
    unit_dispersion: bool
    """Unweighted yes-or-no outcomes cannot be overdispersed."""

    def null_intercepts(self) -> FloatArray:
        weights = self.folds.by_row(self.folds.trains) * self.weights[:, None]
        return self.family.intercept(self.y, weights / weights.sum(axis=0), self.offset)

    def linear_predictor(self, working: WorkingSet, coefficients: FloatArray) -> FloatArray:
        """coefficients: (columns,)."""
        return working.predict(coefficients[:, None])[:, 0] + self.offset

    def misfit(self, working: WorkingSet, coefficients: FloatArray) -> Misfit:
        """coefficients: (fits, columns, problems)."""
        fits, columns, problems = coefficients.shape
        values = working.predict(coefficients.transpose(1, 0, 2).reshape(columns, -1))
        training = self.folds.trains.repeat(problems, axis=0).T

        def to_residuals(segment_and_rows: tuple[int, slice]) -> tuple[FloatArray, FloatArray]:
            segment, rows = segment_and_rows
            # Problems go first, so that NumPy's inner loops run along the rows.
            eta = np.add(values[rows].T, self.offset[rows], order="C")
            deviance, score = self.family.deviance_and_score(self.y[rows], eta)
            score[~training[segment]] = 0
            weighted = score * self.weights[rows]
            values[rows] = weighted.T
            return deviance @ self.weights[rows], np.vecdot(weighted, score)

        tiles = self.folds.pieces(max(4 * TILE // (fits * problems), 256))
        deviances, squares = sums = np.zeros((2, len(self.folds.segments), fits * problems))
        for (segment, _), own in zip(tiles, each(to_residuals, tiles, values.size), strict=True):
            sums[:, segment] += own
        losses = deviances.reshape(-1, fits, problems) / (2 * len(self.y))
        mean_squares = squares.sum(axis=0).reshape(fits, problems) / (
            len(self.y) * self.folds.shares[:, None]
        )
        return Misfit(
            residuals=values,
            loss=np.einsum("fs,sfp->fp", self.folds.trains, losses),
            test_loss=np.einsum("fs,sfp->fp", self.folds.tests, losses),
            noise=np.sqrt(mean_squares),
        )
