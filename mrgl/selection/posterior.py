"""The normal posterior of the coefficients under given prior variances, on a Newton model of the deviance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from mrgl.arrays import FloatArray, IntArray
from mrgl.threads import lent_to_blas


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
    inflation: float
    """How much more the scores vary than the Pearson statistic implies; 1 when the family's variance is
    right.
    """
    excess: Callable[[IntArray], FloatArray]
    """By how much the deviance would rise beyond this model's forecast, if each of these terms were removed.
    """


class Normal:
    """Arrays cover all the model's columns. One with no prior variance stays at zero."""

    def __init__(self, model: LocalModel, variances: FloatArray, dispersion: float, idle: IntArray) -> None:
        """idle: columns with no prior variance whose `information` is wanted too."""
        self._model = model
        active, spread, gram_rows, inverse = _factorise(model, variances, dispersion)
        whitened = (model.target[active] * spread) @ inverse
        standardised, left = inverse @ whitened, np.einsum("ij,ij->i", inverse, inverse)
        self.mean, self.shrinkage, self.information = np.zeros((3, len(variances)))
        self.mean[active] = spread * standardised
        self.shrinkage[active] = np.maximum(1 - left, 1e-13)
        """Each column's effective degrees of freedom."""
        self.information[active] = self.shrinkage[active] / (left * spread**2)
        """Each column's precision with the others integrated out, in the units of H."""
        if len(idle):
            taken, own = (gram_rows[:, idle].T * spread) @ inverse, model.gram.diagonal()[idle]
            self.information[idle] = np.maximum(own - np.vecdot(taken, taken), 1e-13 * own)
        self.pulled = self.mean[active] @ gram_rows
        """Hb."""
        self._misfit = max(float(model.pearson - whitened @ whitened), 1e-300)
        spare = max(model.spare_rows - self.shrinkage.sum(), 1)
        self.dispersion = float(self._misfit - standardised @ standardised) * model.rows / spare
        """The Pearson statistic over the residual degrees of freedom."""
        self.log_likelihood = float(np.log(inverse.diagonal()).sum() - self._deviance(self._misfit) / 2)
        """With the coefficients integrated out, up to a constant."""
        self._active, self._inverse, self._standardised = active, inverse, standardised

    def log_factor(self, columns: IntArray) -> float:
        """How far the log likelihood would fall if these columns had no prior variance.

        With their block C of (I + SHS)⁻¹ and their standardised means s, the misfit rises by sᵀC⁻¹s and the
        determinant is multiplied by |C|.
        """
        own = np.flatnonzero(np.isin(self._active, columns))
        root = np.asarray(np.linalg.qr(self._inverse[own].T, mode="r"))
        explained = solve_triangular(root, self._standardised[own], trans="T", check_finite=False)
        rise = self._deviance(self._misfit + float(explained @ explained)) - self._deviance(self._misfit)
        return float(np.log(abs(root.diagonal())).sum() + rise / 2)

    def _deviance(self, misfit: float) -> float:
        model = self._model
        if model.fixed_dispersion:
            return misfit * model.rows
        return float(model.spare_rows * np.log(misfit) / model.inflation)


def covariance_root(model: LocalModel, variances: FloatArray, dispersion: float) -> FloatArray:
    """R as (columns, columns with a prior variance), where the covariance is dispersion × RRᵀ/rows."""
    active, spread, _, inverse = _factorise(model, variances, dispersion)
    root = np.zeros((len(variances), len(active)))
    root[active] = inverse * spread[:, None]
    return root


def _factorise(
    model: LocalModel, variances: FloatArray, dispersion: float
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    """The columns with a prior variance, their scales S, their rows of H, and U⁻¹ where UᵀU = I + SHS."""
    active = np.flatnonzero(variances)
    spread = np.sqrt(variances[active] * (model.rows / dispersion))
    gram_rows = model.gram[active]
    system = gram_rows.take(active, axis=1)
    system *= spread
    system *= spread[:, None]
    # The last part keeps the factorisation alive where the prior is all but flat.
    system.flat[:: len(active) + 1] += 1 + 1e-13 * system.diagonal()
    if len(active):
        with lent_to_blas(len(active) ** 3):
            system = lapack.dtrtri(lapack.dpotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0]
    return active, spread, gram_rows, system
