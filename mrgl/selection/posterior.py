"""The normal posterior of the coefficients under given prior variances, on a Newton model of the deviance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from mrgl.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class LocalModel:
    """The deviance near a fit is `pearson` − 2cᵀb + bᵀHb, over the working set's penalised columns.

    Sums over a fold's training rows are divided by all `rows`.
    """

    gram: FloatArray
    target: FloatArray
    pearson: float
    information: float
    """The sum of the working weights."""
    rows: int
    spare_rows: float
    """The training rows, less the unpenalised dimensions."""
    fixed_dispersion: bool
    excess: Callable[[IntArray], FloatArray]
    """By how much the deviance would rise beyond this model's forecast, if each of these terms were removed.
    """


class Normal:
    """Arrays cover all the model's columns. One with no prior variance stays at zero."""

    def __init__(self, model: LocalModel, variances: FloatArray, dispersion: float) -> None:
        self._model, self.active = model, np.flatnonzero(variances)
        active = self.active
        spread = np.sqrt(variances[active] * (model.rows / dispersion))
        self._rows = model.gram.take(active, axis=0)
        system = self._rows.take(active, axis=1)
        system *= spread
        system *= spread[:, None]
        # The last part keeps the factorisation alive where the prior is all but flat.
        system.flat[:: len(active) + 1] += 1 + 1e-13 * system.diagonal()
        if len(active):
            system = lapack.dtrtri(lapack.dpotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0]
        self._inverse, self._spread = system, spread
        whitened = (model.target[active] * spread) @ system
        standardised, left = system @ whitened, np.einsum("ij,ij->i", system, system)
        self.mean, self.shrinkage = np.zeros((2, len(variances)))
        self.mean[active] = spread * standardised
        self.shrinkage[active] = np.maximum(1 - left, 1e-13)
        """Each column's effective degrees of freedom."""
        self.information = self.shrinkage[active] / (left * spread**2)
        """Each active column's precision with all others integrated out, in the units of H."""
        self.pulled = self.mean[active] @ self._rows
        """Hb."""
        self._misfit = max(float(model.pearson - whitened @ whitened), 1e-300)
        spare = max(model.spare_rows - self.shrinkage.sum(), 1)
        self.dispersion = float(self._misfit - standardised @ standardised) * model.rows / spare
        """The Pearson statistic over the residual degrees of freedom."""

    def log_likelihood(self) -> float:
        """With the coefficients integrated out, up to a constant."""
        model = self._model
        misfit = (
            self._misfit * model.rows if model.fixed_dispersion else model.spare_rows * np.log(self._misfit)
        )
        return float(np.log(self._inverse.diagonal()).sum() - misfit / 2)

    def information_left(self, idle: IntArray) -> FloatArray:
        """`information` for columns that are not active."""
        taken = (self._rows[:, idle].T * self._spread) @ self._inverse
        own = self._model.gram.diagonal()[idle]
        return np.asarray(np.maximum(own - np.vecdot(taken, taken), 1e-13 * own))

    def root(self) -> FloatArray:
        """R as (columns, active columns), where the covariance is dispersion × RRᵀ/rows."""
        root = np.zeros((len(self.mean), len(self.active)))
        root[self.active] = self._inverse * self._spread[:, None]
        return root
