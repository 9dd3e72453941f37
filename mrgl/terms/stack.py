"""Terms of one shape, stored together so that one product serves them all.

A term's orthonormal columns are Q = B T: B holds its raw functions at the rows and T is small. Q is never
kept.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.results import TermKind
from mrgl.table import ColumnType
from mrgl.terms.bases import Basis, SplineBasis, banded

Matrix = FloatArray | sparse.csr_array
# Temporaries of this many numbers stay in a core's cache.
TILE = 1 << 14


@dataclass(frozen=True, slots=True)
class Source:
    """A column behind a term, with what a model keeps of its distribution."""

    column: str
    type: ColumnType
    basis: Basis
    distribution: FloatArray
    """Evenly spaced quantiles of a number, or each slot's share of the rows for a category."""
    missing: float
    """The share of rows."""


@dataclass(frozen=True, slots=True)
class Term:
    name: str
    kind: TermKind
    penalized: bool
    sources: list[Source]


def row_chunks(rows: slice, size: int) -> Iterator[slice]:
    """Even pieces of at most `size` rows."""
    count = rows.stop - rows.start
    pieces = -(-count // max(size, 1))
    for piece in range(pieces):
        yield slice(rows.start + count * piece // pieces, rows.start + count * (piece + 1) // pieces)


class Stack(ABC):
    band_width: int
    """How many neighbouring raw functions can be non-zero in a row."""

    def __init__(self, terms: list[Term], rows: int, transforms: FloatArray, levels: IntArray) -> None:
        """transforms: Tᵀ as (terms, columns, slots), or its diagonal as (terms, slots).

        A direction that the rows do not support is a row of zeros. levels: each column's, ascending.
        """
        self.terms, self.rows, self.transforms, self.levels = terms, rows, transforms, levels
        sources = terms[0].sources
        straight = (
            len(sources) == 1 and terms[0].kind != "group" and isinstance(sources[0].basis, SplineBasis)
        )
        self.line = int(sources[0].missing > 0) if straight else None
        """Which column is a spline's straight line. Only the indicator of a missing cell comes before it."""
        self.slots: int = transforms.shape[-1]
        self.diagonal = transforms.ndim == 2
        self.block_starts = np.flatnonzero(np.diff(levels, prepend=-1))
        self.live: BoolArray = np.asarray(transforms != 0 if self.diagonal else transforms.any(axis=2))
        # A category's indicators, once centred, span one dimension fewer than their number.
        self.ranks = np.add.reduceat(self.live, self.block_starts, axis=1, dtype=int) - self.diagonal

    def with_transforms(self, transforms: FloatArray, levels: IntArray) -> Self:
        """Other columns on the same raw functions, in blocks of the same levels and ranks."""
        other = copy(self)
        other.transforms, other.levels, other.diagonal = transforms, levels, False
        other.block_starts = np.flatnonzero(np.diff(levels, prepend=-1))
        return other

    @abstractmethod
    def band(self, term: int, rows: slice) -> tuple[IntArray, FloatArray]:
        """Each row's first non-zero slot, and the (rows, band_width) values from there."""

    @abstractmethod
    def _gather(self, residuals: FloatArray) -> FloatArray:
        """Bᵀr as (terms × slots, problems)."""

    @abstractmethod
    def _scatter(self, raw: FloatArray, total: FloatArray) -> None:
        """Add B times (terms × slots, problems) to (rows, problems)."""

    def scores(self, residuals: FloatArray) -> FloatArray:
        """Qᵀr as (terms, columns, problems)."""
        raw = self._gather(residuals).reshape(len(self.terms), self.slots, -1)
        return self.transforms[:, :, None] * raw if self.diagonal else self.transforms @ raw

    def raw_means(self, weights: FloatArray) -> FloatArray:
        """The weighted mean of each raw function, as (terms, slots)."""
        return self._gather(weights[:, None]).reshape(len(self.terms), self.slots) / self.rows

    def add_values(self, coefficients: FloatArray, total: FloatArray) -> None:
        """Add each term's Qb to (rows, problems). coefficients: (terms, columns, problems)."""
        if self.diagonal:
            raw = self.transforms[:, :, None] * coefficients
        else:
            raw = self.transforms.mT @ coefficients
        self._scatter(raw.reshape(-1, raw.shape[2]), total)

    def transform(self, term: int, columns: IntArray) -> Matrix:
        """Some columns of a term's T, as (slots, columns)."""
        if not self.diagonal:
            return np.ascontiguousarray(self.transforms[term, columns].T)
        return banded(columns, self.transforms[term, columns, None], self.slots).T.tocsr()

    def dense(self, term: int, columns: IntArray, rows: slice) -> FloatArray:
        """Some columns of a term's Q, as (columns, rows)."""
        first, values = self.band(term, rows)
        if self.diagonal:
            return np.asarray((first == columns[:, None]) * self.transforms[term, columns, None])
        raw = values if self.band_width == self.slots else banded(first, values, self.slots)
        return np.asarray(raw @ self.transform(term, columns)).T
