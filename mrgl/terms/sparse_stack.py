"""A stack whose raw functions are a sparse matrix, kept in slabs of rows that threads can share out."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd

import numpy as np
from scipy import sparse

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.bases import even_rows
from mrgl.terms.stack import Stack, Term
from mrgl.threads import each


class Slab:
    def __init__(self, rows: slice, slots: IntArray, values: FloatArray, slots_a_term: int) -> None:
        """slots, values: (rows, terms, band_width), with slots counted across the whole stack."""
        count, terms, _ = values.shape
        self.rows, self.first, self.values = rows, slots[:, :, 0], values
        self.matrix = even_rows(values.reshape(count, -1), slots, terms * slots_a_term)
        self.transposed = self.matrix.T

    def by_cell(self) -> sparse.csr_array:
        """The matrix with a row for each term of each row."""
        return even_rows(self.values.reshape(self.first.size, -1), self.matrix.indices, self.matrix.shape[1])


class SparseStack(Stack):
    def __init__(
        self, terms: list[Term], slabs: Sequence[Slab], transforms: FloatArray, levels: IntArray
    ) -> None:
        super().__init__(terms, slabs[-1].rows.stop, transforms, levels)
        self._slabs, self.band_width = slabs, slabs[0].values.shape[2]
        self._numbers = self.rows * len(terms) * self.band_width

    def band(self, term: int, rows: slice) -> tuple[IntArray, FloatArray]:
        count = rows.stop - rows.start
        first, values = np.empty(count, np.int32), np.empty((count, self.band_width))
        for slab in self._slabs:
            start, stop = max(rows.start, slab.rows.start), min(rows.stop, slab.rows.stop)
            if start < stop:
                held = slice(start - slab.rows.start, stop - slab.rows.start)
                wanted = slice(start - rows.start, stop - rows.start)
                np.subtract(slab.first[held, term], term * self.slots, out=first[wanted])
                slab.values[held].take(term, axis=1, out=values[wanted], mode="clip")
        return first, values

    def column(self, index: int) -> FloatArray:
        """The same column of every term's Q, as (rows, terms)."""
        raw = self.transforms[:, index].ravel()
        return np.concatenate([slab.by_cell() @ raw for slab in self._slabs]).reshape(self.rows, -1)

    def _gather(self, residuals: FloatArray) -> FloatArray:
        def gather(slab: Slab) -> FloatArray:
            return np.asarray(slab.transposed @ residuals[slab.rows])

        return reduce(iadd, each(gather, self._slabs, self._numbers * residuals.shape[1]))

    def _scatter(self, raw: FloatArray, total: FloatArray) -> None:
        def scatter(slab: Slab) -> None:
            total[slab.rows] += slab.matrix @ raw

        list(each(scatter, self._slabs, self._numbers * raw.shape[1]))
