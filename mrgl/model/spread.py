"""The posterior variance of the linear predictor."""

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.document import Effect, Term, Uncertainty
from mrgl.model.effects import loaded
from mrgl.model.pieces import Curves, Pieces
from mrgl.terms.bases import Knotted
from mrgl.terms.stack import TILE, row_chunks


class Spread:
    def __init__(self, owned: list[tuple[Term, Effect]], uncertainty: Uncertainty) -> None:
        self._root, self._dispersion = uncertainty.root.matrix.astype(float), uncertainty.dispersion
        self._others, self._piecewise, curves = [], [], []
        root_rows: list[int] = []
        for at, (term, effect) in enumerate(owned):
            rows = slice(*term.root_rows or (0,))
            # A group's members share their rows of the root, so they are added up one by one.
            if isinstance(effect.basis, Knotted) and effect.loadings and len(term.effects) == 1:
                self._piecewise.append(at)
                curves.append(Curves.loadings(effect))
                root_rows += range(rows.start, rows.stop)
            else:
                self._others.append((at, effect, rows))
        self._pieces, self._root_rows = Pieces(curves) if curves else None, np.array(root_rows)

    def __call__(self, x: FloatArray) -> FloatArray:
        """x: (effects, rows) of numbers, or of slots for categories."""
        variance, size = np.empty(x.shape[1]), len(self._root)
        for rows in row_chunks(slice(0, x.shape[1]), max(16 * TILE // size, 256)):
            combination = np.zeros((size, rows.stop - rows.start))
            combination[0] = 1
            if self._pieces is not None:
                combination[self._root_rows] = self._pieces(x[self._piecewise, rows])
            for at, effect, own in self._others:
                combination[own] += loaded(effect, x[at, rows]).T
            total = combination.T @ self._root
            variance[rows] = np.vecdot(total, total)
        return self._dispersion * variance
