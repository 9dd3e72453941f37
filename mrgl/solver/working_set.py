"""The columns of the blocks that may be non-zero, and products with them."""

from collections.abc import Iterator

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.solver.design import Design, KnownScores
from mrgl.terms.stack import Stack, row_chunks
from mrgl.threads import each

# The columns are kept dense while they hold no more numbers than this.
DENSE_BUDGET = 12_000_000


class WorkingSet:
    """Grows by whole blocks. The unpenalised ones, the intercept first, are its first `free` columns."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.blocks: IntArray = np.zeros(0, int)
        self.holds = np.zeros(len(design.term), bool)
        # For each column: its block, its term, and its index among the term's columns.
        self.block: IntArray = np.zeros(0, int)
        self.term: IntArray = np.zeros(0, int)
        self.index: IntArray = np.zeros(0, int)
        self._dense: FloatArray | None = np.empty((DENSE_BUDGET // design.rows, design.rows))
        self.add(np.flatnonzero(~design.penalized))
        self.free, self.free_blocks = len(self), len(self.blocks)

    def __len__(self) -> int:
        return len(self.term)

    @property
    def is_dense(self) -> bool:
        return self._dense is not None

    def add(self, blocks: IntArray) -> None:
        design, known = self.design, len(self)
        blocks = np.unique(blocks[~self.holds[blocks]])
        widths = design.width[blocks]
        block = np.repeat(blocks, widths)
        within = np.arange(len(block)) - np.repeat(np.cumsum(widths) - widths, widths)
        self.holds[blocks] = True
        self.blocks, self.block = np.r_[self.blocks, blocks], np.r_[self.block, block]
        self.term, self.index = design.term[self.block], np.r_[self.index, design.start[block] + within]
        if self._dense is not None and len(self) <= len(self._dense):
            self._fill(self._dense, slice(0, design.rows), known)
        else:
            self._dense = None

    def position(self, terms: IntArray, index: IntArray) -> IntArray:
        """Where these columns of these terms are."""
        blocks, first = self.design.block_of(terms, index), np.zeros(len(self.holds), int)
        widths = self.design.width[self.blocks]
        first[self.blocks] = np.cumsum(widths) - widths
        return np.asarray(first[blocks] + index - self.design.start[blocks])

    def by_term(self, start: int = 0) -> dict[int, IntArray]:
        """Each term's columns from `start` on."""
        order = start + np.argsort(self.term[start:], kind="stable")
        terms, firsts = np.unique(self.term[order], return_index=True)
        return dict(zip(terms.tolist(), np.split(order, firsts[1:]), strict=False))

    def dense_chunks(self, rows: slice) -> Iterator[tuple[slice, FloatArray]]:
        """Pieces of the rows, each with Qᵀ as (columns, rows)."""
        for chunk in row_chunks(rows, max(DENSE_BUDGET // 8 // len(self), 2048)):
            if self._dense is None:
                yield chunk, self._fill(np.empty((len(self), chunk.stop - chunk.start)), chunk, 0)
            else:
                yield chunk, self._dense[: len(self), chunk]

    def predict(self, coefficients: FloatArray) -> FloatArray:
        """Qb as (rows, problems). coefficients: (columns, problems)."""
        if self._dense is not None:
            return self._dense[: len(self)].T @ coefficients
        total = np.zeros((self.design.rows, coefficients.shape[1]))
        for stack, columns, position in self._by_stack():
            spread = np.zeros((len(stack.terms), len(stack.levels), coefficients.shape[1]))
            spread[position] = coefficients[columns]
            stack.add_values(spread, total)
        return total

    def scores(self, residuals: FloatArray, known: KnownScores) -> FloatArray:
        """Qᵀr/n as (columns, problems). residuals: (rows, problems). Adds to `known`."""
        if self._dense is not None:
            return self._dense[: len(self)] @ residuals / self.design.rows
        scores = np.empty((len(self), residuals.shape[1]))
        for stack, columns, position in self._by_stack():
            if stack not in known:
                known[stack] = stack.scores(residuals)
            scores[columns] = known[stack][position]
        return scores / self.design.rows

    def _by_stack(self) -> Iterator[tuple[Stack, IntArray, tuple[IntArray, IntArray]]]:
        stack_of_column = self.design.stack_of_term[self.term]
        for stack in np.unique(stack_of_column):
            columns = np.flatnonzero(stack_of_column == stack)
            position = self.design.place_of_term[self.term[columns]], self.index[columns]
            yield self.design.stacks[stack], columns, position

    def _fill(self, dense: FloatArray, rows: slice, start: int) -> FloatArray:
        def fill(own: tuple[int, IntArray]) -> None:
            term, columns = own
            stack, place = self.design.locate(term)
            dense[columns] = stack.dense(place, self.index[columns], rows)

        terms = self.by_term(start).items()
        list(each(fill, terms, len(terms) * dense.shape[1] * 4))
        return dense
