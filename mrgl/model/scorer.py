"""The selected effects, laid out so that a row or a million take the same few array operations."""

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.document import Continuation, Effect
from mrgl.model.effects import polynomial_pieces, slot_values
from mrgl.terms.bases import CategoryBasis, FourierBasis, Knotted
from mrgl.terms.bsplines import Locator


class Scorer:
    def __init__(self, effects: list[Effect]) -> None:
        piecewise = [at for at, effect in enumerate(effects) if isinstance(effect.basis, Knotted)]
        self._piecewise = np.array(piecewise, int)
        self._pieces = _Pieces([effects[at] for at in piecewise]) if piecewise else None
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


class _Pieces:
    """Spline and Haar effects as one table of cubic pieces."""

    def __init__(self, effects: list[Effect]) -> None:
        knots = [np.array(effect.basis.knots) for effect in effects if isinstance(effect.basis, Knotted)]
        self._locate = Locator(knots)
        table = np.ones((5, len(effects), self._locate.width))
        limits = []
        for at, (effect, own) in enumerate(zip(effects, knots, strict=True)):
            lengths = np.diff(own)
            table[:, at, : len(lengths)] = [*polynomial_pieces(effect), np.where(lengths > 0, lengths, 1)]
            beyond = effect.continuation or Continuation(rise_below=0, rise_above=0, low=own[0], high=own[-1])
            span = own[-1] - own[0] or 1
            limits.append(
                (
                    own[0],
                    own[-1],
                    beyond.low,
                    beyond.high,
                    span,
                    beyond.rise_below,
                    beyond.rise_above,
                    slot_values(effect)[-1],
                )
            )
        self._table = table.reshape(5, -1)
        self._low, self._high = np.array(limits).T[:2, :, None]
        self._beyond = np.array(limits).T[2:]

    def __call__(self, x: FloatArray) -> FloatArray:
        # fmax takes a missing cell to the first knot.
        inside = np.minimum(np.fmax(x, self._low), self._high)
        piece = self._locate(inside)
        constant, linear, square, values, length = self._table.take(piece, axis=1, mode="clip")
        t = (inside - self._locate.left_ends.take(piece, mode="clip")) / length
        for factor in (square, linear, constant):
            values *= t
            values += factor
        if len(unusual := (inside != x).ravel().nonzero()[0]):
            effect, row = np.divmod(unusual, x.shape[1])
            lowest, highest, span, rise_below, rise_above, when_missing = self._beyond[:, effect]
            distance = (np.clip(x[effect, row], lowest, highest) - inside[effect, row]) / span
            continued = values[effect, row] + distance * np.where(distance < 0, rise_below, rise_above)
            values[effect, row] = np.where(np.isnan(distance), when_missing, continued)
        return np.asarray(values)
