"""Spline and Haar curves of many columns, as one table of cubic pieces."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.document import Effect
from mrgl.model.effects import polynomial_pieces, slot_values
from mrgl.terms.bases import Knotted
from mrgl.terms.bsplines import Locator


@dataclass(frozen=True)
class Curves:
    """Functions on one effect's basis."""

    effect: Effect
    values: FloatArray
    """(curves, slots)"""
    rises: FloatArray
    """(2, curves): of the continuation below the knots, and above them."""

    @classmethod
    def fitted(cls, effect: Effect) -> Self:
        beyond = effect.continuation
        rises = [beyond.rise_below, beyond.rise_above] if beyond else [0, 0]
        return cls(effect, slot_values(effect)[None], np.array(rises, float)[:, None])

    @classmethod
    def loadings(cls, effect: Effect) -> Self:
        """One for each of the term's rows of the covariance root."""
        assert effect.loadings is not None
        return cls(effect, effect.loadings.matrix[:-1].T, effect.loadings.matrix[[-1, -1]])

    @property
    def knots(self) -> FloatArray:
        assert isinstance(self.effect.basis, Knotted)
        return np.array(self.effect.basis.knots)

    @property
    def reach(self) -> tuple[float, float]:
        beyond = self.effect.continuation
        return (beyond.low, beyond.high) if beyond else (self.knots[0], self.knots[-1])


class Pieces:
    def __init__(self, columns: list[Curves]) -> None:
        knots = [own.knots for own in columns]
        self._locate = Locator(knots)
        lengths = np.concatenate([np.diff(own, append=own[-1]) for own in knots])
        self._lengths = np.where(lengths > 0, lengths, 1)
        self._low, self._high = np.array([own[[0, -1]] for own in knots]).T[:, :, None]
        pieces = [polynomial_pieces(own.effect.basis, own.values) for own in columns]
        self._table = np.hstack([own.reshape(4, -1) for own in pieces])
        column = np.arange(len(columns)).repeat([len(own.values) for own in columns])
        self._column = column if len(column) > len(columns) else slice(None)
        """Each curve's."""
        intervals = np.array([own.shape[2] for own in pieces])[column, None]
        self._shift = intervals.cumsum(axis=0) - intervals - self._locate.origins[column]
        spans = np.where(self._high > self._low, self._high - self._low, 1)
        self._beyond = np.vstack(
            [
                np.c_[[own.reach for own in columns], spans][column].T,
                np.hstack([own.rises for own in columns]),
                np.concatenate([own.values[:, -1] for own in columns]),
            ]
        )

    def __call__(self, x: FloatArray) -> FloatArray:
        """(columns, rows) becomes (curves, rows)."""
        # fmax takes a missing cell to the first knot.
        inside = np.minimum(np.fmax(x, self._low), self._high)
        piece, column = self._locate(inside), self._column
        along = inside - self._locate.left_ends.take(piece, mode="clip")
        t = (along / self._lengths.take(piece, mode="clip"))[column]
        constant, linear, square, values = self._table.take(piece[column] + self._shift, axis=1, mode="clip")
        for factor in (square, linear, constant):
            values *= t
            values += factor
        if len(unusual := (inside != x)[column].ravel().nonzero()[0]):
            curve, row = np.divmod(unusual, x.shape[1])
            cell = curve if isinstance(column, slice) else column[curve], row
            lowest, highest, span, rise_below, rise_above, when_missing = self._beyond[:, curve]
            distance = (np.clip(x[cell], lowest, highest) - inside[cell]) / span
            continued = values[curve, row] + distance * np.where(distance < 0, rise_below, rise_above)
            values[curve, row] = np.where(np.isnan(distance), when_missing, continued)
        return np.asarray(values)
