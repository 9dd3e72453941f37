"""The selected effects, laid out so that a row or a million take the same few array operations."""

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.document import Effect
from mrgl.model.effects import slot_values
from mrgl.model.pieces import Curves, Pieces
from mrgl.terms.bases import CategoryBasis, FourierBasis, Knotted


class Scorer:
    def __init__(self, effects: list[Effect]) -> None:
        piecewise = [at for at, effect in enumerate(effects) if isinstance(effect.basis, Knotted)]
        self._piecewise = np.array(piecewise, int)
        self._pieces = Pieces([Curves.fitted(effects[at]) for at in piecewise]) if piecewise else None
        # An unseen category's slot is −1, which finds the appended 0.
        self._categorical = [
            (at, np.r_[slot_values(effect), 0])
            for at, effect in enumerate(effects)
            if isinstance(effect.basis, CategoryBasis)
        ]
        self._fourier = [
            (at, effect.basis, slot_values(effect))
            for at, effect in enumerate(effects)
            if isinstance(effect.basis, FourierBasis)
        ]

    def __call__(self, x: FloatArray) -> FloatArray:
        """Each effect's values. x: (effects, rows) of numbers, or of slots for categories."""
        if self._pieces is not None and len(self._piecewise) == len(x):
            return self._pieces(x)
        values = np.empty(x.shape)
        if self._pieces is not None:
            values[self._piecewise] = self._pieces(x[self._piecewise])
        for at, by_slot in self._categorical:
            values[at] = by_slot[x[at].astype(int)]
        for at, basis, by_slot in self._fourier:
            # A matrix product would round differently with the number of rows.
            values[at] = (basis.design(x[at]) * by_slot).sum(axis=1)
        return values
