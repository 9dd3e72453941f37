"""One more term for the refit: every column's straight line, all under one variance.

Where columns are strongly correlated, as in spectra or gene expression, no few of them carry the signal.
"""

from dataclasses import dataclass

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.solver.design import Design
from mrgl.terms.stack import SparseStack, Stack, Term

FEWEST_LINES = 8
# With more rows for each line than this, the data can tell correlated columns apart.
MOST_ROWS_PER_LINE = 100
MOST_COMPONENTS = 100


class ComponentStack(Stack):
    """One term whose columns are given."""

    def __init__(self, columns: FloatArray) -> None:
        self._columns, self.band_width = columns, columns.shape[1]
        term = Term("", "group", True, [])
        super().__init__([term], len(columns), np.eye(self.band_width)[None], np.zeros(self.band_width, int))

    def band(self, term: int, rows: slice) -> tuple[IntArray, FloatArray]:
        return np.zeros(rows.stop - rows.start, np.int32), self._columns[rows]

    def _gather(self, residuals: FloatArray) -> FloatArray:
        return self._columns.T @ residuals

    def _scatter(self, raw: FloatArray) -> FloatArray:
        return self._columns @ raw


@dataclass(frozen=True)
class SharedLines:
    """The lines' leading principal components, which stand for them all."""

    stack: ComponentStack
    variances: FloatArray
    """Each component's variance."""
    terms: IntArray
    lines: IntArray
    """Each term's line, as an index among its columns."""
    loadings: FloatArray
    """(terms, components): turns the components' coefficients into the lines'."""


def shared_lines(design: Design, weights: FloatArray) -> SharedLines | None:
    """None unless there are many lines, and they correlate clearly more than independent columns would."""
    found = [
        (stack, stack.line, design.first_term[at] + np.flatnonzero(penalized), penalized)
        for at, stack in enumerate(design.stacks)
        if isinstance(stack, SparseStack) and stack.line is not None
        for penalized in [np.array([term.penalized for term in stack.terms])]
    ]
    count = sum(len(terms) for _, _, terms, _ in found)
    if count < max(FEWEST_LINES, design.rows / MOST_ROWS_PER_LINE):
        return None
    lines = np.hstack([stack.column(line)[:, penalized] for stack, line, _, penalized in found])
    scale = np.sqrt(weights / design.rows)[:, None]
    lines *= scale
    if _principal(lines, 4, passes=3)[0][0] ** 2 < 2 * (1 + np.sqrt(count / design.rows)) ** 2:
        return None
    sizes, directions = _principal(lines, MOST_COMPONENTS, passes=1)
    loadings = directions / sizes
    return SharedLines(
        ComponentStack(lines @ loadings / scale),
        sizes**2,
        np.concatenate([terms for _, _, terms, _ in found]),
        np.concatenate([np.full(len(terms), line) for _, line, terms, _ in found]),
        loadings,
    )


def _principal(matrix: FloatArray, count: int, passes: int) -> tuple[FloatArray, FloatArray]:
    """The largest singular values and their right vectors, by subspace iteration from a fixed start."""
    count = min(count, *matrix.shape)
    sketch = np.random.default_rng(0).standard_normal((len(matrix), count))
    for _ in range(passes):
        right = np.linalg.qr(matrix.T @ sketch)[0]
        sketch = matrix @ right
    squares, turn = np.linalg.eigh(sketch.T @ sketch)
    kept = np.flatnonzero(squares > 1e-13 * squares[-1])[::-1]
    return np.sqrt(squares[kept]), right @ turn[:, kept]
